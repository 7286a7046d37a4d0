package sparring;

import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.ElicitResult;
import io.modelcontextprotocol.modern.McpSchema.GetPromptResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.McpSyncSubscriptionListener;
import io.modelcontextprotocol.modern.client.SubscriptionEvent;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.McpHttpRequestCustomizer;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import sparring.Protocol.Driver;
import sparring.Protocol.Params;
import sparring.Protocol.Progress;
import sparring.Protocol.Server;
import sparring.Protocol.Unsupported;

/** The SDK's client for 2026-07-28. */
final class ModernClient implements Protocol.Client {
    private final Driver driver;
    private final McpClientTransport transport;
    private final McpSyncClient client;
    private final List<McpSyncClient.Listening> streams = new CopyOnWriteArrayList<>();

    ModernClient(Params connect, Driver driver, String version) {
        this.driver = driver;
        transport = transport(connect.server());
        var builder = McpClient.sync(transport).clientInfo(Implementation.builder("java-sdk", version).build());
        if (connect.timeout() != null) {
            builder.roundTimeout(connect.timeout());
        }
        if (connect.wants("elicitation") || connect.wants("elicitation-url")) {
            builder.formElicitation(request -> driver.ask("elicitation", request, ElicitResult.class));
        }
        if (connect.wants("elicitation-url")) {
            builder.urlElicitation(request -> driver.ask("elicitation", request, ElicitResult.class));
        }
        client = builder.build();
    }

    /** There is no handshake: the first request goes out with the first operation. */
    @Override
    public void connect() {}

    @Override
    public Object perform(String op, Params params) {
        return switch (op) {
            // Only for tools does the SDK read all pages.
            case "list_tools" -> client.listTools().list();
            case "list_prompts" -> client.prompts().cursor(params.cursor()).list();
            case "list_resources" -> client.resources().cursor(params.cursor()).list();
            case "list_resource_templates" -> client.resourceTemplates().cursor(params.cursor()).list();
            case "call_tool" -> callTool(params);
            case "get_prompt" -> getPrompt(params);
            case "read_resource" -> client.resource(params.uri()).read();
            case "subscribe" -> subscribe(params);
            default -> throw new Unsupported(op);
        };
    }

    /** The client has no close. Its caller closes the streams and the process that it has opened. */
    @Override
    public void close() {
        streams.forEach(McpSyncClient.Listening::close);
        if (transport instanceof StdioMcpClientTransport process) {
            process.close();
        }
    }

    private static McpClientTransport transport(Server server) {
        return switch (server.transport()) {
            case "stdio" -> StdioMcpClientTransport.builder(JavaSdk.process(server)).start();
            case "http" -> HttpClientMcpTransport.builder(server.url())
                    .requestCustomizer(McpHttpRequestCustomizer.fromSync(
                            (request, headers, context) -> server.headers().forEach(headers::set)))
                    .build();
            default -> throw new Unsupported("transport " + server.transport() + " in this revision");
        };
    }

    private CallToolResult callTool(Params params) {
        var tool = client.tool(params.name()).arguments(params.arguments());
        if (params.meta() != null) {
            tool = tool.meta(params.meta());
        }
        if (params.progress() != null) {
            tool = tool.progress(update -> driver.emit(
                    "progress", new Progress(params.progress(), update.progress(), update.total(), update.message())));
        }
        return tool.call();
    }

    private GetPromptResult getPrompt(Params params) {
        var prompt = client.prompt(params.name());
        if (params.arguments() == null) {
            return prompt.get();
        }
        var texts = new LinkedHashMap<String, String>();
        params.arguments().forEach((name, value) -> {
            if (!(value instanceof String text)) {
                throw new Unsupported("prompt arguments other than strings");
            }
            texts.put(name, text);
        });
        return prompt.arguments(texts).get();
    }

    private Object subscribe(Params params) {
        var listen = client.listen();
        for (var field : params.notifications().entrySet()) {
            listen = listen.filter(field.getKey(), field.getValue());
        }
        var listener = new Listener(driver, params.subscription(), new CompletableFuture<>());
        streams.add(listen.open(listener));
        return listener.acknowledged().join();
    }

    private record Listener(Driver driver, String subscription, CompletableFuture<Object> acknowledged)
            implements McpSyncSubscriptionListener {
        @Override
        public void onEvent(SubscriptionEvent event) {
            if (event instanceof SubscriptionEvent.Subscribed) {
                acknowledged.complete(Map.of());
            } else if (event instanceof SubscriptionEvent.ToolsListChanged) {
                tell("tools/list_changed", Map.of());
            } else if (event instanceof SubscriptionEvent.PromptsListChanged) {
                tell("prompts/list_changed", Map.of());
            } else if (event instanceof SubscriptionEvent.ResourcesListChanged) {
                tell("resources/list_changed", Map.of());
            } else if (event instanceof SubscriptionEvent.ResourceUpdated updated) {
                tell("resources/updated", Map.of("uri", updated.uri()));
            }
        }

        @Override
        public void onError(Throwable error) {
            if (!acknowledged.completeExceptionally(error)) {
                driver.emit("warning", Map.of("text", error.toString()));
            }
        }

        @Override
        public void onComplete() {
            acknowledged.completeExceptionally(new IllegalStateException("the stream ended before it began"));
        }

        private void tell(String method, Object params) {
            driver.emit("notification", Map.of(
                    "method", "notifications/" + method, "params", params, "subscription", subscription));
        }
    }
}
