// An adapter whose "client" does whatever the called tool's name says.

import { Adapter, Unsupported, serve } from "../../conformance/mcp_sparring/kit.mjs";

console.log("printed while the client is imported");

class RpcError extends Error {
  code = -32602;
}

function aborted(signal) {
  return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
}

class Scripted extends Adapter {
  static version = "1.2";
  static features = ["cancel"];
  static options = { mode: { default: "plain" }, colour: { default: "red" } };

  async connect(config, signal) {
    this.config = config;
    if (config.server.name === "silent") await aborted(signal);
  }

  async listTools() {
    return [{ name: "twin" }, { name: "twin" }];
  }

  async listPrompts() {
    return { prompts: [], nextCursor: "" };
  }

  async callTool({ name, arguments: args }, signal) {
    const tools = {
      echo: () => args,
      config: () => this.config,
      print: () => void process.stdout.write("not JSON\n"),
      wait: () => aborted(signal),
      ask: () => this.ask("elicitation", args),
      "rpc-error": () => Promise.reject(new RpcError("no such tool", { cause: new Error("gone") })),
      "client-type-error": () => new URL("no URL"),
      unsupported: () => Promise.reject(new Unsupported("no way")),
      slip: () => this.missing.method(),
      "not-json": () => ({ count: 1n }),
      uncaught: () => new Promise(() => setTimeout(() => void Promise.reject(new Error("stray")))),
    };
    return tools[name]();
  }

  async close() {
    this.emit("log", { text: "closed" });
  }
}

serve(Scripted);
