"""Scripts: what a mock server offers, and its rules."""

from mcp_sparring_mock.script.loading import ScriptError, ScriptSource, as_script, fixture_names, load_script
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.offers import Prompt, Resource, ResourceTemplate, Tool
from mcp_sparring_mock.script.rules import Action, Rule, When

__all__ = [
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
    "fixture_names",
    "load_script",
]
