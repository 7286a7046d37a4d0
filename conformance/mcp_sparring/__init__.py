"""A conformance suite for Model Context Protocol clients.

Names load on first use: pytest imports this package in every run, and the kit imports it in
environments that hold nothing but a client.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_sparring.bench import Bench
    from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require
    from mcp_sparring.bench.traffic import Traffic
    from mcp_sparring.catalogue.checks import check, traffic_rule
    from mcp_sparring.catalogue.policies import Policy, Trait
    from mcp_sparring.catalogue.problems import Problem
    from mcp_sparring.clients.errors import ClientError

__all__ = [
    "Bench",
    "ClientError",
    "Policy",
    "Problem",
    "Traffic",
    "Trait",
    "attempt",
    "check",
    "expect",
    "expect_equal",
    "refused",
    "require",
    "traffic_rule",
]

_HOMES = {
    **dict.fromkeys(["attempt", "expect", "expect_equal", "refused", "require"], "bench.assertions"),
    **dict.fromkeys(["Policy", "Trait"], "catalogue.policies"),
    **dict.fromkeys(["check", "traffic_rule"], "catalogue.checks"),
    "Bench": "bench",
    "ClientError": "clients.errors",
    "Problem": "catalogue.problems",
    "Traffic": "bench.traffic",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
