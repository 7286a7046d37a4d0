// The TypeScript SDK in a page. `logIn` is the test's: it follows an authorization URL and gives the redirect.

import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

function provider() {
  const held = {};
  const redirectUrl = `${location.origin}/callback`;
  return {
    held,
    redirectUrl,
    clientMetadata: { client_name: "page", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => held.client,
    saveClientInformation: (client) => void (held.client = client),
    tokens: () => held.tokens,
    saveTokens: (tokens) => void (held.tokens = tokens),
    codeVerifier: () => held.verifier,
    saveCodeVerifier: (verifier) => void (held.verifier = verifier),
    discoveryState: () => held.discovery,
    saveDiscoveryState: (discovery) => void (held.discovery = discovery),
    redirectToAuthorization: (url) => void (held.login = url.href),
  };
}

window.call = async ({ url, transport: kind, negotiation }) => {
  const authProvider = provider();
  const Transport = kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  let client, transport;
  const connect = () => {
    client = new Client({ name: "page", version: "1" }, { versionNegotiation: { mode: negotiation } });
    return client.connect((transport = new Transport(new URL(url), { authProvider })));
  };
  try {
    await connect().catch(async (error) => {
      if (!authProvider.held.login) throw error;
      await transport.finishAuth(new URL(await window.logIn(authProvider.held.login)).searchParams);
      await connect();
    });
    const result = await client.callTool({ name: "t" });
    await transport.terminateSession?.();
    return result.content[0].text;
  } catch (error) {
    return `failed: ${error.message}`;
  } finally {
    await client.close();
  }
};
