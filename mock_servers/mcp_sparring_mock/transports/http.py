"""The ASGI application of one server: Streamable HTTP or HTTP+SSE, and its OAuth endpoints."""

import asyncio
import itertools
import secrets
from collections.abc import Iterator
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.entries import Exchange, Message
from mcp_sparring_mock.host import REQUEST_LIMIT, Host
from mcp_sparring_mock.oauth.guard import Guard
from mcp_sparring_mock.play import Default, Play, nothing, play_message
from mcp_sparring_mock.protocol.admission import place
from mcp_sparring_mock.protocol.faults import INVALID_REQUEST, Fault
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import MODERN
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.transports.http_channels import (
    DocumentChannel,
    GetChannel,
    PostChannel,
    RelayedChannel,
    StreamChannel,
)
from mcp_sparring_mock.transports.outlet import EventStream, Outlet

_MESSAGES = "/messages"
#: A client that initializes in a loop must not fill the memory. The oldest are forgotten.
_MOST_SESSIONS = _MOST_STREAMS = 1_000


def _refusal(status: int, text: str) -> Fault:
    return Fault(INVALID_REQUEST, text, status=status)


class HttpServer:
    def __init__(self, host: Host, origin: str) -> None:
        self._host, self._settings = host, host.script.http
        self._old = host.transport == "sse"
        path = self._settings.path or ("/sse" if self._old else "/mcp")
        self._paths = {path, *self._settings.aliases, *([_MESSAGES] if self._old else [])}
        host.origin, host.url = origin, origin + path
        self.guard = Guard(host)
        self._streams: dict[str, EventStream] = {}
        self._stream_numbers = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, connection = Request(scope, receive), scope["state"]["connection"]
        try:
            body = await read_body(request)
        except ClientDisconnect:
            return
        path, query = scope["path"], scope["query_string"].decode("latin-1")
        exchange = Exchange(
            server=self._host.name,
            verb=request.method,
            url=self._host.origin + path + (f"?{query}" if query else ""),
            path=path,
            query=dict(request.query_params),
            headers=request.headers,
            body=body or b"",
            endpoint="mcp" if path in self._paths else self.guard.endpoint(path) or "other",
            connection=connection.number,
        )
        # Other threads read the journal, so an entry is whole before it goes in.
        session = self._named_session(exchange)
        if (exchange.verb, exchange.endpoint) == ("POST", "mcp") and body is not None:
            exchange.messages = list(self._host.parse(body, exchange))
        for message in exchange.messages:
            place(message, session, self._host.script.revisions)
            message.session = session.id if session else ""
        for entry in (exchange, *exchange.messages):
            self._host.record.add(entry)
        outlet = Outlet(self._host, exchange, send, connection)
        watching = self._host.shared.spawn(outlet.watch(receive))
        try:
            if body is None:
                await self._refuse(outlet, _refusal(413, f"The body is longer than {REQUEST_LIMIT:,} bytes"))
            else:
                await self._route(outlet, session)
        except asyncio.CancelledError:
            pass  # the mock is closing
        except Exception as error:
            self._host.shared.errors.append(error)
        watching.cancel()
        if not outlet.over.is_set():
            outlet.drop()

    async def _route(self, outlet: Outlet, session: Session | None) -> None:
        exchange = outlet.exchange
        if exchange.endpoint != "mcp":
            return await self._document(outlet, lambda: self.guard.respond(exchange))
        if challenge := self.guard.admit(exchange):
            return await self._document(outlet, _ready(challenge))
        try:
            for breach in self._breaches(exchange):
                self._host.breach(breach)
            if exchange.verb == "POST":
                return await self._post(outlet, session)
            return await self._get_or_delete(outlet, session)
        except Fault as fault:
            return await self._refuse(outlet, fault)

    async def _refuse(self, outlet: Outlet, fault: Fault) -> None:
        first = next(iter(outlet.exchange.messages), None)
        body = fault.response(first.id if first and first.kind == "request" else None)
        allow: dict[str, str | None] = (
            {"allow": "GET" if self._old else "POST"} if fault.status == 405 else {}
        )
        reply = Reply(body if first and not self._old else None, fault.status, allow)
        await self._document(outlet, _ready(reply))

    async def _document(self, outlet: Outlet, default: Default, session: Session | None = None) -> None:
        """Answer a request that is not taken as a message."""
        channel = DocumentChannel(self._host, outlet, session)
        trigger = Trigger(outlet.exchange, self._host.transport, session.revision if session else None)
        await Play(self._host, trigger, session, channel, default).by_the_rules()
        await channel.finish()

    def _breaches(self, exchange: Exchange) -> Iterator[Fault]:
        headers = exchange.headers
        own = {"127.0.0.1", "localhost", "::1", urlsplit(self._host.origin).hostname}
        if "origin" in headers and _hostname(headers["origin"]) not in own:
            yield _refusal(403, f"Origin {headers['origin']} is not allowed")
        if exchange.verb == "POST" and not headers.get("content-type", "").lower().startswith(
            "application/json"
        ):
            yield _refusal(415, "Content-Type must be application/json")
        if self._old:
            return
        accept = headers.get("accept", "").lower()
        needed = {"POST": ["application/json", "text/event-stream"], "GET": ["text/event-stream"]}
        if any(kind not in accept for kind in needed.get(exchange.verb, [])):
            yield _refusal(406, f"Accept must list {' and '.join(needed[exchange.verb])}")
        in_session = all(
            m.revision and m.revision < MODERN and m.method != "initialize" for m in exchange.messages
        )
        version = headers.get("mcp-protocol-version")
        if in_session and version and version not in self._host.script.revisions and self._host.sessions:
            yield _refusal(400, f"Unsupported MCP-Protocol-Version: {version}")

    def _named_session(self, exchange: Exchange) -> Session | None:
        sessions = self._host.sessions
        name = exchange.query.get("session") if self._old else exchange.headers.get("mcp-session-id")
        if not (self._old or self._settings.session):
            return sessions[-1] if sessions else None
        return next((session for session in reversed(sessions) if session.id == name), None)

    def _needed_session(self, exchange: Exchange, session: Session | None) -> Session:
        if session:
            return session
        if self._old or (self._settings.session and "mcp-session-id" in exchange.headers):
            raise _refusal(404, "Session not found")
        if not self._host.sessions:
            raise _refusal(400, "Bad Request: send initialize first")
        self._host.breach(_refusal(400, "Bad Request: Mcp-Session-Id is missing"))
        return self._host.sessions[-1]

    def _new_stream(self, session: Session | None) -> EventStream:
        resumable = self._settings.resumable and not self._old and (session is None or bool(session.id))
        stream = EventStream(self._host, f"s{next(self._stream_numbers)}", resumable=resumable)
        stream.session = session
        if resumable:
            self._streams[stream.name] = stream
            if len(self._streams) > _MOST_STREAMS:
                del self._streams[next(iter(self._streams))]
        return stream

    def _new_session(self, *, kept: bool) -> Session:
        stem = self._settings.session if isinstance(self._settings.session, str) else ""
        stream = self._new_stream(None) if kept else EventStream(self._host, "", resumable=False)
        session = stream.session = Session(stem + secrets.token_hex(8) if kept else "", StreamChannel(stream))
        if kept:
            self._host.sessions.append(session)
            del self._host.sessions[:-_MOST_SESSIONS]
        return session

    async def _post(self, outlet: Outlet, named: Session | None) -> None:
        host, exchange = self._host, outlet.exchange
        first = exchange.messages[0]
        if self._old and exchange.path != _MESSAGES and "session" not in exchange.query:
            raise _refusal(405, "This endpoint speaks HTTP+SSE: open it with GET")
        opens = first.method == "initialize" and not first.probe and not self._old
        stateless = first.probe or first.revision == MODERN or first.kind == "malformed"
        if opens or (stateless and not self._old):
            session = self._new_session(kept=opens)
        else:
            session = self._needed_session(exchange, named)
        channel: DocumentChannel
        if self._old:
            channel = RelayedChannel(host, outlet, session)
        elif any(message.kind == "request" for message in exchange.messages):
            channel = PostChannel(host, outlet, session, lambda: self._new_stream(session))
        else:
            channel = DocumentChannel(host, outlet, session)
        if opens and self._settings.session:
            channel.headers["mcp-session-id"] = session.id
        if first.batched and first.revision == "2025-03-26" and isinstance(channel, PostChannel):
            await channel.open(Reply())
        await self._play_all(outlet, session, channel)
        if opens and session.revision is None:
            host.end_session(session)

    async def _play_all(self, outlet: Outlet, session: Session, channel: DocumentChannel) -> None:
        messages: list[Message] = outlet.exchange.messages
        for message in messages:
            message.session = session.id
        plays = [self._host.shared.spawn(play_message(self._host, session, m, channel)) for m in messages]
        if not session.id:
            # From 2026-07-28 on, closing the response cancels the request.
            async def cancel_at_hang_up() -> None:
                await outlet.over.wait()
                if outlet.exchange.ended_by == "client":
                    for play in plays:
                        play.cancel()

            self._host.shared.spawn(cancel_at_hang_up())
        await asyncio.wait(plays)
        await channel.finish()

    async def _get_or_delete(self, outlet: Outlet, named: Session | None) -> None:
        exchange = outlet.exchange
        resumed, _, after = exchange.headers.get("last-event-id", "").rpartition("-")
        stream = self._streams.get(resumed) if after.isdecimal() else None
        has_get = self._old or self._settings.get_stream or stream is not None
        allowed = {"GET": has_get, "DELETE": not self._old and bool(self._settings.session)}
        if not allowed.get(exchange.verb) or (min(self._host.script.revisions) == MODERN and not self._old):
            raise _refusal(405, f"{exchange.verb} is not allowed here")
        if self._old:
            return await self._stream(outlet, None, None, None)
        session = self._needed_session(exchange, named)
        if exchange.verb == "GET":
            own = stream if stream and stream.session is session else None
            return await self._stream(outlet, session, own, int(after) if own else None)

        async def delete() -> Reply:
            self._host.end_session(session)
            await session.channel.interrupt()
            return Reply(status=200)

        return await self._document(outlet, delete, session)

    async def _stream(
        self, outlet: Outlet, session: Session | None, resumed: EventStream | None, after: int | None
    ) -> None:
        host = self._host

        async def carry(head: Reply) -> None:
            owner = session or self._new_session(kept=True)
            assert isinstance(owner.channel, StreamChannel)
            stream = resumed or owner.channel.stream
            await stream.attach(outlet, head, after=after)
            if self._old:
                target = host.expand(self._settings.endpoint)
                target += f"{'&' if '?' in target else '?'}session={owner.id}"
                await outlet.write(f"event: endpoint\ndata: {target}\n\n".encode())
            opened = Trigger(host.note("stream", session=owner.id), host.transport, owner.revision)
            host.shared.spawn(Play(host, opened, owner, StreamChannel(stream), nothing).by_the_rules())
            await outlet.over.wait()
            if self._old:
                host.end_session(owner)

        channel = GetChannel(host, outlet, session, carry)
        trigger = Trigger(outlet.exchange, host.transport, session.revision if session else None)
        await Play(host, trigger, session, channel, nothing).by_the_rules()
        await channel.finish()


def _ready(reply: Reply) -> Default:
    async def default() -> Reply:
        return reply

    return default


def _hostname(origin: str) -> str | None:
    try:
        return urlsplit(origin).hostname or ""
    except ValueError:
        return ""


async def read_body(request: Request) -> bytes | None:
    """None if it is over the limit."""
    if int(request.headers.get("content-length", 0)) > REQUEST_LIMIT:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > REQUEST_LIMIT:
            return None
    return bytes(body)
