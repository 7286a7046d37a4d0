"""The flags with which `serve` and `record` reach a real server."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_sparring.errors import UsageError

if TYPE_CHECKING:
    from mcp_sparring_mock.upstream.target import Upstream

Headers = Annotated[
    list[str] | None,
    typer.Option(metavar="'NAME: VALUE'", help="Add this to every HTTP request to the real server."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        min=0.001,
        metavar="SECONDS",
        help="How long the real server may say nothing to a request. Default: 300.",
    ),
]
Cors = Annotated[bool, typer.Option("--cors", help="Let pages on loopback reach the real server.")]


def upstream_of(
    given: str | Sequence[str], headers: Sequence[str] | None, timeout: float | None, host: str = "127.0.0.1"
) -> "Upstream":
    from mcp_sparring_mock import ScriptError
    from mcp_sparring_mock.transports.hosts import is_loopback
    from mcp_sparring_mock.upstream.target import DEFAULT_TIMEOUT, Upstream

    added = dict(map(_header, headers or ()))
    try:
        upstream = Upstream.named(
            given, headers=added, timeout=timeout or DEFAULT_TIMEOUT, login=is_loopback(host)
        )
    except ScriptError as error:
        raise UsageError(str(error)) from None
    if upstream.url and upstream.credentials and not is_loopback(host):
        raise UsageError(
            f"With --host {host}, anyone who reaches this machine could use the credentials in --header or "
            "the URL. Leave --host out, or let the client send its own."
        )
    return upstream


def _header(written: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([\w-]+): *([ -~]*?) *", written, re.ASCII)):
        raise UsageError("--header takes a name and a value in ASCII, such as 'Authorization: Bearer abc'.")
    return found[1], found[2]
