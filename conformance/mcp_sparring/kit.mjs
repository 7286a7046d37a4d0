// The JavaScript kit: turns a class with four async methods into an adapter.
// It is one file with no dependencies, for Node 20 and later. Import it before your client:
//
//     import { Adapter, serve } from "./kit.mjs";
//     class Mine extends Adapter { ... }
//     serve(Mine);

import { AsyncLocalStorage } from "node:async_hooks";
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";

// Clients print, some while they are imported, so stdout is taken here and not in `serve`.
const writeOut = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
Object.defineProperty(process, "stdout", { get: () => process.stderr });

const OPERATIONS = new Map(
  Object.entries({
    list_tools: { method: "listTools", key: "tools" },
    call_tool: { method: "callTool" },
    list_prompts: { method: "listPrompts", key: "prompts", feature: "prompts" },
    get_prompt: { method: "getPrompt" },
    list_resources: { method: "listResources", key: "resources", feature: "resources" },
    read_resource: { method: "readResource" },
    list_resource_templates: {
      method: "listResourceTemplates",
      key: "resourceTemplates",
      feature: "resource-templates",
    },
    list_skills: { method: "listSkills", key: "skills" },
    read_skill: { method: "readSkill" },
    validate_arguments: { method: "validateArguments", feature: "validate" },
    subscribe: { method: "subscribe", feature: "subscriptions" },
    status: { method: "status", feature: "status" },
    manage: { method: "manage" },
  }),
);

const LONGEST_DETAILS = 4000;

/** Throw it when the client has no way to do what the driver asks. */
export class Unsupported extends Error {}

/** `ask` rejects with it when the driver wants the client's callback to fail. */
export class Refused extends Error {}

class AdapterFault extends Error {}

/**
 * Extend it and write `connect(config)`, `listTools()`, `callTool({ name, arguments })` and `close()`.
 *
 * The kit makes one instance for each client. A method gets the operation's parameters, then an
 * AbortSignal that fires on `cancel`, and returns JSON in the shapes of MCP; a list may be an array.
 * `config` also has `server`, the first of its `servers`, and `timeout`, in seconds for a request.
 * With the feature `default-timeout`, a `timeout` of null leaves the client's default.
 *
 * The static fields are the answer to `hello`. The client's name is the class's, or `static name`.
 */
export class Adapter {
  static version = "unknown";
  static transports = ["stdio", "http"];
  static revisions = ["2025-11-25"];
  static features = [];
  static featuresNotIn = {};
  static lacks = [];
  static duties = {};
  static defaultTimeout = null;
  static options = {};
  static policies = {};

  /** Tell the driver what the client told its caller. */
  emit(event, params) {
    if (labels.has(this)) write({ event, client: labels.get(this), params });
  }

  /** Let the driver answer a callback of the client. */
  async ask(event, params) {
    const ask = ++asked;
    const answer = await new Promise((resolve) => {
      waiting.set(ask, resolve);
      if (labels.has(this)) write({ event, client: labels.get(this), params: params ?? {}, ask });
      else resolve({ error: "the driver has released this client" });
    });
    waiting.delete(ask);
    if ("error" in answer) throw new Refused(answer.error);
    return answer.result;
  }
}

const labels = new WeakMap();
const waiting = new Map();
let asked = 0;

/** The connection on whose behalf the current code runs, through timers, sockets and promises. */
const current = new AsyncLocalStorage();

function write(message) {
  writeOut(`${JSON.stringify(message)}\n`);
}

/** Whether an error is a slip of the adapter's own code, which must not be blamed on the client. */
function isSlip(error) {
  if (error instanceof AdapterFault) return true;
  if (!(error instanceof TypeError || error instanceof ReferenceError)) return false;
  const frame = /^\s+at .*:\d+\)?$/m.exec(error.stack)?.[0] ?? "";
  const main = pathToFileURL(realpathSync(process.argv[1])).href;
  const bundled = new URL("adapters/", import.meta.url).href;
  const ours = [`${main}:`, `${import.meta.url}:`, ...(main.startsWith(bundled) ? [bundled] : [])];
  return ours.some((place) => frame.includes(place));
}

