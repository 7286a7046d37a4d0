"""What a client may declare: features that it has, basics that it lacks, and duties that its caller has."""

from typing import Literal

FEATURES = {
    "caller-pages": "A list operation returns one page and its `nextCursor`; the driver passes `cursor`.",
    "prompts": "`list_prompts` and `get_prompt`.",
    "resources": "`list_resources` and `read_resource`.",
    "resource-templates": "`list_resource_templates`.",
    "cancel": "`cancel` gives up a running `call_tool` in the client's own way.",
    "cancel-listing": "`cancel` gives up a running `list_tools` too.",
    "cancel-connect": "`cancel` gives up a running `connect` too.",
    "timeout": "`timeouts.request` reaches a setting of the client that bounds every request.",
    "default-timeout": "`timeouts.request` may be null, which leaves that setting alone, and `hello` has "
    "`default_timeout`.",
    "call-timeout": "`timeouts.call` reaches a separate setting for tool calls.",
    "stream-timeout": "`timeouts.stream` reaches a separate setting for silence on an event stream.",
    "concurrent-close": "The client's close may be called while it connects.",
    "reconnect": "`manage` with `reconnect`: the same client object connects again after `disconnect`.",
    "headers": "A server's `headers` are handed to the client.",
    "bearer": "A server's `bearer` token reaches a setting of the client made for it.",
    "api-key": "A server's `api_key` reaches settings of the client made for it.",
    "auto-transport": "The transport `auto`: the client finds out which HTTP transport a URL speaks.",
    "oauth": "The authorization code flow, with any way of getting a client id.",
    "oauth-preregistered": "`oauth.client_id` and `oauth.client_secret` in the authorization code flow.",
    "oauth-metadata-document": "`oauth.client_metadata_url`.",
    "oauth-client-credentials": "`oauth.grant` may be `client_credentials`.",
    "oauth-given-token": "`oauth.access_token` and `oauth.refresh_token`.",
    "oauth-given-endpoints": "`oauth.authorization_endpoint` and `oauth.token_endpoint`.",
    "oauth-scopes": "`oauth.scopes`.",
    "oauth-login-timeout": "`timeouts.login` reaches a setting of the client.",
    "token-cache": "Tokens outlive the adapter's process, somewhere under HOME.",
    "own-token-store": "The client itself writes that cache, not a store that the adapter supplies.",
    "token-cache-path": "`oauth.cache_path`.",
    "token-cache-off": "`oauth.cache` may be false.",
    "multi-server": "One client holds all the `servers` of `connect`.",
    "prefix": "A server's `prefix` for its tool names.",
    "direct-call": "`call_tool` with `server` takes the server's own tool name.",
    "add-remove": "`manage` with `add` and `remove`.",
    "restart": "`manage` with `restart`.",
    "disconnect": "`manage` with `disconnect`: every connection closes and the client object stays.",
    "configure": "`manage` with `configure`, `start` and `forget`; a server's `enabled`.",
    "start-mode": "A server's `start` may be `strict` or `lenient`.",
    "refresh": "`manage` with `refresh`: the client reads its lists again.",
    "status": "`status`.",
    "validate": "`validate_arguments`.",
    "rendered": "A call's result has `rendered`, the text that a model would get.",
    "model": "Tools and results are reported as they go to a model's API, which `dialect` in `hello` names. "
    "The key to that API is `canary-key-of-the-model`.",
    "model-failures": "A failure that a model would be told of is a result. An error ends the agent's run.",
    "any-arguments": "A call's `arguments` may be any JSON that a model could write, not only an object.",
    "whole-objects": "Items, results and questions are handed over as the protocol's own objects.",
    "call-meta": "`call_tool` takes `meta`, the caller's own keys for the request's `_meta`.",
    "tool-filter": "A server's `tools` reach a setting of the client that allows only those.",
    "inbound-request": "With a server's `inbound_headers`, the client runs as in the handler of an HTTP "
    "request that has them. For a library that is also a server.",
    "caller-edits": "`list_tools` takes `edit`. The kits do this for every adapter.",
    "leftovers": "`leftovers`. The kits do this for every adapter.",
    "schema-forms": "`list_tools` takes `form`: `strict` or `pass-through`.",
    "progress": "`call_tool` takes `progress` and sends `progress` events.",
    "notifications": "The server's notifications come as `notification` events.",
    "subscriptions": "`subscribe`.",
    "elicitation": "The `elicitation` handler, in form mode.",
    "elicitation-url": "The `elicitation-url` handler: elicitation in URL mode too.",
    "sampling": "The `sampling` handler.",
    "sampling-tools": "The `sampling-tools` handler: the client declares that its model can use tools.",
    "roots": "The `roots` handler.",
    "roots-changed": "`manage` with `roots-changed`.",
    "logs": "What the client's own logger writes comes as `log` events, at its most verbose level.",
    "oauth-jwt": "Extension: client credentials with `oauth.private_key` in place of a secret.",
    "oauth-enterprise": "Extension: `oauth.grant` may be `enterprise`, with `oauth.identity_provider`.",
    "oauth-workload": "Extension: `oauth.grant` may be `workload`. The event `assertion` gets the JWT.",
    "oauth-dpop": "Extension: `oauth.dpop` binds the tokens of a login to a key of the client's.",
    "tasks": "Extension: in 2026-07-28, `call_tool` follows a task to its result.",
    "tasks-2025-11-25": "Extension: the same for the experimental tasks of 2025-11-25.",
    "caller-answers-tasks": "The client hands a task's requests for input to its caller, here the adapter.",
    "caller-cancels-tasks": "The client cancels a task only when told to, which `cancel` then does.",
    "skills": "Extension: `list_skills` and `read_skill`.",
    "apps": "Extension: the client is a host of MCP Apps, and `list_tools` gives what its model would get.",
}

Basic = Literal["list-again", "parallel-operations", "unlisted-calls", "era-fallback"]
#: What a client is taken to be able to do, unless it says otherwise.
BASICS: dict[Basic, str] = {
    "list-again": "give its list of tools a second time",
    "parallel-operations": "begin an operation while another is pending",
    "unlisted-calls": "call a tool that it does not list",
    "era-fallback": "fall back from 2026-07-28 to `initialize`, since each era has a client of its own",
}

Duty = Literal["session", "login"]
#: What a library may leave to its caller, and what the suite then does. Paging has `caller-pages`.
DUTIES: dict[Duty, str] = {
    "session": "a new session: the caller closes the client and connects anew",
    "login": "a new login: the caller drops the stored credentials and connects anew",
}
