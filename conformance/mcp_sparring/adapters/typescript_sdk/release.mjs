// One view of the two packages that the TypeScript SDK has been, and what the installed release has.

import { Package, published } from "../node_package.mjs";
import { OAUTH_FEATURES } from "../oauth_provider.mjs";

export const isV2 = Package.chosen === "@modelcontextprotocol/client";

const installed = new Package(Package.chosen, { entry: isV2 ? "" : "/types.js" });
const modules = isV2
  ? ["", "/stdio", ...["/ext/tasks", "/ext/skills"].filter((path) => installed.has(path))]
  : [
      "/types.js",
      "/shared/protocol.js",
      "/client/index.js",
      "/client/auth.js",
      "/client/sse.js",
      "/client/stdio.js",
      "/client/streamableHttp.js",
      ...(installed.since("1.24.0") ? ["/client/auth-extensions.js"] : []),
    ];

export const sdk = Object.assign({}, ...(await Promise.all(modules.map((path) => installed.import(path)))));
export const { version } = installed;
export const DISCOVERED_REVISION = "2026-07-28";

export const revisions = [
  ...published(sdk.SUPPORTED_PROTOCOL_VERSIONS),
  ...(sdk.Client.prototype.discover ? [DISCOVERED_REVISION] : []),
];

const hasFirstTasks = !isV2 && "experimental" in sdk.Client.prototype;
const optional = {
  "caller-pages": !isV2,
  bearer: isV2,
  elicitation: isV2 || sdk.ElicitRequestSchema,
  "elicitation-url": isV2 || sdk.ElicitRequestURLParamsSchema,
  "oauth-client-credentials": sdk.ClientCredentialsProvider,
  "oauth-metadata-document": sdk.isHttpsUrl,
  "oauth-jwt": sdk.PrivateKeyJwtProvider,
  "oauth-enterprise": sdk.CrossAppAccessProvider,
  "oauth-dpop": sdk.DpopSession,
  tasks: sdk.TasksClientExtension,
  "tasks-2025-11-25": hasFirstTasks,
  "caller-answers-tasks": sdk.TasksClientExtension,
  "caller-cancels-tasks": sdk.TasksClientExtension || hasFirstTasks,
  skills: sdk.SkillsClient,
  "sampling-tools": isV2 || sdk.ToolUseContentSchema,
  logs: installed.since("2.6.0"),
};

export const features = [
  ...OAUTH_FEATURES,
  ...["cancel", "cancel-listing", "cancel-connect", "timeout", "default-timeout"],
  ...["progress", "notifications", "headers", "concurrent-close", "reconnect"],
  ...["sampling", "roots", "roots-changed", "whole-objects", "call-meta"],
  ...Object.keys(optional).filter((feature) => optional[feature]),
];

/** What `setRequestHandler` takes for each callback: a method from 2.0, a schema before. */
export const requests = isV2
  ? { elicitation: "elicitation/create", sampling: "sampling/createMessage", roots: "roots/list" }
  : {
      elicitation: sdk.ElicitRequestSchema,
      sampling: sdk.CreateMessageRequestSchema,
      roots: sdk.ListRootsRequestSchema,
    };
