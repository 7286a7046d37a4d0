"""The response to one HTTP request, and the event streams that can outlive it."""

import asyncio
from collections import deque
from collections.abc import Callable
from email.utils import formatdate

from starlette.datastructures import Headers
from starlette.types import Receive, Send

from mcp_sparring_mock.entries import KEPT_BYTES, Exchange
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Encoded, Reply, Run, pieces
from mcp_sparring_mock.script.model import Cors
from mcp_sparring_mock.transports.cors import cors_headers
from mcp_sparring_mock.transports.listener import Connection

_REPLAYABLE = 1_000


class HttpResponse:
    """Once it is over, whoever ended it, all that is written to it is lost."""

    def __init__(
        self, state: ServerState, exchange: Exchange, send: Send, connection: Connection, cors: Cors | None
    ) -> None:
        self._state, self.exchange, self._send, self.connection = state, exchange, send, connection
        self._cors = cors
        self.over = asyncio.Event()
        self.when_over: Callable[[], object] | None = None

    @property
    def started(self) -> bool:
        return self.exchange.status is not None or self.over.is_set()

    async def watch(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        if not self.over.is_set():
            self._state.log.note("hang-up", request=f"{self.exchange.verb} {self.exchange.path}")
            self._finish("client")

    def head(self, headers: dict[str, str | None]) -> list[tuple[bytes, bytes]]:
        """These headers, and those that every response has."""
        headers = {"date": formatdate(usegmt=True), **headers}
        if self._cors:
            sent = (name for name, value in headers.items() if value is not None)
            headers = cors_headers(self._cors, self.exchange, sent) | headers
        # A real server's headers may hold any byte, and several cookies, which stand on lines of their own.
        return [
            (name.encode(), line.encode(errors="surrogateescape"))
            for name, value in headers.items()
            for line in (() if value is None else value.split("\n"))
        ]

    async def start(self, status: int, headers: dict[str, str | None]) -> None:
        if self.started:
            return
        raw = self.head(headers)
        self.exchange.status, self.exchange.response_headers = status, Headers(raw=raw)
        if status >= 300:
            for message in self.exchange.messages:
                message.accepted = False
        self._state.record.touch()
        await self._send({"type": "http.response.start", "status": status, "headers": raw})

    async def write(self, data: bytes) -> None:
        if not self.over.is_set() and self.exchange.verb != "HEAD":
            self.exchange.response_body += data[: KEPT_BYTES - len(self.exchange.response_body)]
            await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def write_message(self, encoded: Encoded, session: Session | None) -> None:
        if self.over.is_set():
            return
        entry = self._state.log.sent(encoded, session, self.exchange) if encoded.reply.rpc else None
        async for piece in encoded:
            await self.write(piece)
            if self.over.is_set():
                return
            if entry:
                entry.written += len(piece)
            self._state.record.touch()
            if encoded.size > len(piece):
                await asyncio.sleep(0)  # so that a hang-up is seen

    async def write_instead(self, runs: list[Run]) -> None:
        for piece in pieces(runs):
            if self.over.is_set():
                return
            await self.connection.write_raw(piece)
            await asyncio.sleep(0)
        self.drop()

    async def end(self) -> None:
        if not self.over.is_set():
            self._finish("server")
            await self._send({"type": "http.response.body", "body": b""})

    def drop(self, *, reset: bool = False) -> None:
        self._finish("server")
        self.connection.drop(reset=reset)

    def _finish(self, by: str) -> None:
        if not self.over.is_set():
            self.over.set()
            self.exchange.ended = self._state.record.now()
            self.exchange.ended_by = "client" if by == "client" else "server"
            self._state.record.touch()
            if self.when_over:
                self.when_over()


class EventStream:
    """Keeps its messages while no response carries it."""

    def __init__(self, state: ServerState, name: str, *, resumable: bool) -> None:
        self._state, self.name, self._resumable = state, name, resumable
        self.session: Session | None = None
        self.response: HttpResponse | None = None
        self._kept: deque[tuple[int, Reply]] = deque(maxlen=_REPLAYABLE)
        self._count = self._delivered = 0
        self._finished = False
        self._writing = asyncio.Lock()

    @property
    def connected(self) -> bool:
        return self.response is not None and not self.response.over.is_set()

    async def attach(self, response: HttpResponse, head: Reply, *, after: int | None = None) -> None:
        """Carry the stream on this response, from the event after `after` or else the first unsent one."""
        if self.response and self.response is not response:
            await self.response.end()
        headers: dict[str, str | None] = {"content-type": "text/event-stream", "cache-control": "no-cache"}
        await response.start(head.status or 200, headers | head.headers)
        self.response, self._delivered = response, self._delivered if after is None else after
        retry_ms = self._state.script.http.retry_ms
        retry = "" if retry_ms is None else f"retry: {retry_ms}\n"
        # Clients of older revisions need not cope with an event that has no data.
        if self._resumable and after is None and self.session and self.session.revision == "2025-11-25":
            await response.write(f"id: {self.name}-{self._delivered}\n{retry}data: \n\n".encode())
        elif retry:
            await response.write(f"{retry}\n".encode())
        await self._flush()

    async def emit(self, message: Reply) -> None:
        self._count += 1
        self._kept.append((self._count, message))
        await self._flush()

    async def finish(self) -> None:
        self._finished = True
        await self._flush()

    async def _flush(self) -> None:
        async with self._writing:
            for number, message in [kept for kept in self._kept if kept[0] > self._delivered]:
                if not (self.response and self.connected):
                    return
                self._delivered = number
                encoded = Encoded(message, "event", f"{self.name}-{number}" if self._resumable else None)
                await self.response.write_message(encoded, self.session)
            if not self._resumable:
                self._kept = deque((kept for kept in self._kept if kept[0] > self._delivered), _REPLAYABLE)
            if self._finished and self.response:
                await self.response.end()
