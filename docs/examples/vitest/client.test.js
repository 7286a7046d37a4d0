import { spawn } from "node:child_process";
import { once } from "node:events";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, test } from "vitest";

const { stdout } = spawn("mcp-sparring", ["control"], { stdio: ["pipe", "pipe", "inherit"] });
const { url, token } = JSON.parse(await once(stdout, "data"));

async function api(method, path, body) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).error);
  return response.status === 204 ? null : response.json();
}

test("a slow call does not hold up another", async () => {
  const server = await api("POST", "/servers", { script: { tools: ["slow", { name: "quick", result: "done" }] } });
  await api("POST", `/servers/${server.id}/rules`, { when: { params: { name: "slow" } }, do: { gate: "held" } });
  const client = new Client({ name: "example", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url)));

  const slow = client.callTool({ name: "slow" });
  await api("GET", `/servers/${server.id}/gates/held`);
  expect((await client.callTool({ name: "quick" })).content[0].text).toBe("done");
  await api("POST", `/servers/${server.id}/gates/held/open`);
  expect((await slow).content[0].text).toContain("slow");
  await client.close();
});
