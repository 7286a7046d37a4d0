"""`mcp-sparring install`."""

from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import with_flags
from mcp_sparring.errors import unknown


@with_flags("with_")
def install(
    clients: Annotated[list[str], typer.Argument(metavar="CLIENT...", help="NAME or NAME@VERSION.")],
    **flags: Any,
) -> None:
    """Install bundled clients ahead of time, so that `run` needs no network."""
    from mcp_sparring.environments import bundled, resolve

    for spec in clients:
        if (name := spec.partition("@")[0]) not in bundled():
            raise unknown("client", name, bundled())
    for spec in clients:
        resolve(spec, extra=flags["with_"] or (), progress=lambda line: typer.echo(line, err=True))
        typer.echo(f"{spec} is ready.")
