"""`mcp-sparring explore`."""

import sys
from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import CLIENT, with_flags


@with_flags(*CLIENT, "option", "profile", "policy", "patience", "revision")
def explore(
    *,
    transport: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only this transport: stdio, http or sse.")
    ] = None,
    examples: Annotated[int, typer.Option(min=1, metavar="N", help="How many servers to try.")] = 200,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Repeat an earlier search.")] = None,
    shrink_seconds: Annotated[
        int, typer.Option(min=0, metavar="N", help="How long one failure may take to shrink.")
    ] = 30,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="After a finding, look for other kinds.")
    ] = False,
    save: Annotated[str, typer.Option(metavar="DIR", help="Where findings are saved.")] = "mcp-findings",
    replay: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Run a saved finding, or a folder of them.")
    ] = None,
    **flags: Any,
) -> None:
    """Try a client on generated legal servers, and shrink what fails."""
    from mcp_sparring.explore import session
    from mcp_sparring.report.text import printable
    from mcp_sparring.suite.configuration import project_settings

    def say(text: str) -> None:
        print(printable(text), flush=True)

    def progress(text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    settings = project_settings(flags)
    if replay:
        raise typer.Exit(session.replay(settings, replay, say, progress))
    effort = session.Effort(examples, seed, shrink_seconds, keep_going, transport or (), save)
    raise typer.Exit(session.explore(settings, effort, say, progress))
