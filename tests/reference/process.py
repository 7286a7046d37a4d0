"""A stdio server's process: its launch and its shutdown."""

import asyncio
import contextlib
import os
import signal

from reference.errors import ConnectionLost
from reference.parts import Part

INHERITED = ("HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER")


class Process(Part, asyncio.SubprocessProtocol):
    """A protocol, because `asyncio.subprocess` reports no exit while a grandchild holds a pipe."""

    eof_grace = 0.8
    term_grace = 0.4

    def __init__(self, stdio):
        self.stdio = stdio
        self.server = stdio.server
        self.child = None
        self.stopping = None
        self.exited = asyncio.Event()

    def command(self):
        return [self.server.command, *self.server.args]

    def environment(self):
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        return {**inherited, **(self.server.env or {})}

    async def start(self):
        loop = asyncio.get_running_loop()
        try:
            await loop.subprocess_exec(
                lambda: self, *self.command(), env=self.environment(), start_new_session=True
            )
        except OSError as error:
            raise ConnectionLost(f"the server's command did not start: {error.strerror}") from error

    def connection_made(self, transport):
        self.child = transport

    def write(self, data):
        stdin = self.child.get_pipe_transport(0)
        if stdin.is_closing():
            self.stdio.on_end()
        else:
            stdin.write(data)

    def pipe_data_received(self, fd, data):
        (self.stdio.on_stdout if fd == 1 else self.stdio.on_stderr)(data)

    def pipe_connection_lost(self, fd, exc):
        if fd == 1:
            self.stdio.on_end()

    def process_exited(self):
        self.exited.set()
        self.sweep()
        # Its last words may still be in the pipe, which something outside its group may hold open.
        asyncio.get_running_loop().call_later(0.5, self.stdio.on_end)

    def sweep(self):
        """End what the server left behind."""
        self.send_signal(signal.SIGKILL)

    def send_signal(self, number):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.child.get_pid(), number)

    async def exits_within(self, seconds):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.exited.wait(), seconds)
        return self.exited.is_set()

    def begin_stop(self):
        self.stopping = self.stopping or asyncio.create_task(self.shut_down())

    async def stop(self):
        if self.child:
            self.begin_stop()
            await asyncio.shield(self.stopping)

    async def shut_down(self):
        self.close_stdin()
        if not await self.exits_within(self.eof_grace):
            await self.escalate()
        self.release()

    def close_stdin(self):
        self.child.get_pipe_transport(0).close()

    async def escalate(self):
        self.send_signal(signal.SIGTERM)
        if not await self.exits_within(self.term_grace):
            await self.kill()

    async def kill(self):
        self.send_signal(signal.SIGKILL)
        await self.exited.wait()

    def release(self):
        # Closing asyncio's transport kills a live process, which would hide a defect of the steps above.
        if self.exited.is_set():
            self.child.close()
