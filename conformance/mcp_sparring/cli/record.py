"""`mcp-sparring record`: a script from a real server."""

from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.cli.upstream import Cors, Headers, Timeout, upstream_of
from mcp_sparring.errors import UsageError


def record(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The script to write. An existing file is never replaced.")
    ],
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="A stdio server. The client launches the recorder."),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="An HTTP server. Prints the client's URL.")
    ] = None,
    header: Headers = None,
    upstream_timeout: Timeout = None,
    cors: Cors = False,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 0,
) -> None:
    """Stand between a client and a real server, and write a script that replays it, with no credentials."""
    if bool(command) == bool(url):
        raise UsageError("Name one server: `record FILE -- COMMAND...` or `record FILE --url URL`.")
    if command and (header or port or cors):
        raise UsageError("--header, --port and --cors go with --url. A server's own options come after `--`.")
    if url and "://" not in url:
        raise UsageError("--url takes the server's whole URL, such as https://example.com/mcp.")
    from mcp_sparring.serving.record import record_command, record_url

    upstream = upstream_of(url or command or (), header, upstream_timeout)
    if url:
        record_url(file, upstream, port, cors=cors)
    else:
        raise typer.Exit(record_command(file, upstream))
