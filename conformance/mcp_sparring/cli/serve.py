"""`mcp-sparring serve`: one script, for a client in any language."""

from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.cli.upstream import Cors, Headers, Timeout, upstream_of
from mcp_sparring.errors import UsageError
from mcp_sparring_mock.bulk import collector_paused
from mcp_sparring_mock.revisions import TRANSPORTS


def serve(
    source: Annotated[
        str, typer.Argument(metavar="FIXTURE_OR_FILE", help="Such as pagination/three-pages, or a script.")
    ] = "",
    stdio: Annotated[bool, typer.Option("--stdio", help="Be the server that a client launches.")] = False,
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP. Prints the URL on stdout.")] = False,
    sse: Annotated[bool, typer.Option("--sse", help="The older HTTP+SSE. Prints the URL too.")] = False,
    model: Annotated[
        bool, typer.Option("--model", help="Be a model's API, from a script of turns. Prints the URL too.")
    ] = False,
    upstream: Annotated[
        str | None,
        typer.Option(metavar="URL_OR_COMMAND", help="A real server, which gets what the rules let through."),
    ] = None,
    header: Headers = None,
    upstream_timeout: Timeout = None,
    cors: Cors = False,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 0,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take requests with this Host or Origin too. May be repeated."),
    ] = None,
    revision: Annotated[
        list[str] | None, typer.Option(metavar="DATE", help="Offer only this revision. May be repeated.")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append the journal to this file, as JSON lines.")
    ] = None,
    keep_counts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Count `nth` and `after` across restarts, in this file."),
    ] = None,
    gate_delay: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long a gate holds a reply.")
    ] = 2,
    replaced: Annotated[
        str | None, typer.Option("--set", metavar="JSON", help="Fields that replace those of the script.")
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write the script, to this new file."),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print the verdict only, and no trace.")] = False,
) -> None:
    """Serve a script, trace the traffic on stderr, and tell at exit which rules the client broke.

    Exits with 1 if it broke one, and with 2 if part of the script was not played or the traffic not judged.
    """
    if not source and replaced is None:
        raise UsageError(
            "Name a fixture or a script, as in: mcp-sparring serve pagination/three-pages --http"
        )
    if write:
        from mcp_sparring.serving.source import script_of, write_script

        return write_script(script_of(source, replaced, revision or []), write)
    if model:
        of_a_server = (stdio, http, sse, allow_host, revision, keep_counts, replaced, upstream, header, cors)
        if any(of_a_server) or upstream_timeout or host != "127.0.0.1":
            raise UsageError("--model goes only with --port, --journal and --quiet.")
        from mcp_sparring.serving.model import serve_model

        raise typer.Exit(serve_model(Path(source), port, journal, quiet=quiet))
    chosen = [name for name, given in zip(TRANSPORTS, (stdio, http, sse), strict=True) if given]
    if len(chosen) != 1:
        raise UsageError(
            f"Choose one of --stdio, --http and --sse, as in: mcp-sparring serve {source} --http"
        )
    if stdio and (port or allow_host or cors or host != "127.0.0.1"):
        raise UsageError("--port, --host, --allow-host and --cors go with --http or --sse, not with --stdio.")
    if upstream is None and (header or upstream_timeout):
        raise UsageError("--header and --upstream-timeout go with --upstream.")
    if upstream is not None and revision:
        raise UsageError("--revision does not go with --upstream: the real server chooses the revision.")
    with collector_paused():
        from mcp_sparring.serving import serve as serving

    wanted = serving.Serving(
        source, chosen[0], revision or [], host, port, allow_host or [], journal, gate_delay, quiet
    )
    wanted.counts, wanted.replaced, wanted.cors = keep_counts, replaced, cors
    if upstream is not None:
        wanted.upstream = upstream_of(upstream, header, upstream_timeout, host)
    raise typer.Exit(serving.serve(wanted))
