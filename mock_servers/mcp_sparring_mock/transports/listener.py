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

    def connection_lost(self, exc: Exception | None) -> None:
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


class Listener:
    """uvicorn's own `Server` polls, and takes 150 ms to stop."""

    def __init__(
        self, app: ASGIApp, listening: socket.socket, tls: ssl.SSLContext | None, changed: Callable[[], None]
    ) -> None:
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
