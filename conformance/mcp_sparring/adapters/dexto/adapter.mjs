// Dexto's MCPManager, as of @dexto/core 1.10.4.

import { Adapter, Unsupported, serve } from "../../kit.mjs";
import { Package, published } from "../node_package.mjs";
import { FileProvider, OAUTH_FEATURES, codeOf } from "../oauth_provider.mjs";

const installed = new Package("@dexto/core");
const dexto = await installed.import();
const sdk = new Package("@modelcontextprotocol/sdk", { entry: "/types.js", from: installed.url });
const { SUPPORTED_PROTOCOL_VERSIONS } = await sdk.import("/types.js");

const APPROVAL_OF_ACTION = { accept: "APPROVED", decline: "DENIED", cancel: "CANCELLED" };
const LOG_LEVELS = { silly: "debug", warn: "warning" };

/** Dexto runs the login itself, and asks its provider for the code. */
class Provider extends FileProvider {
  async waitForAuthorizationCode() {
    const query = await this.browse();
    try {
      this.requireOwnState(query);
      return codeOf(query);
    } catch (error) {
      // The manager turns every error into a failed connection, which would count for the client.
      this.unsupported = error;
      throw error;
    }
  }

  saveTokens(tokens) {
    super.saveTokens(tokens);
    this.endLogin();
  }
}

class Dexto extends Adapter {
  static name = "dexto";
  static version = installed.version;
  static transports = ["stdio", "http", "sse"];
  static revisions = published(SUPPORTED_PROTOCOL_VERSIONS);
  static features = [
    ...OAUTH_FEATURES,
    ...(sdk.since("1.24.0") ? ["oauth-metadata-document"] : []),
    ...["multi-server", "add-remove", "restart", "disconnect", "reconnect", "refresh", "start-mode"],
    ...["call-timeout", "concurrent-close", "headers", "elicitation", "logs"],
  ];

  #providers = new Map();

  async connect(config) {
    this.config = config;
    const write = ({ level, message, context }) => {
      const text = context ? `${message} ${JSON.stringify(context)}` : message;
      this.emit("log", { text, level: LOG_LEVELS[level] ?? level });
    };
    const logger = new dexto.DextoLogger({
      level: "silly",
      component: dexto.DextoLogComponent.MCP,
      agentId: "mcp-sparring",
      transports: [{ write }],
    });
    this.manager = new dexto.MCPManager(logger, new dexto.AgentEventBus());
    this.manager.setAuthProviderFactory((name) => this.#providers.get(name));
    if (config.handlers.includes("elicitation")) this.manager.setApprovalManager(this.#approvals(logger));
    await this.#start(config.servers);
  }

  async listTools() {
    return Object.entries(await this.manager.getAllTools()).map(
      ([name, { description, parameters, _meta }]) => ({
        name,
        description,
        inputSchema: parameters,
        _meta,
      }),
    );
  }

  async callTool({ name, arguments: args }) {
    const result = await this.manager.executeTool(name, args);
    // A call that failed comes back as a string for the model, and any other as the server's result.
    return typeof result === "string" ? { content: [{ type: "text", text: result }], isError: true } : result;
  }

  async listPrompts() {
    return this.manager.getAllPromptMetadata().map(({ definition }) => definition);
  }

  getPrompt({ name, arguments: args }) {
    return this.manager.getPrompt(name, args);
  }

  async listResources() {
    return (await this.manager.listAllResources()).map(({ key, summary }) => ({ ...summary, uri: key }));
  }

  readResource({ uri }) {
    return this.manager.readResource(uri);
  }

  async status() {
    const failed = Object.entries(this.manager.getFailedConnections()).map(([name, { message, code }]) => [
      name,
      { state: "failed", error: message, code },
    ]);
    const connected = [...this.manager.getClients().keys()].map((name) => [name, { state: "connected" }]);
    return { servers: Object.fromEntries([...failed, ...connected]) };
  }

  async manage({ action, server, config }) {
    if (action === "add") await this.manager.connectServer(config.name, this.#settings(config));
    else if (action === "remove") await this.manager.removeClient(server);
    else if (action === "restart") await this.manager.restartServer(server);
    else if (action === "refresh") await this.manager.refresh();
    else if (action === "disconnect") await this.manager.disconnectAll();
    else if (action === "reconnect") await this.#start(this.config.servers);
    else throw new Unsupported(`MCPManager cannot ${action}`);
  }

  async close() {
    await this.manager?.disconnectAll();
  }

  async #start(servers) {
    const [first] = servers;
    try {
      // initializeFromConfig only records a failure. The caller with one server uses the call that throws it.
      if (servers.length === 1 && !first.start && first.enabled !== false) {
        await this.manager.connectServer(first.name, this.#settings(first));
      } else {
        const settings = servers.map((server) => [server.name, this.#settings(server)]);
        await this.manager.initializeFromConfig(Object.fromEntries(settings));
      }
    } catch (error) {
      throw [...this.#providers.values()].find((provider) => provider?.unsupported)?.unsupported ?? error;
    }
  }

  #settings(server) {
    const { name, transport, command, args, env, url, headers, oauth, enabled, start } = server;
    this.#providers.set(name, oauth ? new Provider(this, server) : undefined);
    return dexto.McpServerConfigSchema.parse({
      type: transport,
      ...(transport === "stdio" ? { command, args, env: env ?? undefined } : { url, headers }),
      enabled,
      connectionMode: start ?? undefined,
      timeout: Math.ceil((this.config.timeouts.call ?? this.config.timeout) * 1000),
    });
  }

  #approvals(logger) {
    const settings = { permissions: { mode: "manual" }, elicitation: { enabled: true } };
    const store = new dexto.InMemoryDextoStores().getStore("approvals");
    const approvals = new dexto.ApprovalManager(settings, logger, store);
    approvals.setHandler(async ({ approvalId, metadata }) => {
      const question = { message: metadata.prompt, requestedSchema: metadata.schema };
      const { action, content } = await this.ask("elicitation", question);
      return {
        approvalId,
        status: dexto.ApprovalStatus[APPROVAL_OF_ACTION[action]],
        data: { formData: content },
      };
    });
    return approvals;
  }
}

serve(Dexto);
