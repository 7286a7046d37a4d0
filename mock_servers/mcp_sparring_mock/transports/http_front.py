"""The ASGI application of one server, as far as it does not depend on who answers."""

import asyncio
import contextlib

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.actions import Default, Play
from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.oauth.guard import Guard
from mcp_sparring_mock.protocol.admission import place
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.parsing import parse
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.script.model import Cors
from mcp_sparring_mock.transports.cors import is_preflight
from mcp_sparring_mock.transports.hosts import foreign, hostname
from mcp_sparring_mock.transports.http_channels import DocumentChannel
from mcp_sparring_mock.transports.intake import Intake
from mcp_sparring_mock.transports.response import HttpResponse

#: A client that initializes in a loop must not fill the memory. The oldest are forgotten.
MOST_SESSIONS = 1_000


class HttpFront:
    """Puts each request into the journal, keeps foreign pages out, and hands the rest to `_route`."""

    def __init__(
        self, state: ServerState, origin: str, guards: dict[str, Guard], intake: Intake, *, public: bool
    ) -> None:
        """A `public` one listens beyond loopback, and so cannot know by which names it is reached."""
        self._intake, self._public = intake, public
        self._hosts = {hostname(origin), *(name.lower() for name in state.script.http.allow_hosts)}
        self._state, self._settings = state, state.script.http
        cors = self._settings.cors
        self._cors = Cors.model_construct() if cors is True else cors or None
        self._path = self._settings.path or ("/sse" if state.transport == "sse" else "/mcp")
        self._paths = {self._path, *self._settings.aliases}
        state.address.origin, state.address.url = origin, origin + self._path
        self.guard = Guard(state, guards)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with contextlib.suppress(ClientDisconnect, asyncio.CancelledError):  # or the mock is closing
            async with self._intake.body(request) as body:
                await self._take(request, body, send)

    async def _take(self, request: Request, body: bytes | RpcError, send: Send) -> None:
        scope, connection = request.scope, request.scope["state"]["connection"]
        path, query = scope["path"], scope["query_string"].decode("latin-1")
        exchange = Exchange(
            server=self._state.name,
            verb=request.method,
            url=self._state.address.origin + path + (f"?{query}" if query else ""),
            path=path,
            query=dict(request.query_params),
            headers=request.headers,
            body=body if isinstance(body, bytes) else b"",
            endpoint="preflight" if is_preflight(request.method, request.headers) else self._endpoint(path),
            connection=connection.number,
        )
        # Other threads read the journal, so an entry is whole before it goes in.
        session = self._named_session(exchange)
        if (exchange.verb, exchange.endpoint) == ("POST", "mcp") and isinstance(body, bytes):
            exchange.messages = list(parse(body, self._state.name, self._state.transport, exchange))
        for message in exchange.messages:
            place(message, session, self._state.script.revisions)
            message.session = session.id if session else ""
        for entry in (exchange, *exchange.messages):
            self._state.record.add(entry)
        problem = foreign(exchange.headers, self._hosts, any_host=self._public)
        response = HttpResponse(self._state, exchange, send, connection, None if problem else self._cors)
        watching = self._state.shared.spawn(response.watch(request.receive))
        try:
            if problem:
                await self._turn_away(response, problem)
            elif isinstance(body, RpcError):
                await self._refuse(response, body)
            elif exchange.endpoint == "preflight":
                await self._preflight(response)
            else:
                await self._route(response, session)
        except asyncio.CancelledError:
            pass  # the mock is closing
        except Exception as error:
            self._state.shared.errors.append(error)
        watching.cancel()
        if not response.over.is_set():
            response.drop()

    def _endpoint(self, path: str) -> str:
        return "mcp" if path in self._paths else self.guard.endpoint(path) or "other"

    def _named_session(self, exchange: Exchange) -> Session | None:
        raise NotImplementedError

    async def _route(self, response: HttpResponse, session: Session | None) -> None:
        raise NotImplementedError

    async def _refuse(self, response: HttpResponse, error: RpcError) -> None:
        await self._document(response, ready(Reply(status=error.status)))

    async def _turn_away(self, response: HttpResponse, problem: str) -> None:
        """No rule and no `strict: false` has a say in this."""
        self._state.log.note("breach", problem=problem)
        advice = "`http.allow_hosts` in the script, or `serve --allow-host`, allows a name"
        await response.start(403, {"content-type": "text/plain; charset=utf-8"})
        await response.write(f"{problem}. {advice}.\n".encode())
        await response.end()

    async def _preflight(self, response: HttpResponse) -> None:
        if not self._cors:
            self._state.log.note("cors", problem="A page asks, and CORS is off. `http.cors` turns it on")
        await self._document(response, ready(Reply(status=204 if self._cors else 403)))

    async def _document(
        self, response: HttpResponse, default: Default, session: Session | None = None
    ) -> None:
        """Answer a request that is not taken as a message."""
        channel = DocumentChannel(self._state, response, session)
        trigger = Trigger(response.exchange, self._state.transport, session.revision if session else None)
        await Play(self._state, trigger, session, channel, default).by_the_rules()
        await channel.finish()


def ready(reply: Reply) -> Default:
    async def default() -> Reply:
        return reply

    return default
