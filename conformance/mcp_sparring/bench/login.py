"""A person who logs in through the client under test, and what the journal says of their logins."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client, Json
from mcp_sparring.findings import ClientError, Failed, attempt, expect, refused
from mcp_sparring_mock import Event, Exchange, Journal, MockServer
from mcp_sparring_mock.oauth.browser import log_in

#: Every other check with a login rests on this one.
LOGS_IN = "oauth/logs-in"


class User:
    """The keywords are those of `wire.OAuth`. The user's browser completes every login."""

    def __init__(self, bench: Bench, *, timeouts: Mapping[str, float] | None = None, **oauth: Any) -> None:
        redirect_uri = f"http://127.0.0.1:{bench.free_port()}/callback"
        self._bench, self._timeouts = bench, timeouts
        self.oauth: Json = {"redirect_uri": redirect_uri, **oauth}
        #: Whether anybody looks at a URL that the client hands to its caller.
        self.present = True

    def open(self, server: MockServer, **fields: Any) -> Client:
        """A new client, which begins to connect. `fields` are those of `wire.Server`."""
        config = self._bench.config(server, **{"oauth": self.oauth, **fields})
        return self._bench.open(config, handlers={"authorize": self._browse}, timeouts=self._timeouts)

    async def use(self, server: MockServer, **fields: Any) -> Client:
        """A new client that has called the tool `greet`."""
        client = self.open(server, **fields)
        await call(client)
        return client

    async def run(self, server: MockServer, **fields: Any) -> None:
        """`use` a server, and close the client."""
        await attempt((await self.use(server, **fields)).close())

    async def try_run(self, server: MockServer, **fields: Any) -> ClientError | Failed | None:
        """`run`, where the client may refuse. Returns its error."""
        client = self.open(server, **fields)
        error = await try_call(client)
        with contextlib.suppress(ClientError):
            await client.close()
        return error

    async def _browse(self, params: Json) -> Json:
        if not self.present:
            await asyncio.Event().wait()
        return {"redirect": await asyncio.to_thread(log_in, params["url"], str(self._bench.ca_file))}


async def call(client: Client, tool: str = "greet") -> None:
    """Call a tool that should work."""
    result = await client.call(tool, {})
    expect(not refused(result), f"The client's call of `{tool}` failed: {result.text}")


async def try_call(client: Client, tool: str = "greet") -> ClientError | Failed | None:
    """The error, also of a framework that shows a failed login only by an empty list."""
    try:
        await call(client, tool)
    except (ClientError, Failed) as error:
        return error
    return None


def steps(journal: Journal, step: str) -> list[Event]:
    return [event for event in journal.events("oauth") if event.detail["step"] == step]


def logins(journal: Journal) -> list[Exchange]:
    """The authorization requests. Some clients look at the URL before they open it, which counts once."""
    first: dict[str, Exchange] = {}
    for exchange in journal.exchanges(endpoint="authorize"):
        first.setdefault(exchange.url, exchange)
    return list(first.values())


def token_requests(journal: Journal, grant: str | None = None) -> list[Exchange]:
    return [x for x in journal.exchanges(endpoint="token") if grant in (None, x.form.get("grant_type"))]


def handed_out(journal: Journal, *kinds: str) -> list[str]:
    """The values of `access_token`, `refresh_token`, `client_id` or `secret` that a server has handed out."""
    details = [event.detail for event in journal.events("oauth")]
    return list(dict.fromkeys(detail[kind] for detail in details for kind in kinds if detail.get(kind)))
