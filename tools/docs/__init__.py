"""The files in docs that are made from the code."""

import json
from collections.abc import Callable
from pathlib import Path

from mcp_sparring.clients.agent.file import AgentFile
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring_mock.control.openapi import openapi
from mcp_sparring_mock.model.script import ModelScript
from mcp_sparring_mock.script.schema import schema_of, script_schema
from tools.docs.catalogues import checks_page, features_page, fixtures_page, policies_page
from tools.docs.coverage import coverage_page
from tools.docs.protocol_schema import protocol_schema

DOCS = Path(__file__).parents[2] / "docs"


def _json(schema: object) -> str:
    return json.dumps(schema, indent=1) + "\n"


#: A path under docs, and what makes its text.
GENERATED: dict[str, Callable[[], str]] = {
    "checks.md": lambda: checks_page(load_catalogue()),
    "fixtures.md": fixtures_page,
    "policies.md": lambda: policies_page(load_catalogue()),
    "coverage.md": lambda: coverage_page(load_catalogue()),
    "adapter-features.md": lambda: features_page(load_catalogue()),
    "schemas/adapter-protocol.schema.json": lambda: _json(protocol_schema()),
    "schemas/agent.schema.json": lambda: _json(schema_of(AgentFile, "An agent file of mcp-sparring")),
    "schemas/control.openapi.json": lambda: _json(openapi()),
    "schemas/model.schema.json": lambda: _json(schema_of(ModelScript, "A model's script of mcp-sparring")),
    "schemas/script.schema.json": lambda: _json(script_schema()),
}
