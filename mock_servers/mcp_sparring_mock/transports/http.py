"""The ASGI application of one server: Streamable HTTP or HTTP+SSE, and its OAuth endpoints."""

import asyncio
import contextlib
import itertools
import secrets
from collections.abc import Iterator

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.actions import Default, Play, nothing, play_message
from mcp_sparring_mock.entries import Exchange, Message
from mcp_sparring_mock.oauth.guard import Guard
from mcp_sparring_mock.protocol.admission import place
from mcp_sparring_mock.protocol.errors import INVALID_REQUEST, RpcError
from mcp_sparring_mock.protocol.parsing import parse
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import is_modern
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.transports.hosts import foreign, hostname
from mcp_sparring_mock.transports.http_channels import (
    DocumentChannel,
    GetChannel,
    PostChannel,
    RelayedChannel,
    StreamChannel,
)
from mcp_sparring_mock.transports.intake import Intake
from mcp_sparring_mock.transports.response import EventStream, HttpResponse

_MESSAGES = "/messages"
#: A client that initializes in a loop must not fill the memory. The oldest are forgotten.
_MOST_SESSIONS = _MOST_STREAMS = 1_000


def _refusal(status: int, text: str) -> RpcError:
    return RpcError(INVALID_REQUEST, text, status=status)


