// The AI SDK's MCP client, through the tool set that `generateText` takes.

import { Adapter, Unsupported, serve } from "../../kit.mjs";
import { Package } from "../node_package.mjs";
import { FileProvider, OAUTH_FEATURES, causedBy, codeOf } from "../oauth_provider.mjs";

const installed = new Package("@ai-sdk/mcp");
const { createMCPClient, auth, AuthorizationServerMismatchError, ElicitationRequestSchema, UnauthorizedError } =
  await installed.import();
const { mcpAppClientCapabilities, splitMCPAppTools } = await installed.import();
const { Experimental_StdioMCPTransport: StdioTransport } = await installed.import("/mcp-stdio");

// The package exports neither its revisions nor its abilities. These releases are from its changelog.
const REVISIONS_SINCE = {
  "2024-11-05": "1.0.0",
  "2025-03-26": "1.0.0",
  "2025-06-18": "1.0.0",
  "2025-11-25": "1.0.27",
  "2026-07-28": "2.0.33",
};
// A caller that chooses tools gives their schemas too.
const ANY_OBJECT = { jsonSchema: { type: "object" } };
const ABORTS_CONNECT = installed.since("2.0.20");
const CALLS_BY_NAME = installed.since("2.0.0");
const TELLS_OF_EXPIRY = installed.since("2.0.1");

/** The further storage that this client asks of its caller. */
class Provider extends FileProvider {
  constructor(adapter, server) {
    super(adapter, server);
    this.isClientInformationDynamicallyRegistered = () => !server.oauth.client_id;
  }

  authorizationServerInformation() {
    // The interface takes a whole record or none, and a file can be older than this part of it.
    const { authorizationServer } = this.record;
    return authorizationServer?.authorizationServerUrl ? authorizationServer : undefined;
  }

  saveAuthorizationServerInformation(authorizationServer) {
    this.store({ authorizationServer });
  }

  invalidateCredentials(scope, context) {
    // The interface's contract: only the generation of tokens that the client names is deleted.
    if (context?.tokens && context.tokens.access_token !== this.tokens()?.access_token) return;
    if (scope === "all") this.store({ authorizationServer: undefined });
    super.invalidateCredentials(scope);
  }
}

class AiSdk extends Adapter {
  static name = "ai-sdk";
  static version = installed.version;
  static transports = ["stdio", "http", "sse"];
  static revisions = Object.keys(REVISIONS_SINCE).filter((revision) =>
    installed.since(REVISIONS_SINCE[revision]),
  );
  static features = [
    ...OAUTH_FEATURES,
    ...["cancel", "default-timeout", "headers", "elicitation", "rendered", "tool-filter"],
    ...(ABORTS_CONNECT ? ["cancel-connect"] : []),
    ...(splitMCPAppTools ? ["apps"] : []),
  ];
  static duties = {
    ...(TELLS_OF_EXPIRY && { session: "onSessionExpired" }),
    ...(AuthorizationServerMismatchError && { login: AuthorizationServerMismatchError.name }),
  };

