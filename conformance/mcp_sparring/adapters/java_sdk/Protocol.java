package sparring;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamWriteConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;

/**
 * The adapter protocol. Nothing here knows the client, so another Java adapter can copy this file.
 * Each request has a thread of its own, and {@code cancel} interrupts it.
 */
final class Protocol {
    /** What there is to know of one kind of client. */
    interface Adapter {
        Map<String, Object> hello();

        Client newClient(Params connect, Driver driver);

        /** Reports an error of the client. */
        Failure describe(String kind, Throwable error);
    }

    /** The client under test. Once connect has ended, even in an error, the others are called concurrently. */
    interface Client {
        void connect();

        Object perform(String op, Params params);

        void close();
    }

    /** The parameters of every operation. */
    record Params(
            List<Server> servers, String revision, Timeouts timeouts,
            Map<String, String> options, List<String> handlers,
            String name, Map<String, Object> arguments, Map<String, Object> meta, Object progress,
            String uri, String cursor, String action, String subscription, Map<String, Object> notifications,
            Integer id, Integer ask, Object result, Object error) {
        Server server() {
            return servers.get(0);
        }

        boolean wants(String handler) {
            return handlers != null && handlers.contains(handler);
        }

        boolean isOn(String option) {
            return options != null && "true".equals(options.get(option));
        }

        /** Null leaves the client's default. */
        Duration timeout() {
            Double seconds = timeouts == null ? null : timeouts.request();
            return seconds == null ? null : Duration.ofNanos(Math.round(seconds * 1e9));
        }
    }

    record Timeouts(Double request) {}

    /** It has a command for stdio, and a URL for the other transports. */
    record Server(
            String transport, String command, List<String> args, Map<String, String> env,
            String url, Map<String, String> headers) {
        Server {
            args = args == null ? List.of() : args;
            headers = headers == null ? Map.of() : headers;
        }
    }

    /** The parameters of the event {@code progress}. */
    record Progress(Object call, Double progress, Double total, String message) {}

    /** Why an operation has no result. */
    record Failure(String kind, String message, String type, List<String> causes, Integer code, String details) {
        Failure(String kind, String message) {
            this(kind, message, "", List.of(), null, null);
        }
    }

    /** Says that the client has no way to do something. */
    static final class Unsupported extends RuntimeException {
        Unsupported(String what) {
            super("the client has no " + what);
        }
    }

    /** Takes the events of one client. */
    record Driver(String client) {
        /** Tells the driver what the client told its caller. */
        void emit(String event, Object params) {
            write(Map.of("event", event, "client", client, "params", params));
        }

        /** Lets the driver answer a callback of the client. */
        <T> T ask(String event, Object params, Class<T> answerType) {
            int number = lastAsk.incrementAndGet();
            var answered = new CompletableFuture<Params>();
            asks.put(number, answered);
            write(Map.of("event", event, "client", client, "params", params, "ask", number));
            try {
                Params answer = answered.get();
                if (answer.error() != null) {
                    throw new IllegalStateException(answer.error().toString());
                }
                return JSON.convertValue(answer.result(), answerType);
            } catch (InterruptedException | ExecutionException stopped) {
                throw new CancellationException("the callback was given up");
            } finally {
                asks.remove(number);
            }
        }
    }

    private record Request(int id, String op, String client, Params params) {}

    /** {@code opened} completes when connect has ended, with null if there is no client. */
    private record Connection(int connectId, CompletableFuture<Client> opened) {}

    private static final Map<String, Object> EMPTY = Map.of();
    // No limit of the adapter's may come before the client's own.
    private static final JsonMapper JSON = new JsonMapper(JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Integer.MAX_VALUE).maxNestingDepth(Integer.MAX_VALUE).build())
            .streamWriteConstraints(StreamWriteConstraints.builder().maxNestingDepth(Integer.MAX_VALUE).build())
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .build());
    private static final PrintStream output = System.out;
    private static final Map<String, Connection> connections = new ConcurrentHashMap<>();
    private static final Map<Integer, Thread> running = new ConcurrentHashMap<>();
    private static final Map<Integer, CompletableFuture<Params>> asks = new ConcurrentHashMap<>();
    private static final AtomicInteger lastAsk = new AtomicInteger();

    /** Answers the driver until stdin ends. */
    static void serve(Adapter adapter) throws IOException {
        System.setOut(System.err); // What the client prints must not reach the driver.
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            accept(adapter, JSON.readValue(line, Request.class));
        }
        System.exit(0);
    }

    /** For an event that does not show which client it came from. */
    static void emitForAll(String event, Object params) {
        connections.keySet().forEach(client -> new Driver(client).emit(event, params));
    }

    /** Registers a request before the next is read, since that one may cancel or close it. */
    private static void accept(Adapter adapter, Request request) {
        switch (request.op()) {
            case "connect" -> connections.put(
                    request.client(), new Connection(request.id(), new CompletableFuture<>()));
            case "release" -> connections.remove(request.client());
            case "cancel" -> cancel(request.params().id());
            case "answer" -> asks.getOrDefault(request.params().ask(), new CompletableFuture<>())
                    .complete(request.params());
            default -> {}
        }
        Connection connection = request.client() == null ? null : connections.get(request.client());
        var thread = new Thread(() -> respond(adapter, connection, request));
        running.put(request.id(), thread);
        thread.start();
    }

    private static void cancel(int id) {
        Optional.ofNullable(running.remove(id)).ifPresent(Thread::interrupt);
    }

    private static void respond(Adapter adapter, Connection connection, Request request) {
        Map<String, Object> response;
        try {
            response = Map.of("id", request.id(), "result", perform(adapter, connection, request));
        } catch (Unsupported lack) {
            response = Map.of("id", request.id(), "error", new Failure("unsupported", lack.getMessage()));
        } catch (Throwable error) {
            String kind = running.containsKey(request.id()) ? "client" : "cancelled";
            response = Map.of("id", request.id(), "error", adapter.describe(kind, error));
        }
        running.remove(request.id());
        try {
            write(response);
        } catch (JacksonException error) {
            write(Map.of("id", request.id(), "error", new Failure("adapter", error.toString())));
        }
    }

    private static Object perform(Adapter adapter, Connection connection, Request request) {
        String op = request.op();
        if (op.equals("hello")) {
            return adapter.hello();
        } else if (List.of("ping", "release", "cancel", "answer").contains(op)) {
            return EMPTY;
        } else if (connection == null) {
            throw new Unsupported(op);
        } else if (op.equals("connect")) {
            Client client = null;
            try {
                client = adapter.newClient(request.params(), new Driver(request.client()));
                client.connect();
                return EMPTY;
            } finally {
                connection.opened().complete(client);
            }
        } else if (op.equals("close")) {
            cancel(connection.connectId());
            Optional.ofNullable(connection.opened().join()).ifPresent(Client::close);
            return EMPTY;
        }
        Client client = connection.opened().join();
        if (client == null) {
            throw new IllegalStateException("the client could not be made");
        }
        return client.perform(op, request.params());
    }

    private static void write(Object message) {
        output.println(JSON.writeValueAsString(message));
    }
}
