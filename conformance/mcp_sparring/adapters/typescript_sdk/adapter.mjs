// The official TypeScript SDK, through its `Client`.

import { setTimeout as delay } from "node:timers/promises";
import { format } from "node:util";

import { Adapter, Unsupported, serve } from "../../kit.mjs";
import { FileProvider, causedBy, codeOf } from "../oauth_provider.mjs";
import { Skills, callAsFirstTask, callAsTask, machineProvider } from "./extensions.mjs";
import { DISCOVERED_REVISION, features, isV2, requests, revisions, sdk, version } from "./release.mjs";

class TypeScriptSdk extends Adapter {
  static name = "typescript-sdk";
  static version = version;
  static transports = ["stdio", "http", "sse"];
  static revisions = revisions;
  static features = features;
  static defaultTimeout = sdk.DEFAULT_REQUEST_TIMEOUT_MSEC / 1000;
  static options = {
    "terminate-session": {
      description:
        "Call the HTTP transport's terminateSession() before close(), which does not end a session.",
      default: "true",
      values: ["true", "false"],
    },
    ...(isV2 && {
      negotiation: {
        description: "Whether versionNegotiation is 'auto' only where the revision needs it, or always.",
        default: "when-needed",
        values: ["when-needed", "always"],
      },
    }),
  };

