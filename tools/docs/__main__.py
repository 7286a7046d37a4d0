"""Rewrites the generated files in docs."""

from mcp_sparring.report.files import write_file
from tools.docs import DOCS, GENERATED

for name, make in GENERATED.items():
    write_file(DOCS / name, make())
    print(f"docs/{name}")
