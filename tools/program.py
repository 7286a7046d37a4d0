"""The command line of a tool."""

import sys
from collections.abc import Callable

import typer

from mcp_sparring.errors import UsageError


def run_program(main: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    try:
        app()
    except UsageError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
