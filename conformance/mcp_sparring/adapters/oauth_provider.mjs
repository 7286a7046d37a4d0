// The caller's half of a login in the JavaScript clients: storage, and a browser.
// Discovery, registration, PKCE, the exchange and refreshes stay with the client.

import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import { Unsupported } from "../kit.mjs";

/** What a client can do once it has this provider. */
export const OAUTH_FEATURES = [
  "oauth",
  "oauth-preregistered",
  "oauth-given-token",
  "oauth-scopes",
  "token-cache",
];

/** An `OAuthClientProvider` that keeps what it is handed in one file for a server URL. */
export class FileProvider {
  #adapter;
  #oauth;
  #file;
  /** What the client has handed over for its next login. */
  #next = {};
  /** The login that the client last asked for, until the browser takes it. */
  #wanted = null;
  /** The login whose code is being exchanged. Calls that fail meanwhile must not replace its verifier. */
  #active = null;
  #finishing = null;

  constructor(adapter, { url, oauth }) {
    this.#adapter = adapter;
    this.#oauth = oauth;
    const name = createHash("sha256").update(url).digest("hex");
    this.#file = join(homedir(), ".mcp-sparring-tokens", `${name}.json`);
    this.redirectUrl = oauth.redirect_uri;
    this.clientMetadataUrl = oauth.client_metadata_url ?? undefined;
    this.clientMetadata = {
      client_name: oauth.client_name ?? "mcp-sparring",
      client_uri: oauth.client_uri ?? undefined,
      redirect_uris: [oauth.redirect_uri],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method:
        oauth.token_endpoint_auth_method ?? (oauth.client_secret ? undefined : "none"),
      scope: oauth.scopes?.join(" "),
    };
    // Lacking this method is how a provider says that its registration is fixed.
    if (!(oauth.client_id && oauth.issuer)) this.saveClientInformation = (client) => this.store({ client });
    if (oauth.access_token && !this.tokens()) {
      const { access_token, refresh_token } = oauth;
      this.saveTokens({ access_token, refresh_token: refresh_token ?? undefined, token_type: "Bearer" });
    }
  }

  get record() {
    return existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, "utf8")) : {};
  }

  store(changes) {
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file, JSON.stringify({ ...this.record, ...changes }), { mode: 0o600 });
  }

  clientInformation() {
    const { client_id, client_secret, token_endpoint_auth_method, issuer } = this.#oauth;
    const given = Object.entries({ client_id, client_secret, token_endpoint_auth_method, issuer });
    return (
      this.record.client ?? (client_id ? Object.fromEntries(given.filter(([, value]) => value)) : undefined)
    );
  }

  tokens() {
    return this.record.tokens;
  }

  saveTokens(tokens) {
    this.store({ tokens });
  }

  invalidateCredentials(scope) {
    if (scope === "all") this.store({ client: undefined, tokens: undefined });
    else if (scope === "client" || scope === "tokens") this.store({ [scope]: undefined });
  }

  state() {
    return randomUUID();
  }

  saveCodeVerifier(verifier) {
    this.#next.verifier = verifier;
  }

  codeVerifier() {
    return this.#active?.verifier;
  }

  saveDiscoveryState(discovery) {
    this.#next.discovery = discovery;
  }

  /** It lives as long as the verifier. Kept for longer, it would hide a server's new issuer from the client. */
  discoveryState() {
    return this.#active?.discovery;
  }

  storedState() {
    return this.#active?.url.searchParams.get("state") ?? undefined;
  }

  redirectToAuthorization(url) {
    this.#wanted = { ...this.#next, url: new URL(url) };
  }

  /** Visit the URL that the client asked for, and return the query that the browser came back with. */
  async browse() {
    [this.#active, this.#wanted] = [this.#wanted, null];
    const { redirect } = await this.#adapter.ask("authorize", { url: this.#active.url.href });
    return new URL(redirect).searchParams;
  }

  /** The browser's visit is over, and so is the life of what was kept for it. */
  endLogin() {
    this.#active = null;
  }

  /**
   * Run an operation as these clients document it: they throw when they want a login, and their caller
   * hands them the callback's query through `finish` and starts the operation again, once.
   */
  async withLogin(operation, isUnauthorized, finish) {
    try {
      return await operation();
    } catch (error) {
      if (!(isUnauthorized(error) && (this.#wanted || this.#finishing))) throw error;
    }
    this.#finishing ??= this.browse()
      .then(finish)
      .finally(() => {
        this.endLogin();
        this.#finishing = null;
      });
    await this.#finishing;
    return operation();
  }

  /** For a client that never sees `state`: comparing it here would pass the client for the adapter's work. */
  requireOwnState(query) {
    const sent = this.storedState();
    if (sent !== undefined && query.get("state") !== sent) {
      throw new Unsupported("the client leaves the comparison of `state` to its caller");
    }
  }
}

/** The code of a callback, for a client that takes nothing else. */
export function codeOf(query) {
  if (!query.has("code")) throw new Unsupported("the client leaves a callback with no code to its caller");
  return query.get("code");
}

/** Whether an error, or one that caused it, is of this class. */
export function causedBy(Class) {
  const test = (error) => error instanceof Class || (error?.cause !== undefined && test(error.cause));
  return test;
}
