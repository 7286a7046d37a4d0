"""A real stdio server as the backend. Each launch or session has a process of its own."""

import asyncio
import json
import signal
from typing import Any

from mcp_sparring_mock.backend import Answering, Backend
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.protocol.answers import Answer
from mcp_sparring_mock.protocol.errors import METHOD_NOT_FOUND
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.upstream.forward import (
    MODERN_REFUSALS,
    Forward,
    UpstreamError,
    bytes_of,
    error_code,
    relayed,
)
from mcp_sparring_mock.upstream.process import ServerProcess
from mcp_sparring_mock.upstream.switchboard import Switchboard
from mcp_sparring_mock.upstream.target import Upstream

#: Over HTTP, clients often leave their sessions open. The oldest is ended to make room.
MOST_PROCESSES = 32
#: Seconds between the end of a process and the end of its stdout, whichever comes first.
_DRAIN = 0.2


class _Link:
    """A process, and the task that reads it. Cancelling that ends the process."""

    def __init__(self, state: ServerState, upstream: Upstream, session: Session | None) -> None:
        self._state, self.session = state, session
        self.process, self.board = ServerProcess(upstream.command), Switchboard(session)
        self.is_over = False
        #: The client has asked for its end.
        self.dismissed = False
        self._closed = asyncio.Event()
        self.task = state.shared.spawn(self._live())

    def close(self) -> None:
        self.is_over = True
        self._closed.set()

    async def _live(self) -> None:
        reading = self._state.shared.spawn(self._read())
        watching = self._state.shared.spawn(self._watch())
        try:
            await self._closed.wait()
        finally:
            reading.cancel()
            watching.cancel()
            self.board.fail(UpstreamError("exited", "was stopped, because its session ended"))
            await self.process.stop()

    async def _watch(self) -> None:
        await self.process.ended.wait()
        await asyncio.sleep(_DRAIN)  # A child may hold stdout open.
        self.process.stop_reading()

    async def _read(self) -> None:
        state, session = self._state, self.session
        try:
            async for line in self.process.lines():
                data = line.removesuffix(b"\n")
                reply = relayed(data, end=line[len(data) :])
                if reply.body is not None or state.transport == "stdio":
                    await self.board.take(reply)
            await self.board.flush()
            error = await self._end()
        except UpstreamError as raised:
            error = raised
        self.is_over = True
        if session and state.transport == "stdio" and error.how == "exited":
            return await session.channel.exit(self.process.status)
        self.board.fail(error)
        await asyncio.sleep(0)
        await self.board.flush()
        if session and state.transport == "stdio":
            await session.channel.exit(1)
        elif session:
            state.end_session(session)
            await session.channel.interrupt()
        return self.close()

    async def _end(self) -> UpstreamError:
        """Its stdout has ended."""
        try:
            await asyncio.wait_for(self.process.ended.wait(), _DRAIN)
        except TimeoutError:
            error = UpstreamError("dropped", "has closed its stdout")
            if not self.dismissed:
                error.note(self._state, session=self.session and self.session.id)
            if not (self.session and self._state.transport == "stdio"):
                return error
            await self.session.channel.close("connection")
            await self.process.ended.wait()
        error = UpstreamError("exited", f"has exited with status {self.process.status}")
        if not self.dismissed:
            error.note(self._state, session=self.session and self.session.id, status=self.process.status)
        return error


class CommandBackend(Backend):
    def __init__(self, state: ServerState, upstream: Upstream) -> None:
        self._state, self._upstream = state, upstream
        self._links: list[_Link] = []

    def answer(self, session: Session, message: Message, channel: Channel) -> Answering:
        if message.kind == "malformed" and self._state.transport != "stdio":
            return Answer(self._state, session, message, channel)
        return _Written(self, self._state, session, message, channel, self._upstream.timeout)

    def launch(self, session: Session) -> None:
        try:
            self._link_of(session) or self._start(session)
        except UpstreamError as error:
            error.note(self._state)

    async def end_input(self, session: Session) -> None:
        if (link := self._link_of(session)) is None:
            return await super().end_input(session)
        link.dismissed = True
        return await link.process.end_input()

    def takes_signal(self, session: Session, number: signal.Signals) -> bool:
        if link := self._link_of(session):
            link.dismissed = True
            link.process.send_signal(number)
        return link is not None

    def end(self, session: Session) -> None:
        for link in self._links:
            if link.session is session:
                link.close()

    def stop(self) -> None:
        for link in self._links:
            link.close()

    def link_for(self, forward: Forward) -> _Link:
        session = forward.session
        if session.ended:
            raise UpstreamError("exited", "has ended with its session")
        if session.id:
            return self._link_of(session) or self._start(session)
        # Requests that stand alone share a process, unless two clients have chosen the same id.
        shared = (link for link in self._links if not (link.session or link.is_over))
        return next((link for link in shared if not link.board.could_mistake(forward)), None) or self._start(
            None
        )

    def _link_of(self, session: Session) -> _Link | None:
        return next((link for link in self._links if link.session is session), None)

    def _start(self, session: Session | None) -> _Link:
        self._links = [link for link in self._links if not link.task.done()]
        live = [link for link in self._links if not link.is_over]
        if len(live) >= MOST_PROCESSES:
            oldest = next((link.session for link in live if link.session), None)
            if oldest is None or self._state.transport == "stdio":
                raise UpstreamError("down", f"already runs in {MOST_PROCESSES} processes, which is the limit")
            self._state.end_session(oldest)
        self._links.append(_Link(self._state, self._upstream, session))
        return self._links[-1]


class _Written(Forward):
    def __init__(self, backend: CommandBackend, *settings: Any) -> None:
        super().__init__(*settings)
        self._backend = backend

    async def _pass_on(self) -> Reply:
        link = self._backend.link_for(self)
        # A line break in JSON is only space, and a body may have them.
        line = bytes_of(self.message)
        line = line.translate(None, b"\r\n") if self.message.exchange else line
        try:
            reply = await link.board.exchange(self, link.process.write(line))
        except asyncio.CancelledError:
            if not self.session.id and self.message.kind == "request":
                self._state.shared.spawn(link.process.write(self._cancellation()))
            raise
        if not self.session.id and (code := error_code(reply)) is not None:
            reply.status = self._status_of(code)
        return reply

    def _cancellation(self) -> bytes:
        """What closing the response means from 2026-07-28 on."""
        params = {"requestId": self.message.id}
        return json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}).encode()

    def _status_of(self, code: object) -> int | None:
        """By the status, a client over HTTP tells the server's era."""
        if code in MODERN_REFUSALS or self.message.method == "server/discover":
            return 400
        return 404 if code == METHOD_NOT_FOUND else None
