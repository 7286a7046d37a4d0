"""The files in docs that are made from the code."""

import json
from collections.abc import Callable
from pathlib import Path

from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring_mock.script.schema import script_schema
from tools.docs.catalogues import checks_page, features_page, fixtures_page, policies_page
from tools.docs.coverage import coverage_page
from tools.docs.protocol_schema import protocol_schema

DOCS = Path(__file__).parents[2] / "docs"

#: A path under docs, and what makes its text.
GENERATED: dict[str, Callable[[], str]] = {
    "checks.md": lambda: checks_page(load_catalogue()),
    "fixtures.md": fixtures_page,
    "policies.md": lambda: policies_page(load_catalogue()),
    "coverage.md": lambda: coverage_page(load_catalogue()),
    "adapter-features.md": lambda: features_page(load_catalogue()),
    "schemas/adapter-protocol.schema.json": lambda: json.dumps(protocol_schema(), indent=1) + "\n",
    "schemas/script.schema.json": lambda: json.dumps(script_schema(), indent=1) + "\n",
}
