"""The revisions and transports of the protocol, and the methods that each side may send."""

from typing import Literal, get_args

Revision = Literal["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
#: `http` is Streamable HTTP; `sse` is the HTTP+SSE transport of 2024-11-05.
Transport = Literal["stdio", "http", "sse"]

#: Oldest first. Revisions are dates, so they compare as strings.
REVISIONS: tuple[Revision, ...] = get_args(Revision)
TRANSPORTS: tuple[Transport, ...] = get_args(Transport)
#: The last revision that opens with `initialize`.
LEGACY: Revision = "2025-11-25"
#: The first revision in which every request stands alone.
MODERN: Revision = "2026-07-28"
BEFORE_MODERN = tuple(revision for revision in REVISIONS if revision < MODERN)


def is_modern(revision: object) -> bool:
    """Whether it is a known revision in which every request stands alone."""
    return revision in REVISIONS and revision not in BEFORE_MODERN


META = "io.modelcontextprotocol/"
#: The ids of extensions.
TASKS, SKILLS, APPS = (META + name for name in ("tasks", "skills", "ui"))

#: Each paged method, and the key of its result that holds the items.
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_EVERY_ERA = {*LISTS, "tools/call", "prompts/get", "resources/read", "completion/complete"}
LEGACY_REQUESTS = _EVERY_ERA | {
    "initialize",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
}
MODERN_REQUESTS = _EVERY_ERA | {"server/discover", "subscriptions/listen"}
TASK_REQUESTS = {"tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"}
SKILL_REQUESTS = {"skills/list", "skills/get"}
CLIENT_NOTIFICATIONS = {
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/roots/list_changed",
    "notifications/tasks/status",
}
CLIENT_METHODS = LEGACY_REQUESTS | MODERN_REQUESTS | TASK_REQUESTS | SKILL_REQUESTS | CLIENT_NOTIFICATIONS
