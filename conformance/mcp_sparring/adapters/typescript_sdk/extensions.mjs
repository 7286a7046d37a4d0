// The SDK's extensions, used as their documentation shows.

import { sdk } from "./release.mjs";

/** The provider of a login that needs no browser. */
export function machineProvider(oauth, logger) {
  const common = {
    clientId: oauth.client_id,
    clientName: oauth.client_name,
    scope: oauth.scopes?.join(" "),
    expectedIssuer: oauth.issuer ?? undefined,
    logger,
  };
  if (oauth.private_key) {
    const key = { privateKey: oauth.private_key, algorithm: oauth.signing_algorithm };
    return new sdk.PrivateKeyJwtProvider({ ...common, ...key });
  }
  const withSecret = { ...common, clientSecret: oauth.client_secret };
  if (oauth.grant === "client_credentials") return new sdk.ClientCredentialsProvider(withSecret);
  const provider = oauth.identity_provider;
  const assertion = async ({ authorizationServerUrl, resourceUrl, scope, fetchFn }) => {
    const { jwtAuthGrant } = await sdk.requestJwtAuthorizationGrant({
      tokenEndpoint: provider.token_endpoint,
      audience: authorizationServerUrl,
      resource: resourceUrl,
      idToken: provider.id_token,
      clientId: provider.client_id,
      clientSecret: provider.client_secret,
      scope,
      fetchFn,
    });
    return jwtAuthGrant;
  };
  return new sdk.CrossAppAccessProvider({ ...withSecret, assertion });
}

/** A call through the extension for tasks, which leaves answering and cancelling to its caller. */
export async function callAsTask(tasks, params, options, answer) {
  const outcome = await tasks.callTool(params, options);
  if (outcome.kind === "result") return outcome.result;
  const { taskId } = outcome.task;
  const { signal } = options;
  signal.addEventListener("abort", () => tasks.cancel(taskId).catch(() => {}));
  const onUpdate = async ({ inputRequests = {} }) => {
    for (const [key, request] of Object.entries(inputRequests)) {
      await tasks.update(taskId, { [key]: await answer(request) });
    }
  };
  const task = await tasks.waitFor(taskId, { signal, onUpdate });
  if (task.status === "completed") return task.result;
  throw Object.assign(new Error(`the task is ${task.status}`), task.error);
}

/** A call through `experimental.tasks` of 1.x, which leaves cancelling to its caller. */
export async function callAsFirstTask(tasks, params, options) {
  for await (const message of tasks.callToolStream(params, undefined, options)) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") return message.result;
    if (message.type === "taskCreated") {
      options.signal.addEventListener("abort", () => tasks.cancelTask(message.task.taskId).catch(() => {}));
    }
  }
}

/** A `SkillsClient`, and the entries that its caller holds. */
export class Skills {
  #held = new Map();

  constructor(client) {
    this.client = new sdk.SkillsClient(client);
  }

  async list(options) {
    const { skills } = await this.client.list({}, options);
    this.#held = new Map(skills.map((skill) => [skill.uri, skill]));
    return skills;
  }

  async read(uri, path, options) {
    if (!this.#held.has(uri)) this.#held.set(uri, (await this.client.get(uri, options)).skill);
    const { bytes } = await this.client.read(this.#held.get(uri), path, options);
    return { blob: Buffer.from(bytes).toString("base64") };
  }
}
