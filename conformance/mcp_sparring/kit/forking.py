"""Copies a Python process that has done its imports, which takes a hundredth of the time of a new one.

    python -I -S forking.py ADDRESS ARGUMENTS...

runs as `python ARGUMENTS...` would, in a copy of the fork server at ADDRESS. Linux only.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import select
import signal
import socket
import struct
import sys
import threading
from collections.abc import Mapping, Sequence

#: A process id, and later its exit status.
_NUMBER = struct.Struct("i")
#: The first request waits for the server's imports.
_LONGEST_START = 60


def listen() -> tuple[str, socket.socket]:
    """An address and its socket. It is in no folder, so nothing is left of it however the server ends."""
    address, listener = f"mcp-sparring-{os.urandom(12).hex()}", socket.socket(socket.AF_UNIX)
    listener.bind(f"\0{address}")
    listener.listen()
    return address, listener


def _is_ours(connection: socket.socket) -> bool:
    """Such an address has no permissions of its own."""
    peer = struct.Struct("iII")
    return bool(
        peer.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, peer.size))[1]
        == os.geteuid()
    )


def serve_forks(listener: socket.socket, lifeline: int) -> None:
    """Be a fork server, until the other end of the pipe `lifeline` closes.

    This returns only in a copy, which has the streams, environment and folder that were asked for.
    The server must have no other thread, and its own three streams must be open.
    """
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    waiting.register(lifeline, select.POLLHUP)
    while lifeline not in dict(waiting.poll()):
        with listener.accept()[0] as connection:
            if _is_ours(connection) and not os.fork():
                listener.close()
                os.close(lifeline)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    _become_copy(connection)
                except BaseException:
                    os._exit(1)
                signal.signal(signal.SIGINT, interrupt)
                return
    os._exit(0)


def _become_copy(connection: socket.socket) -> None:
    streams = socket.recv_fds(connection, 1, 3)[1]
    with connection.makefile("rb") as request:
        env, cwd, own_session = marshal.load(request)
    if pid := os.fork():
        for descriptor in (0, 1, 2, *streams):
            os.close(descriptor)
        _stand_in_for_parent(connection, pid)
    if own_session:
        os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    connection.sendall(_NUMBER.pack(os.getpid()))
    connection.close()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)


def _stand_in_for_parent(connection: socket.socket, pid: int) -> None:
    """Tell the asker how the copy has ended, and end the copy if the asker goes first."""

    def outlive() -> None:
        with contextlib.suppress(OSError):
            connection.recv(1)
        os.kill(pid, signal.SIGKILL)

    threading.Thread(target=outlive, daemon=True).start()
    connection.sendall(_NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    os._exit(0)


class Fork:
    """A copy of the fork server, with the `pid`, `poll`, `wait` and `returncode` of a `Popen`."""

    def __init__(
        self, address: str, streams: Sequence[int], env: Mapping[str, str], cwd: str, *, own_session: bool
    ) -> None:
        """Raises `OSError` if the server is gone, or never got through its imports."""
        self.returncode: int | None = None
        self._connection = connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(_LONGEST_START)
            connection.connect(f"\0{address}")
            if not _is_ours(connection):
                raise PermissionError(address)
            socket.send_fds(connection, [b"!"], streams)
            connection.sendall(marshal.dumps((dict(env), cwd, own_session)))
            if not (answer := connection.recv(_NUMBER.size)):
                raise ConnectionResetError(address)
        except BaseException:
            connection.close()
            raise
        connection.settimeout(None)
        self.pid: int = _NUMBER.unpack(answer)[0]

    def poll(self) -> int | None:
        if self.returncode is None:
            ended = select.poll()
            ended.register(self._connection, select.POLLIN)
            return self.wait() if ended.poll(0) else None
        return self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            with self._connection:
                status = self._connection.recv(_NUMBER.size)
            self.returncode = _NUMBER.unpack(status)[0] if status else -signal.SIGKILL
        return self.returncode


if __name__ == "__main__":
    try:
        copy = Fork(sys.argv[1], (0, 1, 2), os.environ, os.getcwd(), own_session=False)
    except OSError:
        os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os._exit(copy.wait() & 255)
