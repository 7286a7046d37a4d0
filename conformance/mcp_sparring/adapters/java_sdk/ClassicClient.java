package sparring;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.ClientCapabilities;
import io.modelcontextprotocol.spec.McpSchema.CreateMessageResult;
import io.modelcontextprotocol.spec.McpSchema.ElicitResult;
import io.modelcontextprotocol.spec.McpSchema.GetPromptRequest;
import io.modelcontextprotocol.spec.McpSchema.Implementation;
import io.modelcontextprotocol.spec.McpSchema.ListRootsResult;
import io.modelcontextprotocol.spec.McpSchema.ReadResourceRequest;
import io.modelcontextprotocol.spec.McpSchema.Root;
import io.modelcontextprotocol.spec.McpSchema.SubscribeRequest;
import java.net.URI;
import java.net.http.HttpRequest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sparring.Protocol.Driver;
import sparring.Protocol.Params;
import sparring.Protocol.Progress;
import sparring.Protocol.Server;
import sparring.Protocol.Unsupported;

/** The SDK's client for the revisions that begin with {@code initialize}. */
@SuppressWarnings("deprecation") // Roots, sampling and HTTP+SSE, which those revisions have.
final class ClassicClient implements Protocol.Client {
    private final Driver driver;
    private final McpSyncClient client;
    private List<Root> roots = List.of();

    ClassicClient(Params connect, Driver driver, String version) {
        this.driver = driver;
        var spec = McpClient.sync(transport(connect.server()))
                .clientInfo(Implementation.builder("java-sdk", version).build())
                .enableCallToolSchemaCaching(connect.isOn("enableCallToolSchemaCaching"))
                .applyElicitationDefaults(connect.isOn("applyElicitationDefaults"))
                .progressConsumer(update -> driver.emit("progress", new Progress(
                        update.progressToken(), update.progress(), update.total(), update.message())))
                .toolsChangeConsumer(tools -> tell("tools/list_changed", Map.of()))
                .promptsChangeConsumer(prompts -> tell("prompts/list_changed", Map.of()))
                .resourcesChangeConsumer(resources -> tell("resources/list_changed", Map.of()))
                .resourcesUpdateConsumer(contents -> tell("resources/updated", Map.of("contents", contents)))
                .elicitationCompleteConsumer(notification -> tell("elicitation/complete", notification))
                .loggingConsumer(notification -> tell("message", notification));
        if (connect.timeout() != null) {
            spec.requestTimeout(connect.timeout()).initializationTimeout(connect.timeout());
        }
        client = withHandlers(spec, connect).build();
    }

    @Override
    public void connect() {
        client.initialize();
    }

    @Override
    public Object perform(String op, Params params) {
        return switch (op) {
            case "list_tools" -> client.listTools();
            case "list_prompts" -> client.listPrompts();
            case "list_resources" -> client.listResources();
            case "list_resource_templates" -> client.listResourceTemplates();
            case "call_tool" -> client.callTool(new CallToolRequest(params.name(), params.arguments(), meta(params)));
            case "get_prompt" -> client.getPrompt(new GetPromptRequest(params.name(), params.arguments(), null));
            case "read_resource" -> client.readResource(ReadResourceRequest.builder(params.uri()).build());
            case "manage" -> manage(params.action());
            case "subscribe" -> subscribe(params.notifications());
            default -> throw new Unsupported(op);
        };
    }

    @Override
    public void close() {
        if (!client.closeGracefully()) {
            driver.emit("warning", Map.of("text", "closeGracefully() returned false"));
        }
    }

    private static McpClientTransport transport(Server server) {
        if (server.transport().equals("stdio")) {
            return new StdioClientTransport(JavaSdk.process(server), McpJsonDefaults.getMapper());
        }
        // The SDK takes a URL in two parts, and would put a default in place of the second.
        var url = URI.create(server.url());
        String origin = url.getScheme() + "://" + url.getRawAuthority();
        String rest = server.url().substring(origin.length());
        String endpoint = rest.startsWith("/") ? rest : "/" + rest;
        var request = HttpRequest.newBuilder();
        server.headers().forEach(request::header);
        return server.transport().equals("sse")
                ? HttpClientSseClientTransport.builder(origin).sseEndpoint(endpoint).requestBuilder(request).build()
                : HttpClientStreamableHttpTransport.builder(origin).endpoint(endpoint).requestBuilder(request).build();
    }

    /** The caller asks for progress with a token of its own choice. */
    private static Map<String, Object> meta(Params params) {
        if (params.progress() == null) {
            return params.meta();
        }
        var meta = new HashMap<String, Object>(params.meta() == null ? Map.of() : params.meta());
        meta.put("progressToken", params.progress());
        return meta;
    }

    private McpClient.SyncSpec withHandlers(McpClient.SyncSpec spec, Params connect) {
        var capabilities = ClientCapabilities.builder();
        if (connect.wants("roots")) {
            capabilities.roots(true);
            roots = askForRoots();
            spec.roots(roots);
        }
        if (connect.wants("sampling")) {
            capabilities.sampling();
            spec.sampling(request -> driver.ask("sampling", request, CreateMessageResult.class));
        }
        if (connect.wants("elicitation") || connect.wants("elicitation-url")) {
            capabilities.elicitation(true, connect.wants("elicitation-url"));
            spec.elicitation(request -> driver.ask("elicitation", request, ElicitResult.class));
        }
        if (connect.wants("elicitation-url")) {
            spec.urlElicitation(request -> driver.ask("elicitation", request, ElicitResult.class));
        }
        return spec.capabilities(capabilities.build());
    }

    /** Asks ahead of time, because the SDK takes a list of roots and not a callback. */
    private List<Root> askForRoots() {
        try {
            return driver.ask("roots", Map.of(), ListRootsResult.class).roots();
        } catch (IllegalStateException refused) {
            throw new Unsupported("callback for roots that could fail");
        }
    }

    /** In these revisions only a resource needs a subscription. Changes of a list come unasked. */
    private Object subscribe(Map<String, Object> filter) {
        for (Object uri : (List<?>) filter.getOrDefault("resourceSubscriptions", List.of())) {
            client.subscribeResource(new SubscribeRequest((String) uri, null));
        }
        return Map.of();
    }

    private synchronized Object manage(String action) {
        if (!action.equals("roots-changed")) {
            throw new Unsupported("way to " + action);
        }
        List<Root> before = roots;
        roots = askForRoots();
        // Each of these notifies the server.
        before.stream().filter(root -> !roots.contains(root)).map(Root::uri).forEach(client::removeRoot);
        roots.stream().filter(root -> !before.contains(root)).forEach(client::addRoot);
        if (roots.equals(before)) {
            client.rootsListChangedNotification();
        }
        return Map.of();
    }

    private void tell(String method, Object params) {
        driver.emit("notification", Map.of("method", "notifications/" + method, "params", params));
    }
}
