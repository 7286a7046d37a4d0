"""The limits of a script as a whole. They are checked before anything is made from it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from mcp_sparring_mock.script.base import Part
from mcp_sparring_mock.script.offers import MOST_GENERATED

LIMITS = {"servers": 100, "rules": 100_000, "tools, prompts, resources and templates": MOST_GENERATED}
_SERVERS, _RULES, _OFFERS = LIMITS
_LISTS = ("tools", "prompts", "resources", "resourceTemplates", "resource_templates")


def excess(written: Any) -> str | None:
    """What there is too much of in a script or a rule, as it was written."""
    counts, pending = Counter({_SERVERS: 1}), [written]
    while pending:
        part = pending.pop()
        fields = vars(part) if isinstance(part, Part) else part if isinstance(part, Mapping) else {}
        servers = fields["servers"] if isinstance(fields.get("servers"), Mapping) else {}
        rules = _items(fields.get("rules"))
        counts[_SERVERS] += len(servers)
        counts[_RULES] += len(rules)
        for given in map(fields.get, _LISTS):
            counts[_OFFERS] += max(0, given) if isinstance(given, int) else len(_items(given))
        for what, most in LIMITS.items():
            if counts[what] > most:
                return f"a script may have {most:,} {what} in all, and this has {counts[what]:,} or more"
        pending += [*servers.values(), *rules, *_items(fields.get("do")), *_items(fields.get("change"))]
    return None


def _items(given: Any) -> list[Any] | tuple[Any, ...]:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]
