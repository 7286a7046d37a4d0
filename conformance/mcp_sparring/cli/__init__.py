"""The command line. Each command imports what it needs when it runs, so that all start fast."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from mcp_sparring.errors import UsageError

app = typer.Typer(
    help="A conformance suite for MCP clients, and the mock servers behind it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for name in ("run", "listing", "serve", "record", "explore", "report", "adapter"):
    if find_spec(f"{__name__}.{name}"):
        module = import_module(f"{__name__}.{name}")
        if name == "adapter":
            app.add_typer(module.app, name=name)
        else:
            app.command(name.replace("listing", "list"))(getattr(module, name))


def main() -> None:
    try:
        app()
    except UsageError as error:
        from mcp_sparring.report.text import printable

        print(f"mcp-sparring: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
