"""The command line. Each command imports what it needs when it runs, so that all start fast."""

import os
import sys
from typing import Annotated

import typer

from mcp_sparring.cli import adapter, control, explain, explore, install, listing, record, report, run, serve
from mcp_sparring.errors import UsageError

app = typer.Typer(
    help="A conformance suite for MCP clients, and the mock servers behind it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=run.RunCommand)(run.run)
app.command()(explain.explain)
app.command("list")(listing.listing)
app.command()(install.install)
app.command()(serve.serve)
app.command()(record.record)
app.command()(control.control)
app.command()(explore.explore)
app.command()(report.report)
app.add_typer(adapter.app, name="adapter")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("mcp-sparring", version("mcp-sparring"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except UsageError as error:
        from mcp_sparring.report.text import printable
        from mcp_sparring_mock.redaction import Secrets

        secrets = Secrets(os.environ)
        secrets.learn_command(sys.argv[1:])
        print(f"mcp-sparring: {printable(secrets.log(str(error)))}", file=sys.stderr)
        sys.exit(2)
