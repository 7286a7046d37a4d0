// An mcp-sparring adapter. It drives the official SDK: put your own client in its place.
import { Adapter, serve } from "./kit.mjs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

class MyClient extends Adapter {
  static name = "my-client";
  static version = "0.1";
  static transports = ["stdio"];
  static revisions = ["2025-11-25"];

  client = new Client({ name: "my-client", version: "0.1" });

  async connect({ server: { command, args, env } }, signal) {
    await this.client.connect(new StdioClientTransport({ command, args, env }), { signal });
  }

  // If your client returns one page, take `{ cursor }` and declare the feature "caller-pages".
  async listTools() {
    return this.client.listTools();
  }

  async callTool({ name, arguments: args }) {
    return this.client.callTool({ name, arguments: args });
  }

  async close() {
    await this.client.close();
  }
}

serve(MyClient);
