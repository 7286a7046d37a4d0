"""Streamable HTTP or HTTP+SSE with sessions of the mock's own, and its OAuth endpoints."""

import asyncio
import itertools
import secrets
from collections.abc import Iterator

from mcp_sparring_mock.actions import Play, nothing, play_message
from mcp_sparring_mock.entries import Exchange, Message
from mcp_sparring_mock.oauth.guard import Guard
from mcp_sparring_mock.protocol.errors import INVALID_REQUEST, RpcError
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply, spelled_event
from mcp_sparring_mock.revisions import is_modern
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.transports.http_channels import (
    DocumentChannel,
    GetChannel,
    PostChannel,
    RelayedChannel,
    StreamChannel,
)
from mcp_sparring_mock.transports.http_front import MOST_SESSIONS, HttpFront, ready
from mcp_sparring_mock.transports.intake import Intake
from mcp_sparring_mock.transports.response import EventStream, HttpResponse

_MESSAGES = "/messages"
#: The oldest are forgotten.
_MOST_STREAMS = 1_000


def _refusal(status: int, text: str) -> RpcError:
    return RpcError(INVALID_REQUEST, text, status=status)


class HttpServer(HttpFront):
    def __init__(
        self, state: ServerState, origin: str, guards: dict[str, Guard], intake: Intake, *, public: bool
    ) -> None:
        super().__init__(state, origin, guards, intake, public=public)
        self._old = state.transport == "sse"
        self._paths |= {_MESSAGES} if self._old else set()
        self._streams: dict[str, EventStream] = {}
        self._stream_numbers = itertools.count(1)

    async def _route(self, response: HttpResponse, session: Session | None) -> None:
        exchange = response.exchange
        if exchange.endpoint != "mcp":
            return await self._document(response, lambda: self.guard.respond(exchange))
        if challenge := self.guard.admit(exchange):
            return await self._document(response, ready(challenge))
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

    async def _refuse(self, response: HttpResponse, error: RpcError) -> None:
        first = next(iter(response.exchange.messages), None)
        reply = Reply(status=error.status)
        if first and not self._old:
            reply.body = error.response_to(first, first.revision or max(self._state.script.revisions))
        if error.status == 405:
            reply.headers["allow"] = ", ".join(self._verbs(response.exchange))
        await self._document(response, ready(reply))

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
        last, missing = self._state.sessions[-1], _refusal(400, "Bad Request: Mcp-Session-Id is missing")
        self._state.breach(missing)
        if exchange.verb == "GET" and not (last.confirmation and (last.confirmation.status or 500) < 300):
            # A client whose handshake has failed tries HTTP+SSE, and would wait on a stream for its endpoint.
            raise missing
        return last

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
            if len(self._state.sessions) > MOST_SESSIONS:
                self._state.end_session(self._state.sessions[0])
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
        if first.method == "notifications/initialized":
            session.confirmation = exchange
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
            # Noted before the endpoint goes out, so that the journal has it by the time a client reacts.
            opened = Trigger(state.log.note("stream", session=owner.id), state.transport, owner.revision)
            if self._old:
                target = state.expand(self._settings.endpoint)
                target += f"{'&' if '?' in target else '?'}session={owner.id}"
                await response.write(spelled_event("endpoint", target, head.spell))
            state.shared.spawn(Play(state, opened, owner, StreamChannel(stream), nothing).by_the_rules())
            await response.over.wait()
            if self._old:
                state.end_session(owner)

        channel = GetChannel(state, response, session, carry)
        trigger = Trigger(response.exchange, state.transport, session.revision if session else None)
        await Play(state, trigger, session, channel, nothing).by_the_rules()
        await channel.finish()