  async connect(config, signal) {
    const { server, handlers } = (this.config = config);
    this.provider = server.oauth ? new Provider(this, server) : undefined;
    const elicits = handlers.includes("elicitation");
    this.hostsApps = config.extensions.includes("apps");
    const creating = this.#withLogin(() =>
      createMCPClient({
        transport: this.#transport(server),
        capabilities: { ...(elicits && { elicitation: {} }), ...(this.hostsApps && mcpAppClientCapabilities) },
        initializationOptions: this.#options(signal),
        onUncaughtError: (error) => {
          console.error("onUncaughtError:", error?.message);
          this.emit("warning", { text: String(error?.message), level: "error" });
        },
      }),
    );
    // A failed attempt leaves its caller no client, so later operations end with the same error.
    this.opening = ABORTS_CONNECT ? creating : uncancellable("createMCPClient()", creating, signal);
    this.client = await this.opening;
    if (elicits) {
      this.client.onElicitationRequest(ElicitationRequestSchema, ({ params }) =>
        this.ask("elicitation", params),
      );
    }
  }

  async listTools(_, signal) {
    const tools = await this.#loadTools(signal);
    return Promise.all(
      Object.entries(tools).map(async ([name, { title, description, inputSchema, metadata, _meta }]) => ({
        name,
        title,
        description,
        inputSchema: await inputSchema?.jsonSchema,
        metadata,
        _meta,
      })),
    );
  }

  async callTool({ name, arguments: input }, signal) {
    const tools = this.tools ?? (await this.#loadTools(signal));
    if (!Object.hasOwn(tools, name)) {
      if (!CALLS_BY_NAME) throw new Unsupported("this release calls only the tools that it has listed");
      return this.#request("callTool", { name, arguments: input }, signal);
    }
    const call = { toolCallId: "call", messages: [], abortSignal: signal };
    const output = await this.#withLogin(() => tools[name].execute(input, call));
    const forModel = await tools[name].toModelOutput?.({ toolCallId: call.toolCallId, input, output });
    const told = forModel ?? { type: "json", value: output };
    const content = told.type === "content" ? { content: told.value.map(block) } : {};
    return { ...output, ...content, rendered: render(told) };
  }

  listPrompts({ cursor }, signal) {
    return this.#request("experimental_listPrompts", page(cursor), signal);
  }

  getPrompt({ name, arguments: args }, signal) {
    return this.#request("experimental_getPrompt", { name, arguments: args }, signal);
  }

  listResources({ cursor }, signal) {
    return this.#request("listResources", page(cursor), signal);
  }

  /** Without the `nextCursor`: the method takes no cursor, so its caller cannot get a second page. */
  async listResourceTemplates(_, signal) {
    return (await this.#request("listResourceTemplates", {}, signal)).resourceTemplates;
  }

  readResource({ uri }, signal) {
    return this.#request("readResource", { uri }, signal);
  }

  async close() {
    await this.client?.close();
  }

  async #loadTools(signal) {
    const allowed = this.config.server.tools?.map((name) => [name, { inputSchema: ANY_OBJECT }]);
    const settings = allowed && { schemas: Object.fromEntries(allowed) };
    const loading = this.#withLogin(async () => {
      const client = await this.opening;
      if (!this.hostsApps) return client.tools(settings);
      return client.toolsFromDefinitions(splitMCPAppTools(await client.listTools()).modelVisible);
    });
    return (this.tools = await uncancellable("tools()", loading, signal));
  }

  async #request(method, args, signal) {
    const client = await this.opening;
    return this.#withLogin(() => client[method]({ ...args, options: this.#options(signal) }));
  }

  #options(signal) {
    const { timeout } = this.config;
    return timeout === null ? { signal } : { signal, timeout: timeout * 1000 };
  }

  #transport({ transport, command, args, env, url, headers }) {
    if (transport === "stdio") return new StdioTransport({ command, args, env: env ?? undefined });
    const onSessionExpired = () => this.emit("signal", { name: "onSessionExpired" });
    return { type: transport, url, headers, authProvider: this.provider, onSessionExpired };
  }

  #withLogin(operation) {
    if (!this.provider) return operation();
    return this.provider.withLogin(operation, causedBy(UnauthorizedError), (query) =>
      auth(this.provider, {
        serverUrl: this.config.server.url,
        authorizationCode: codeOf(query),
        callbackState: query.get("state") ?? undefined,
        callbackIssuer: query.get("iss") ?? undefined,
      }),
    );
  }
}

function page(cursor) {
  return cursor == null ? {} : { params: { cursor } };
}

/** For a method that takes no signal, where waiting on would be reported as the client's hang. */
function uncancellable(method, running, signal) {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(new Unsupported(`${method} cannot be cancelled`)));
    running.then(resolve, reject);
  });
}

/** The MCP block for a part that a model gets. */
function block(part) {
  if (part.type === "text") return part;
  const mimeType = part.mediaType;
  return { type: mimeType?.split("/")[0], mimeType, data: part.data?.data ?? part.data };
}

function render({ type, value }) {
  if (type === "text") return value;
  if (type !== "content") return JSON.stringify(value);
  // An image or a file goes to the model as a part of its own, and not as text.
  return value.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

serve(AiSdk);
