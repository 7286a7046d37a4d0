"""Listening sockets."""

import socket

_REMEMBERED = 5_000
_used: set[int] = set()


def listen(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    """Port 0 gives one that this process has not had before, because clients cache by URL."""
    if len(_used) > _REMEMBERED:
        _used.clear()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    while True:
        try:
            listener = socket.create_server((host, port), family=family, backlog=512)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise OSError(error.errno, f"Cannot listen on {host} port {port}: {cause}") from None
        if port or listener.getsockname()[1] not in _used:
            _used.add(listener.getsockname()[1])
            # Connections inherit it. asyncio sets it only on sockets that it made itself.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
        listener.close()
