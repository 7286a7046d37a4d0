"""Scripts: what a mock server offers, and its rules."""

from mcp_sparring_mock.script.actions import LEAVES_REPLY_INTACT, MAY_BREAK_PROTOCOL, Action
from mcp_sparring_mock.script.loading import ScriptSource, as_script, fixture_names, load_script, parse_script
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.offers import Prompt, Resource, ResourceTemplate, Tool
from mcp_sparring_mock.script.problems import ScriptError
from mcp_sparring_mock.script.rules import Rule, When
from mcp_sparring_mock.script.saving import dump_script

__all__ = [
    "LEAVES_REPLY_INTACT",
    "MAY_BREAK_PROTOCOL",
    "Action",
    "Prompt",
    "Resource",
    "ResourceTemplate",
    "Rule",
    "Script",
    "ScriptError",
    "ScriptSource",
    "Tool",
    "When",
    "as_script",
    "dump_script",
    "fixture_names",
    "load_script",
    "parse_script",
]