class HttpServer:
    def __init__(
        self, state: ServerState, origin: str, guards: dict[str, Guard], intake: Intake, *, public: bool
    ) -> None:
        """A `public` one listens beyond loopback, and so cannot know by which names it is reached."""
        self._intake, self._public = intake, public
        self._hosts = {hostname(origin), *(name.lower() for name in state.script.http.allow_hosts)}
        self._state, self._settings = state, state.script.http
        self._old = state.transport == "sse"
        path = self._settings.path or ("/sse" if self._old else "/mcp")
        self._paths = {path, *self._settings.aliases, *([_MESSAGES] if self._old else [])}
        state.address.origin, state.address.url = origin, origin + path
        self.guard = Guard(state, guards)
        self._streams: dict[str, EventStream] = {}
        self._stream_numbers = itertools.count(1)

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
            endpoint="mcp" if path in self._paths else self.guard.endpoint(path) or "other",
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
        response = HttpResponse(self._state, exchange, send, connection)
        watching = self._state.shared.spawn(response.watch(request.receive))
        try:
            if problem := foreign(exchange.headers, self._hosts, any_host=self._public):
                await self._turn_away(response, problem)
            elif isinstance(body, RpcError):
                await self._refuse(response, body)
            else:
                await self._route(response, session)
        except asyncio.CancelledError:
            pass  # the mock is closing
        except Exception as error:
            self._state.shared.errors.append(error)
        watching.cancel()
        if not response.over.is_set():
            response.drop()

    async def _route(self, response: HttpResponse, session: Session | None) -> None:
        exchange = response.exchange
        if exchange.endpoint != "mcp":
            return await self._document(response, lambda: self.guard.respond(exchange))
        if challenge := self.guard.admit(exchange):
            return await self._document(response, _ready(challenge))
        try:
            for breach in self._breaches(exchange):
                self._state.breach(breach)
            if exchange.verb not in self._verbs(exchange):
                raise _refusal(405, f"{exchange.verb} is not allowed here")
            if exchange.verb == "POST":
                return await self._post(response, session)
            return await self._get_or_delete(response, session)
        except RpcError as error:
            return await self._refuse(response, error)

    async def _turn_away(self, response: HttpResponse, problem: str) -> None:
        """No rule and no `strict: false` has a say in this."""
        self._state.log.note("breach", problem=problem)
        advice = "`http.allow_hosts` in the script, or `serve --allow-host`, allows a name"
        await response.start(403, {"content-type": "text/plain; charset=utf-8"})
        await response.write(f"{problem}. {advice}.\n".encode())
        await response.end()

    async def _refuse(self, response: HttpResponse, error: RpcError) -> None:
        first = next(iter(response.exchange.messages), None)
        reply = Reply(status=error.status)
        if first and not self._old:
            reply.body = error.response_to(first, first.revision or max(self._state.script.revisions))
        if error.status == 405:
            reply.headers["allow"] = ", ".join(self._verbs(response.exchange))
        await self._document(response, _ready(reply))

    def _verbs(self, exchange: Exchange) -> list[str]:
        """What the MCP endpoint takes at this URL."""
        if self._old:
            return ["GET", "POST"] if exchange.path == _MESSAGES or "session" in exchange.query else ["GET"]
        if is_modern(min(self._state.script.revisions)):
            return ["POST"]
        gets = self._settings.get_stream or self._resumed(exchange) is not None
        return [*(["GET"] if gets else []), "POST", *(["DELETE"] if self._settings.session else [])]

    def _resumed(self, exchange: Exchange) -> tuple[EventStream, int] | None:
        """The stream that `Last-Event-ID` names, and the number of that event."""
        name, _, after = exchange.headers.get("last-event-id", "").rpartition("-")
        return (self._streams[name], int(after)) if name in self._streams and after.isdecimal() else None

    async def _document(
        self, response: HttpResponse, default: Default, session: Session | None = None
    ) -> None:
        """Answer a request that is not taken as a message."""
        channel = DocumentChannel(self._state, response, session)
        trigger = Trigger(response.exchange, self._state.transport, session.revision if session else None)
        await Play(self._state, trigger, session, channel, default).by_the_rules()
        await channel.finish()

    def _breaches(self, exchange: Exchange) -> Iterator[RpcError]:
        headers = exchange.headers
        if exchange.verb == "POST" and exchange.media_type != "application/json":
            yield _refusal(415, "Content-Type must be application/json")
        if self._old:
            return
        accept = ", ".join(headers.getlist("accept")).lower()
        needed = {"POST": ["application/json", "text/event-stream"], "GET": ["text/event-stream"]}
        if any(kind not in accept for kind in needed.get(exchange.verb, [])):
            yield _refusal(406, f"Accept must list {' and '.join(needed[exchange.verb])}")
        in_session = all(
            m.revision and not is_modern(m.revision) and m.method != "initialize" for m in exchange.messages
        )
        version = headers.get("mcp-protocol-version")
        if in_session and version and version not in self._state.script.revisions and self._state.sessions:
            yield _refusal(400, f"Unsupported MCP-Protocol-Version: {version}")

    def _named_session(self, exchange: Exchange) -> Session | None:
        sessions = self._state.sessions
        name = exchange.query.get("session") if self._old else exchange.headers.get("mcp-session-id")
        if not (self._old or self._settings.session):
            return sessions[-1] if sessions else None
        return next((session for session in reversed(sessions) if session.id == name), None)

    def _needed_session(self, exchange: Exchange, session: Session | None) -> Session:
        if session:
            return session
        if self._old or (self._settings.session and "mcp-session-id" in exchange.headers):
            raise _refusal(404, "Session not found")
        if not self._state.sessions:
            raise _refusal(400, "Bad Request: send initialize first")
        self._state.breach(_refusal(400, "Bad Request: Mcp-Session-Id is missing"))
        return self._state.sessions[-1]

    def _new_stream(self, session: Session | None) -> EventStream:
        resumable = self._settings.resumable and not self._old and (session is None or bool(session.id))
        stream = EventStream(self._state, f"s{next(self._stream_numbers)}", resumable=resumable)
        stream.session = session
        if resumable:
            self._streams[stream.name] = stream
            if len(self._streams) > _MOST_STREAMS:
                del self._streams[next(iter(self._streams))]
        return stream

    def _new_session(self, *, kept: bool) -> Session:
        stem = self._settings.session if isinstance(self._settings.session, str) else ""
        stream = self._new_stream(None) if kept else EventStream(self._state, "", resumable=False)
        session = stream.session = Session(stem + secrets.token_hex(8) if kept else "", StreamChannel(stream))
        if kept:
            self._state.sessions.append(session)
            del self._state.sessions[:-_MOST_SESSIONS]
        return session

    async def _post(self, response: HttpResponse, named: Session | None) -> None:
        state, exchange = self._state, response.exchange
        first = exchange.messages[0]
        opens = first.method == "initialize" and not first.probe and not self._old
        stateless = first.probe or is_modern(first.revision) or first.kind == "malformed"
        if opens or (stateless and not self._old):
            session = self._new_session(kept=opens)
        else:
            session = self._needed_session(exchange, named)
        channel: DocumentChannel
        if self._old:
            channel = RelayedChannel(state, response, session)
        elif any(message.kind == "request" for message in exchange.messages):
            channel = PostChannel(state, response, session, lambda: self._new_stream(session))
        else:
            channel = DocumentChannel(state, response, session)
        if opens and self._settings.session:
            channel.headers["mcp-session-id"] = session.id
        if first.batched and first.revision == "2025-03-26" and isinstance(channel, PostChannel):
            await channel.open(Reply())
        await self._play_all(response, session, channel)
        if opens and session.revision is None:
            state.end_session(session)

    async def _play_all(self, response: HttpResponse, session: Session, channel: DocumentChannel) -> None:
        messages: list[Message] = response.exchange.messages
        for message in messages:
            message.session = session.id
        plays = [self._state.shared.spawn(play_message(self._state, session, m, channel)) for m in messages]
        if not session.id:
            # From 2026-07-28 on, closing the response cancels the request.
            async def cancel_at_hang_up() -> None:
                await response.over.wait()
                if response.exchange.ended_by == "client":
                    for play in plays:
                        play.cancel()

            self._state.shared.spawn(cancel_at_hang_up())
        await asyncio.wait(plays)
        await channel.finish()

    async def _get_or_delete(self, response: HttpResponse, named: Session | None) -> None:
        exchange = response.exchange
        if self._old:
            return await self._stream(response, None, None, None)
        session = self._needed_session(exchange, named)
        if exchange.verb == "GET":
            resumed = self._resumed(exchange)
            stream, after = resumed if resumed and resumed[0].session is session else (None, None)
            return await self._stream(response, session, stream, after)

        async def delete() -> Reply:
            self._state.end_session(session)
            await session.channel.interrupt()
            return Reply(status=200)

        return await self._document(response, delete, session)

    async def _stream(
        self, response: HttpResponse, session: Session | None, resumed: EventStream | None, after: int | None
    ) -> None:
        state = self._state

        async def carry(head: Reply) -> None:
            owner = session or self._new_session(kept=True)
            assert isinstance(owner.channel, StreamChannel)
            stream = resumed or owner.channel.stream
            await stream.attach(response, head, after=after)
            if self._old:
                target = state.expand(self._settings.endpoint)
                target += f"{'&' if '?' in target else '?'}session={owner.id}"
                await response.write(f"event: endpoint\ndata: {target}\n\n".encode())
            opened = Trigger(state.log.note("stream", session=owner.id), state.transport, owner.revision)
            state.shared.spawn(Play(state, opened, owner, StreamChannel(stream), nothing).by_the_rules())
            await response.over.wait()
            if self._old:
                state.end_session(owner)

        channel = GetChannel(state, response, session, carry)
        trigger = Trigger(response.exchange, state.transport, session.revision if session else None)
        await Play(state, trigger, session, channel, nothing).by_the_rules()
        await channel.finish()


def _ready(reply: Reply) -> Default:
    async def default() -> Reply:
        return reply

    return default
