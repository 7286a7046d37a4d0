"""One process of a real stdio server."""

import asyncio
import contextlib
import subprocess
import threading
from collections.abc import AsyncIterator, Callable, Sequence

import psutil

from mcp_sparring_mock.upstream.forward import REPLY_LIMIT, UpstreamError

#: Seconds that it has to end after the end of its input, and again after SIGTERM.
_GRACE = 1
_RECHECK = 0.01


class ServerProcess:
    """It has our environment, folder, stderr and process group, as it would have had the client's.

    asyncio's own subprocess is not seen to end while a child of it holds one of its pipes.
    """

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise UpstreamError("down", f"cannot be started: {command[0]}: {error.strerror}") from None
        self._loop = asyncio.get_running_loop()
        self._stdout = asyncio.StreamReader(REPLY_LIMIT)
        self._pipes: list[asyncio.BaseTransport] = []
        self._stdin = asyncio.ensure_future(self._connect())
        self._family: list[psutil.Process] = []
        self.ended = asyncio.Event()
        threading.Thread(target=self._wait, name="mcp-upstream", daemon=True).start()

    @property
    def status(self) -> int:
        """As a shell would tell it."""
        status = self._popen.returncode
        return status if status >= 0 else 128 - status

    async def write(self, line: bytes) -> None:
        stdin = await asyncio.shield(self._stdin)
        # If it has closed its input, its end or its silence will tell.
        with contextlib.suppress(OSError):
            if not stdin.is_closing():
                stdin.write(line + b"\n")
                await stdin.drain()

    async def end_input(self) -> None:
        stdin = await asyncio.shield(self._stdin)
        self._meet_family()
        stdin.close()

    def send_signal(self, number: int) -> None:
        self._meet_family()
        self._popen.send_signal(number)

    async def lines(self) -> AsyncIterator[bytes]:
        """Each with its line end, which the last may lack."""
        try:
            while line := await self._stdout.readline():
                yield line
        except ValueError:
            raise UpstreamError.endless() from None

    def stop_reading(self) -> None:
        """`lines` ends with what has come."""
        self._pipes[0].close()

    async def stop(self) -> None:
        """End it and all that it started, as a client should: the end of input, SIGTERM, SIGKILL."""
        self._meet_family()
        try:
            if self._pipes[1:]:
                self._pipes[1].close()
                await self._until_gone(self.ended.is_set)
            self._signal_family(psutil.Process.terminate)
            await self._until_gone(lambda: not any(map(_lives, self._family)))
        finally:
            self._signal_family(psutil.Process.kill)
            for pipe in self._pipes:
                pipe.close()
            await self._until_gone(self.ended.is_set)

    async def _connect(self) -> asyncio.StreamWriter:
        reading = asyncio.StreamReaderProtocol(self._stdout)
        self._pipes.append((await self._loop.connect_read_pipe(lambda: reading, self._popen.stdout))[0])
        writing = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        pipe, _ = await self._loop.connect_write_pipe(lambda: writing, self._popen.stdin)
        self._pipes.append(pipe)
        return asyncio.StreamWriter(pipe, writing, None, self._loop)

    def _wait(self) -> None:
        self._popen.wait()
        with contextlib.suppress(RuntimeError):  # the mock has closed
            self._loop.call_soon_threadsafe(self.ended.set)

    def _meet_family(self) -> None:
        """A launcher such as npx may end and leave the server running, which then cannot be found."""
        with contextlib.suppress(psutil.Error):
            if self._popen.returncode is None:
                own = psutil.Process(self._popen.pid)
                self._family = list({*self._family, own, *own.children(recursive=True)})

    def _signal_family(self, send: Callable[[psutil.Process], None]) -> None:
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                send(process)

    async def _until_gone(self, gone: Callable[[], bool]) -> None:
        deadline = self._loop.time() + _GRACE
        while not gone() and self._loop.time() < deadline:
            await asyncio.sleep(_RECHECK)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
