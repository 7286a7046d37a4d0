"""A transport for httpx, of h11 on asyncio's streams.

httpx's own takes a millisecond more for each request, which is most of what the mock may add.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator

import h11
import httpx

CONNECT_TIMEOUT = 10
#: Shorter than servers keep an idle connection, so that no request meets one as it closes.
IDLE = 1.5
_PIECE = 64 * 1024


class _Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer, self.http = reader, writer, h11.Connection(h11.CLIENT)
        self.idle_since = 0.0

    async def receive(self) -> h11.Event:
        try:
            while not isinstance(event := self.http.next_event(), h11.Event):
                self.http.receive_data(await self.reader.read(_PIECE))
        except h11.RemoteProtocolError as error:
            ended = self.reader.at_eof()
            raise httpx.RemoteProtocolError("the connection has closed" if ended else str(error)) from None
        except OSError as error:
            raise httpx.ReadError(str(error)) from error
        return event


class _Body(httpx.AsyncByteStream):
    def __init__(self, pool: "Connections", connection: _Connection) -> None:
        self._pool, self._connection = pool, connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._connection.receive(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        self._pool.release(self._connection)


class Connections(httpx.AsyncBaseTransport):
    """To the origin of one URL."""

    def __init__(self, url: httpx.URL) -> None:
        self._tls: ssl.SSLContext | None = httpx.create_ssl_context() if url.scheme == "https" else None
        self._address = url.raw_host.decode(), url.port or (443 if self._tls else 80)
        self._open: set[_Connection] = set()
        self._idle: list[_Connection] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        connection = self._reusable() or await self._connect()
        try:
            head = h11.Request(
                method=request.method, target=request.url.raw_path, headers=request.headers.raw
            )
            parts = (head, h11.Data(request.content), h11.EndOfMessage())
            connection.writer.write(b"".join(connection.http.send(part) or b"" for part in parts))
            while not isinstance(event := await connection.receive(), h11.Response):
                pass  # 100 Continue and its kin
        except BaseException:
            self._close(connection)
            raise
        return httpx.Response(event.status_code, headers=list(event.headers), stream=_Body(self, connection))

    def release(self, connection: _Connection) -> None:
        if connection.http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            connection.http.start_next_cycle()
            connection.idle_since = asyncio.get_running_loop().time()
            self._idle.append(connection)
        else:
            self._close(connection)

    async def aclose(self) -> None:
        for connection in list(self._open):
            self._close(connection)

    def _reusable(self) -> _Connection | None:
        stale = asyncio.get_running_loop().time() - IDLE
        while self._idle and self._idle[0].idle_since < stale:
            self._close(self._idle.pop(0))
        while self._idle:
            connection = self._idle.pop()
            if not (connection.reader.at_eof() or connection.writer.is_closing()):
                return connection
            self._close(connection)
        return None

    async def _connect(self) -> _Connection:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                connection = _Connection(*await asyncio.open_connection(*self._address, ssl=self._tls))
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error
        self._open.add(connection)
        return connection

    def _close(self, connection: _Connection) -> None:
        self._open.discard(connection)
        connection.writer.transport.abort()
