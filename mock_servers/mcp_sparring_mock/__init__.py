"""Scriptable mock servers for Model Context Protocol clients.

Names load on first use, so that `mcp_sparring_mock.revisions` costs nothing to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_sparring_mock.entries import Entry, Event, Exchange, Message
    from mcp_sparring_mock.gates import Gate
    from mcp_sparring_mock.journal import Journal
    from mcp_sparring_mock.mock import Mock
    from mcp_sparring_mock.script import Rule, Script, ScriptError, Tool, dump_script, load_script
    from mcp_sparring_mock.server import MockServer

__all__ = [
    "Entry",
    "Event",
    "Exchange",
    "Gate",
    "Journal",
    "Message",
    "Mock",
    "MockServer",
    "Rule",
    "Script",
    "ScriptError",
    "Tool",
    "dump_script",
    "load_script",
]

_HOMES = {
    **dict.fromkeys(["Entry", "Event", "Exchange", "Message"], "entries"),
    **dict.fromkeys(["Rule", "Script", "ScriptError", "Tool", "dump_script", "load_script"], "script"),
    "Gate": "gates",
    "Journal": "journal",
    "Mock": "mock",
    "MockServer": "server",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
