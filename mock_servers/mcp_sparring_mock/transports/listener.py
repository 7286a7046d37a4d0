"""Serves an ASGI application with uvicorn's HTTP protocol, on sockets that the mock can misuse.

uvicorn has no public way to reset a connection or to write beneath HTTP, so this module, and no other, uses
its internals. pyproject.toml bounds uvicorn to the releases that tests/mock/test_listener.py has passed with.
"""

import asyncio
import logging
import socket
import ssl
import struct
from collections.abc import Callable
from typing import Any, Protocol

from starlette.types import ASGIApp
from uvicorn.config import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

_NEVER = 10**9
MOST_CONNECTIONS = 1_000
_TOO_MANY = (
    b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\r\nThe mock has %d connections open.\n"
)
#: uvicorn warns of every malformed request, and of the upgrade to HTTP/2 that Java asks for.
_ERRORS_ONLY = logging.Logger(__name__, logging.ERROR)


class Connection(Protocol):
    """What the application finds in `scope["state"]["connection"]`."""

    number: int

    async def write_raw(self, data: bytes) -> None: ...

    def drop(self, *, reset: bool = False) -> None: ...

    def drop_all(self) -> None: ...


class _Connection(H11Protocol):
    def __init__(self, listener: "Listener") -> None:
        super().__init__(listener.config, listener.state, {"connection": self})
        listener.accepted += 1
        self.number = listener.accepted
        self._listener = listener

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        others = self._listener.all_connections
        if len(others) >= MOST_CONNECTIONS:
            # The oldest that waits for no response makes room, so stalled ones cannot shut others out.
            spare = next((other for other in others if not other.awaits_response), self)
            if spare is self:
                transport.write(_TOO_MANY % MOST_CONNECTIONS)
                return self.drop()
            del others[spare]
            spare.transport.abort()
        others[self] = None
        return None

    @property
    def awaits_response(self) -> bool:
        return bool(self.cycle) and not (self.cycle.more_body or self.cycle.response_complete)

    def connection_lost(self, exc: Exception | None) -> None:
        self._listener.all_connections.pop(self, None)
        super().connection_lost(exc)
        self._listener.changed()

    async def write_raw(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)
            await self.flow.drain()

    def drop(self, *, reset: bool = False) -> None:
        if self.cycle:
            self.cycle.disconnected = True
        if not reset:
            return self.transport.close()
        if not self.transport.is_closing():
            linger = struct.pack("ii", 1, 0)
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        return self.transport.abort()

    def drop_all(self) -> None:
        self._listener.drop_all()


#: Oldest first.
Connections = dict[_Connection, None]


class Listener:
    """uvicorn's own `Server` polls, and takes 150 ms to stop."""

    def __init__(
        self,
        app: ASGIApp,
        listening: socket.socket,
        tls: ssl.SSLContext | None,
        changed: Callable[[], None],
        shared: Connections | None = None,
    ) -> None:
        """Listeners that are given the same `shared` have one limit on their connections."""
        self.all_connections: Connections = {} if shared is None else shared
        self.config = Config(
            app,
            http=H11Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            proxy_headers=False,
            timeout_keep_alive=_NEVER,
        )
        self.state = ServerState()
        self.accepted = 0
        self.changed = changed
        self._socket, self._tls = listening, tls

    @property
    def connections(self) -> list[Any]:
        return list(self.state.connections)

    async def start(self) -> None:
        def accept() -> _Connection:
            connection = _Connection(self)
            connection.access_log, connection.logger = False, _ERRORS_ONLY
            return connection

        self._server = await asyncio.get_running_loop().create_server(
            accept, sock=self._socket, ssl=self._tls
        )

    def drop_all(self) -> None:
        for connection in self.connections:
            connection.drop()

    def stop(self) -> None:
        self._server.close()
        for connection in self.connections:
            connection.drop()
            connection.transport.abort()
