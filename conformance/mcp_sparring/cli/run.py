"""`mcp-sparring run`."""

from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import with_flags


@with_flags()
def run(
    *,
    workers: Annotated[
        int | None,
        typer.Option("-n", "--workers", min=0, max=256, help="By default, chosen by cores and cases."),
    ] = None,
    **flags: Any,
) -> None:
    """Run the suite against a client."""
    from mcp_sparring.plugin.standalone import run_suite
    from mcp_sparring.suite.configuration import project_settings

    raise typer.Exit(run_suite(project_settings(flags), workers))