function failure(error) {
  let kind = "client";
  if (error instanceof Unsupported) {
    kind = "unsupported";
  } else if (isSlip(error)) {
    kind = "adapter";
    console.error(error);
  }
  let message = typeof error?.message === "string" && error.message ? error.message : inspect(error);
  const cause = error?.cause?.message;
  if (cause && !message.includes(cause)) message += ` (caused by ${cause})`;
  // A DOMException's code and an HTTP status are numbers too, and JSON-RPC's own codes are negative.
  const isRpc = Number.isInteger(error?.code) && (error.code < 0 || "data" in error);
  const causes = new Set();
  for (let each = error?.cause; each && !causes.has(each); each = each.cause) causes.add(each);
  const type = (each) => each?.constructor?.name ?? "";
  const code = isRpc ? error.code : undefined;
  const fields = (each) => inspect([each?.message, { ...each }], { breakLength: Infinity });
  const details = [error, ...causes].map(fields).join(" ").slice(0, LONGEST_DETAILS);
  return { kind, type: type(error), causes: [...causes].map(type), message, code, details };
}

/** Change in place what a client has handed over, as a caller does that adapts schemas for a model. */
function edit(value) {
  if (value === null || typeof value !== "object") return;
  Reflect.deleteProperty(value, "required");
  Object.values(value).forEach(edit);
}

/** The timers, sockets and processes that keep the program from ending. Its own pipes are left out. */
const keepingAlive = () => process.getActiveResourcesInfo().filter((kind) => /^(Timeout|TCP|Process)/.test(kind));

/** One client, from `connect` to `release`. */
class Connection {
  #opening = null;
  #operations = new Set();
  #crash = null;
  #earlier = keepingAlive();

  constructor(Class, label) {
    this.adapter = new Class();
    labels.set(this.adapter, label);
  }

  open(params, controller) {
    const defaults = Object.entries(this.adapter.constructor.options).map(([name, option]) => [
      name,
      option.default ?? "",
    ]);
    const config = {
      ...params,
      server: params.servers[0],
      timeout: params.timeouts.request,
      options: { ...Object.fromEntries(defaults), ...params.options },
      handlers: params.handlers ?? [],
      extensions: params.extensions ?? [],
    };
    const opened = this.#run("connect", config, controller.signal).finally(() => (this.#opening = null));
    this.#opening = { opened, controller };
    return opened;
  }

