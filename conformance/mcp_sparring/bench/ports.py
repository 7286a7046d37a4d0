"""Ports for a client to listen on."""

import contextlib
import errno
import secrets
import socket
from collections.abc import Iterator

#: Below the ranges from which kernels hand out ports, so that no mock or connection takes one meanwhile.
_FIRST, _COUNT = 20_000, 12_000


@contextlib.contextmanager
def free_port() -> Iterator[int]:
    """A TCP port that nobody listens on. The UDP port of that number keeps other workers off it."""
    while True:
        port = _FIRST + secrets.randbelow(_COUNT)
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind(("127.0.0.1", port))
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                yield port
                return
