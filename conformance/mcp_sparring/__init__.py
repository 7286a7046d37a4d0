"""A conformance suite for Model Context Protocol clients.

Names load on first use: pytest imports this package in every run, and the kit imports it in
environments that hold nothing but a client.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_sparring.bench import Bench
    from mcp_sparring.catalogue.checks import check, traffic_rule
    from mcp_sparring.catalogue.policies import Policy, Trait
    from mcp_sparring.findings import expect, expect_equal, require

__all__ = ["Bench", "Policy", "Trait", "check", "expect", "expect_equal", "require", "traffic_rule"]

_HOMES = {
    "Bench": "bench",
    "Policy": "catalogue.policies",
    "Trait": "catalogue.policies",
    "check": "catalogue.checks",
    "expect": "findings",
    "expect_equal": "findings",
    "require": "findings",
    "traffic_rule": "catalogue.checks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