  #logger = {
    debug: (...args) => this.emit("log", { text: format(...args), level: "debug" }),
    warn: (...args) => this.emit("log", { text: format(...args), level: "warning" }),
  };

  async connect(config, signal) {
    this.config = config;
    this.authProvider = this.#authProvider(config.server);
    await this.#withLogin(() => {
      // A caller that has closed its client does not make another when the login ends.
      if (this.closed) throw new Error("the client was closed during the login");
      // A client whose first attempt ended in a login may still hold that attempt's transport.
      this.client = this.#newClient();
      return this.#open(signal);
    });
  }

  listTools({ cursor }, signal) {
    return this.request("listTools", page(cursor), signal);
  }

  listPrompts({ cursor }, signal) {
    return this.request("listPrompts", page(cursor), signal);
  }

  listResources({ cursor }, signal) {
    return this.request("listResources", page(cursor), signal);
  }

  listResourceTemplates({ cursor }, signal) {
    return this.request("listResourceTemplates", page(cursor), signal);
  }

  getPrompt({ name, arguments: args }, signal) {
    return this.request("getPrompt", { name, arguments: args }, signal);
  }

  readResource({ uri }, signal) {
    return this.request("readResource", { uri }, signal);
  }

  callTool({ name, arguments: args, progress, meta }, signal) {
    const options = this.#options(signal);
    if (progress != null)
      options.onprogress = (update) => this.emit("progress", { ...update, call: progress });
    const params = { name, arguments: args, ...(meta && { _meta: meta }) };
    if (this.tasks) {
      const answer = (request) => this.ask(request.method.split("/")[0], request.params);
      return callAsTask(this.tasks, params, options, answer);
    }
    if (this.config.extensions.includes("tasks-2025-11-25")) {
      return callAsFirstTask(this.client.experimental.tasks, params, options);
    }
    const rest = isV2 ? [options] : [undefined, options];
    return this.#withLogin(() => this.client.callTool(params, ...rest));
  }

  listSkills(_, signal) {
    return this.skills.list(this.#options(signal));
  }

  readSkill({ uri, path }, signal) {
    return this.skills.read(uri, path, this.#options(signal));
  }

  async manage({ action }, signal) {
    if (action === "roots-changed") await this.client.sendRootsListChanged();
    else if (action === "disconnect") await this.close();
    else if (action === "reconnect") await this.#withLogin(() => this.#open(signal));
    else throw new Unsupported(`the SDK's client cannot ${action}`);
  }

  async close() {
    this.closed = true;
    if (this.config.options["terminate-session"] === "true" && this.transport?.sessionId) {
      // A call of its own, whose failure is not one of close(). The client's onerror has reported it.
      // It takes no time-out and ends with close(), so how long to wait for it is the caller's choice.
      const seconds = this.config.timeout ?? TypeScriptSdk.defaultTimeout;
      const enough = delay(seconds * 1000, undefined, { ref: false });
      await Promise.race([this.transport.terminateSession().catch(() => {}), enough]);
    }
    await this.client?.close();
  }

  request(method, params, signal) {
    return this.#withLogin(() => this.client[method](params, this.#options(signal)));
  }

  notified({ method, params }) {
    this.emit("notification", { method, params });
  }

  #options(signal) {
    const { timeout } = this.config;
    return timeout === null ? { signal } : { signal, timeout: timeout * 1000 };
  }

  #newClient() {
    const { handlers, revision, options, extensions } = this.config;
    const capabilities = {};
    if (handlers.includes("sampling")) capabilities.sampling = {};
    if (handlers.includes("sampling-tools")) capabilities.sampling = { tools: {} };
    if (handlers.includes("roots")) capabilities.roots = { listChanged: true };
    if (handlers.includes("elicitation")) capabilities.elicitation = {};
    if (handlers.includes("elicitation-url")) capabilities.elicitation = { form: {}, url: {} };
    const discovers = revision >= DISCOVERED_REVISION || options.negotiation === "always";
    this.tasks = extensions.includes("tasks") ? new sdk.TasksClientExtension() : undefined;
    const client = new sdk.Client(
      { name: "mcp-sparring", version: "1.0.0" },
      {
        capabilities,
        logger: this.#logger,
        ...(discovers && { versionNegotiation: { mode: "auto" } }),
        ...(this.tasks && { extensions: [this.tasks] }),
      },
    );
    if (extensions.includes("skills")) this.skills = new Skills(client);
    for (const callback of Object.keys(capabilities)) {
      client.setRequestHandler(requests[callback], ({ params }) => this.ask(callback, params));
    }
    client.fallbackNotificationHandler = async (notification) => this.notified(notification);
    client.onerror = (error) => {
      console.error("onerror:", error?.message);
      this.emit("warning", { text: String(error?.message), level: "error" });
    };
    return client;
  }

  #open(signal) {
    const { transport, command, args, env, url, headers } = this.config.server;
    if (transport === "stdio") {
      this.transport = new sdk.StdioClientTransport({ command, args, env: env ?? undefined });
    } else {
      const Transport = transport === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
      this.transport = new Transport(new URL(url), {
        authProvider: this.authProvider,
        requestInit: { headers },
      });
    }
    return this.client.connect(this.transport, this.#options(signal));
  }

  #authProvider(server) {
    const { oauth, bearer } = server;
    if (bearer) return { token: async () => bearer };
    if (!oauth) return undefined;
    if (oauth.grant !== "authorization_code") return machineProvider(oauth, this.#logger);
    const session = oauth.dpop && sdk.DpopSession.create();
    const further = { sdkLogger: this.#logger, ...(session && { dpop: () => session }) };
    return Object.assign(new FileProvider(this, server), further);
  }

  #withLogin(operation) {
    const provider = this.authProvider;
    if (!(provider instanceof FileProvider)) return operation();
    return provider.withLogin(operation, causedBy(sdk.UnauthorizedError), (query) => {
      provider.requireOwnState(query);
      return this.transport.finishAuth(isV2 ? query : codeOf(query));
    });
  }
}

class Listening extends TypeScriptSdk {
  static name = TypeScriptSdk.name;

  async subscribe({ subscription, notifications }, signal) {
    if (this.subscription != null) {
      throw new Unsupported("the SDK hands the notifications of all subscriptions to the same handlers");
    }
    this.subscription = subscription;
    await this.request("listen", notifications, signal);
  }

  notified({ method, params }) {
    const subscribed = params?._meta?.[sdk.SUBSCRIPTION_ID_META_KEY] !== undefined;
    this.emit("notification", { method, params, subscription: subscribed ? this.subscription : undefined });
  }
}

function page(cursor) {
  return cursor == null ? undefined : { cursor };
}

serve(sdk.Client.prototype.listen ? Listening : TypeScriptSdk);
