package sparring;

import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.spec.McpError;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import reactor.core.Exceptions;
import sparring.Protocol.Client;
import sparring.Protocol.Driver;
import sparring.Protocol.Failure;
import sparring.Protocol.Params;
import sparring.Protocol.Server;

/** The adapter for the official Java SDK, which has one client for 2026-07-28 and one for all before. */
public record JavaSdk(String version) implements Protocol.Adapter {
    private static final int LONGEST_DETAILS = 4000;

    public static void main(String[] arguments) throws IOException, GeneralSecurityException {
        System.setProperty("slf4j.provider", LogEvents.class.getName());
        String authority = System.getenv("SSL_CERT_FILE");
        if (authority != null) {
            trust(authority);
        }
        Protocol.serve(new JavaSdk(arguments[0]));
    }

    @Override
    public Map<String, Object> hello() {
        return Map.of(
                "protocol", 1,
                "name", "java-sdk",
                "version", version,
                "transports", List.of("stdio", "http", "sse"),
                "revisions", List.of("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"),
                // The SDK does not log in: it has only hooks for a token that its caller gets elsewhere.
                "features", List.of(
                        "prompts", "resources", "resource-templates", "headers", "whole-objects", "call-meta",
                        "cancel", "cancel-listing", "cancel-connect",
                        "timeout", "default-timeout", "progress", "notifications", "subscriptions", "logs",
                        "elicitation", "elicitation-url", "sampling", "roots", "roots-changed"),
                "features_not_in", Map.of(
                        McpSchema.LATEST_PROTOCOL_VERSION, List.of("sampling", "roots", "roots-changed")),
                "lacks", List.of("era-fallback"),
                "default_timeout", McpClient.DEFAULT_ROUND_TIMEOUT.toSeconds(),
                "options", Map.of(
                        "enableCallToolSchemaCaching", offByDefault("Validate results by their output schema."),
                        "applyElicitationDefaults", offByDefault("Fill in the defaults of a form.")));
    }

    @Override
    public Client newClient(Params connect, Driver driver) {
        return connect.revision().equals(McpSchema.LATEST_PROTOCOL_VERSION)
                ? new ModernClient(connect, driver, version)
                : new ClassicClient(connect, driver, version);
    }

    @Override
    public Failure describe(String kind, Throwable thrown) {
        // Reactor wraps a checked exception only to get it out of block().
        Throwable error = Exceptions.unwrap(thrown);
        String message = Objects.toString(error.getMessage(), error.toString());
        Integer code = codeOf(error);
        var causes = new ArrayList<String>();
        for (Throwable cause = error.getCause(); cause != null; cause = cause.getCause()) {
            causes.add(cause.getClass().getSimpleName());
            code = code == null ? codeOf(cause) : code;
            if (!message.contains(Objects.toString(cause.getMessage(), cause.toString()))) {
                message += " (caused by " + cause + ")";
            }
        }
        return new Failure(kind, message, error.getClass().getSimpleName(), causes, code, detailsOf(error));
    }

    static ServerParameters process(Server server) {
        return ServerParameters.builder(server.command()).args(server.args()).env(server.env()).build();
    }

    /** What the accessors of an error and of its causes give. */
    private static String detailsOf(Throwable error) {
        var details = new TreeSet<String>();
        for (Throwable each = error; each != null; each = each.getCause()) {
            for (Method method : each.getClass().getMethods()) {
                if (isAccessor(method)) {
                    try {
                        details.add(method.getName() + "=" + method.invoke(each));
                    } catch (ReflectiveOperationException unreadable) {
                        // Nor could a caller read it.
                    }
                }
            }
            for (Throwable suppressed : each.getSuppressed()) {
                details.add(suppressed.toString());
            }
        }
        String text = details.toString();
        return text.substring(0, Math.min(text.length(), LONGEST_DETAILS));
    }

    /** Those that every error has are left out. */
    private static boolean isAccessor(Method method) {
        return method.getParameterCount() == 0
                && method.getReturnType() != void.class
                && Arrays.stream(Throwable.class.getMethods()).noneMatch(m -> m.getName().equals(method.getName()));
    }

    private static Integer codeOf(Throwable error) {
        if (error instanceof McpError classic) {
            return classic.getJsonRpcError().code();
        } else if (error instanceof McpException modern) {
            return modern.error().code();
        }
        return null;
    }

    private static Map<String, Object> offByDefault(String description) {
        return Map.of(
                "description", description + " Only the client for revisions before 2026-07-28 has this.",
                "default", "false",
                "values", List.of("false", "true"));
    }

    /** The JVM does not read SSL_CERT_FILE. */
    private static void trust(String file) throws IOException, GeneralSecurityException {
        var store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        try (var pem = new FileInputStream(file)) {
            for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                store.setCertificateEntry(String.valueOf(store.size()), certificate);
            }
        }
        var managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        managers.init(store);
        var context = SSLContext.getInstance("TLS");
        context.init(null, managers.getTrustManagers(), null);
        SSLContext.setDefault(context);
    }
}
