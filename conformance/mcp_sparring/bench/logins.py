"""A person who logs in through the client under test, and what the journal says of their logins."""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from typing import Any, get_args

from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.login_style import (
    DOCUMENT_PATH,
    DOCUMENT_SITE,
    GIVEN_ID,
    GIVEN_SECRET,
    Identity,
    LoginStyle,
    has_login,
)
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Declaration, Json
from mcp_sparring_mock import Event, Exchange, Journal, MockServer
from mcp_sparring_mock.oauth.browser import REFUSAL, log_in

#: The endpoints of a login that come after discovery.
LOGIN_ENDPOINTS = {"register", "authorize", "token"}
_OUTPUT_READ = 100_000


class User:
    """The keywords are those of `messages.OAuth`. The user's browser completes every login."""

    def __init__(self, bench: Bench, *, timeouts: Mapping[str, float] | None = None, **oauth: Any) -> None:
        redirect_uri = f"http://127.0.0.1:{bench.free_port()}/callback"
        self._bench, self._timeouts = bench, timeouts
        self.oauth: Json = {"redirect_uri": redirect_uri, **oauth}
        #: Whether anybody looks at a URL that the client hands to its caller.
        self.present = True
        #: The URLs that the client has handed to its caller.
        self.shown: list[str] = []
        self.handlers: dict[str, Any] = {"authorize": self._browse}

    def open(self, server: MockServer, **fields: Any) -> Client:
        """A new client, which begins to connect. `fields` are those of `messages.Server`."""
        config = self._bench.config(server, **{"oauth": self._identity(server) | self.oauth, **fields})
        return self._bench.open(config, handlers=self.handlers, timeouts=self._timeouts)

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

    def refused_by_the_browser(self) -> list[str]:
        """The URLs that the client has itself given to the suite's browser, which opens only the mock's."""
        return re.findall(rf"{REFUSAL} (\S+)", self._bench.scene.subject.output(_OUTPUT_READ))

    async def _browse(self, params: Json) -> Json:
        self.shown.append(params["url"])
        if not self.present:
            await asyncio.Event().wait()
        with self._bench.scene.watch.errand():
            return {"redirect": await asyncio.to_thread(log_in, params["url"], str(self._bench.ca_file))}

    def _identity(self, server: MockServer) -> Json:
        """What the user of a client that never registers has to give it, unless the check gives that."""
        identity = self._bench.scene.conditions.login.identity
        if not has_login(server.script) or self.oauth.keys() & {"client_id", "client_metadata_url"}:
            return {}
        if identity == "document":
            return {"client_metadata_url": server.servers[DOCUMENT_SITE].origin + DOCUMENT_PATH}
        given = {"client_id": GIVEN_ID, "client_secret": GIVEN_SECRET, "issuer": server.oauth.issuer}
        return given if identity == "given" else {}


async def call(client: Client, tool: str = "greet") -> None:
    """Call a tool that should work."""
    result = await client.call(tool, {})
    expect(
        not refused(result),
        f"The client's call of `{tool}` failed: {result.text}",
        expected="the tool's result",
        actual=result,
    )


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


def login_styles(declared: Declaration) -> list[LoginStyle]:
    """The styles that a client with these features may insist on, the most usual first."""
    ways = {"registers": "oauth", "given": "oauth-preregistered", "document": "oauth-metadata-document"}
    identities = [way for way in get_args(Identity) if ways[way] in declared.features] or ["registers"]
    return [LoginStyle(identity, tls) for identity in identities for tls in (False, True)]


async def begin_a_login(bench: Bench) -> None:
    """Shows in the journal whether the client takes to the case's style of login."""
    server = bench.serve("oauth/plain")
    server.oauth.add_client("app", client_secret="app-secret")
    machine = {
        "grant": "client_credentials",
        "client_id": "app",
        "client_secret": "app-secret",
        "issuer": server.oauth.issuer,
    }
    calling = bench.start(try_call(User(bench, **({} if bench.has("oauth") else machine)).open(server)))  # type: ignore[arg-type]
    await bench.until(
        lambda: calling.done() or any(x.endpoint in LOGIN_ENDPOINTS for x in server.journal.exchanges())
    )
