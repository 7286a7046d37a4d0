// An adapter on the kit beside it, around a client that is just big enough to make a call.
import { Adapter, serve } from "./kit.mjs";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

class Small extends Adapter {
  static transports = ["stdio"];
  static features = ["timeout"];

  async connect({ server: { command, args }, timeout }) {
    if (!(timeout > 0)) throw new TypeError("the time-out is no number");
    this.child = spawn(command, args);
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
    this.id = 0;
    const clientInfo = { name: "small", version: "1" };
    await this.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    this.send({ method: "notifications/initialized" });
  }

  send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async request(method, params) {
    this.send({ id: ++this.id, method, params });
    return JSON.parse((await this.lines.next()).value).result;
  }

  async listTools() {
    return this.request("tools/list");
  }

  async callTool(params) {
    return this.request("tools/call", params);
  }

  async close() {
    this.child.stdin.end();
  }
}

serve(Small);