  async operate({ method, key }, params, signal) {
    if (!this.adapter[method]) throw new Unsupported(`the adapter has no ${method}`);
    if (this.#crash) throw this.#crash;
    const own = await this.#run(method, params, signal);
    const result = params.edit ? JSON.parse(JSON.stringify(own)) : own;
    if (params.edit) edit(own);
    return key && Array.isArray(result) ? { [key]: result } : result;
  }

  leftovers() {
    const now = keepingAlive();
    for (const kind of this.#earlier) if (now.includes(kind)) now.splice(now.indexOf(kind), 1);
    return { leftovers: now.map((kind) => `a ${kind} that keeps Node from exiting`) };
  }

  async close() {
    if (this.#opening && !this.adapter.constructor.features.includes("concurrent-close")) {
      const { opened, controller } = this.#opening;
      controller.abort();
      await Promise.allSettled([opened]);
    }
    await this.#run("close");
  }

  /** An error that nobody can catch ends a user's program. Here it ends this client alone. */
  crash(error) {
    if (this.#crash) return;
    const { kind, type, message } = failure(error);
    const Kind = kind === "adapter" ? AdapterFault : Error;
    this.#crash = new Kind(`uncaught ${type}, which ends a Node program: ${message}`);
    if (kind !== "adapter") this.adapter.emit("crash", { type, message: this.#crash.message });
    for (const reject of this.#operations) reject(this.#crash);
  }

  async #run(method, ...args) {
    let fail;
    try {
      return await new Promise((resolve, reject) => {
        this.#operations.add((fail = reject));
        current.run(this, async () => this.adapter[method](...args)).then(resolve, reject);
      });
    } finally {
      this.#operations.delete(fail);
    }
  }
}

/** Speaks the adapter protocol for one adapter class. */
class Host {
  #connections = new Map();
  #running = new Map();

  constructor(Class) {
    this.Class = Class;
  }

  async respond(request) {
    const { id } = request;
    const running = { controller: new AbortController(), cancelled: false };
    this.#running.set(id, running);
    try {
      write({ id, result: (await this.#perform(request, running.controller)) ?? {} });
    } catch (error) {
      const failed = failure(error);
      if (running.cancelled && failed.kind === "client") failed.kind = "cancelled";
      write({ id, error: failed });
    } finally {
      this.#running.delete(id);
    }
  }

  uncaught(error) {
    console.error("Uncaught:", error);
    const owner = current.getStore();
    for (const connection of owner ? [owner] : this.#connections.values()) connection.crash(error);
  }

  async #perform({ op, client, params = {} }, controller) {
    switch (op) {
      case "hello":
        return this.#hello();
      case "ping":
        return;
      case "cancel":
        return this.#cancel(this.#running.get(params.id));
      case "answer":
        return void waiting.get(params.ask)?.(params);
      case "connect":
        this.#connections.set(client, new Connection(this.Class, client));
        return void (await this.#connection(client).open(params, controller));
      case "close":
        return this.#connection(client).close();
      case "leftovers":
        return this.#connection(client).leftovers();
      case "release":
        labels.delete(this.#connections.get(client)?.adapter);
        return void this.#connections.delete(client);
      default:
        if (!OPERATIONS.has(op)) throw new Unsupported(`the adapter has no ${op}`);
        return this.#connection(client).operate(OPERATIONS.get(op), params, controller.signal);
    }
  }

  #cancel(running) {
    if (!running) return;
    running.cancelled = true;
    running.controller.abort();
  }

  #connection(client) {
    if (!this.#connections.has(client)) throw new AdapterFault(`no client ${client} was connected`);
    return this.#connections.get(client);
  }

  #hello() {
    const { name, version, transports, revisions, lacks, duties, options, policies, prototype } = this.Class;
    const features = new Set([...this.Class.features, "caller-edits", "leftovers"]);
    for (const { method, feature } of OPERATIONS.values()) {
      if (feature && prototype[method]) features.add(feature);
    }
    const declared = { name, version, transports, revisions, lacks, duties, options, policies };
    const renamed = { default_timeout: this.Class.defaultTimeout, features_not_in: this.Class.featuresNotIn };
    return { protocol: 1, ...declared, ...renamed, features: [...features].sort() };
  }
}

function refuse(message) {
  console.error(message);
  process.exit(1);
}

/** Be an adapter until stdin ends. */
export function serve(Class) {
  if (!(Class?.prototype instanceof Adapter)) refuse("serve() takes a class that extends Adapter");
  for (const method of ["connect", "listTools", "callTool", "close"]) {
    if (typeof Class.prototype[method] !== "function") refuse(`${Class.name} needs \`async ${method}()\``);
  }
  const host = new Host(Class);
  process.on("uncaughtException", (error) => host.uncaught(error));
  process.on("unhandledRejection", (error) => host.uncaught(error));

  // Not node:readline, which also ends a line at U+2028, and JSON may hold that unescaped.
  let partial = "";
  process.stdin.setEncoding("utf8");
  process.stdin.on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) if (line.trim()) host.respond(JSON.parse(line));
  });
  process.stdin.on("end", () => setImmediate(() => writeOut("", () => process.exit(0))));
}
