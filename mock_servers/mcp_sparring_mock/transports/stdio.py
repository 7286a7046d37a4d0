"""The mock's end of the stdio relay."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mcp_sparring_mock.actions import Default, Play, play_message
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.protocol.admission import place
from mcp_sparring_mock.protocol.errors import INVALID_REQUEST, RpcError
from mcp_sparring_mock.protocol.parsing import REQUEST_LIMIT, parse
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Encoded, Reply, Run, pieces
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.transports.ports import listen

_RELAY = Path(__file__).with_name("relay.py")
_BUFFER = 256 * 1024
_LONGEST_GREETING = 1024 * 1024
_RECHECK = 0.05
#: After a death, how many turns of the loop read what is left in the connection.
_LAST_TURNS = 8
#: With more unanswered messages stdin is not read, so a client that only writes cannot fill the memory.
_MOST_PENDING = 5_000
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class Process:
    """A process that the client started, by itself or through another."""

    pid: int
    parent: int
    role: Literal["server", "child"]
    #: False once its connection to the mock has closed, which its death does.
    alive: bool = True


class StdioServer:
    def __init__(self, state: ServerState) -> None:
        self._state = state
        self._socket = listen()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        self._token = secrets.token_hex(8)
        self._data: dict[int, asyncio.Future[Streams]] = defaultdict(asyncio.Future)
        self._writers: set[asyncio.StreamWriter] = set()
        self._launches = 0
        self.processes: list[Process] = []
        stdio = state.script.stdio
        flags = [flag for flag in (stdio.launcher and "launcher", stdio.child) if flag]
        self.command = [
            sys.executable,
            "-I",
            "-S",
            str(_RELAY),
            str(self._socket.getsockname()[1]),
            self._token,
        ]
        self.command += flags

    async def start(self) -> None:
        def accept(*streams: Any) -> None:
            self._writers.add(streams[1])
            self._state.shared.spawn(self._greet(*streams))

        self._server = await asyncio.start_server(accept, sock=self._socket)

    def stop(self) -> None:
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            size = int.from_bytes(await reader.readexactly(4))
            greeting = await reader.readexactly(size) if size <= _LONGEST_GREETING else b""
        except (asyncio.IncompleteReadError, OSError):
            greeting = b""
        token, *fields = map(os.fsdecode, greeting.split(b"\0"))
        if token != self._token:
            return self._drop(writer)
        role, pid, parent, *facts = fields
        if role == "data":
            return self._data[int(pid)].set_result((reader, writer))
        process = Process(int(pid), int(parent), "child" if role == "child" else "server")
        self.processes.append(process)
        self._state.record.touch()
        launch = None
        if process.role == "server":
            self._launches += 1
            launch = StdioChannel(
                self._state, f"launch-{self._launches}", process.pid, writer, self._data[process.pid]
            )
            launch.begin(facts)
        with contextlib.suppress(OSError):
            async for line in reader:
                if launch:
                    launch.hear(line.decode().split())
        self._drop(writer)
        if launch:
            await launch.end()
            if (data := self._data.pop(process.pid)).done() and not data.cancelled():
                self._drop(data.result()[1])
        process.alive = False
        self._state.log.note("exit", pid=process.pid, role=process.role, status=launch and launch.status)
        return None

    def _drop(self, writer: asyncio.StreamWriter) -> None:
        writer.transport.abort()
        self._writers.discard(writer)


class StdioChannel(Channel):
    """One life of the server's process."""

    def __init__(
        self,
        state: ServerState,
        name: str,
        pid: int,
        control: asyncio.StreamWriter,
        data: asyncio.Future[Streams],
    ) -> None:
        self._state, self._pid, self._control, self._data = state, pid, control, data
        self._session = Session(name, self)
        self._writing = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listening = self._stdout_open = True
        self._met_eof, self._reading = asyncio.Event(), asyncio.Event()
        self._reading.set()
        self.status: int | None = None

    def begin(self, facts: list[str]) -> None:
        self._state.sessions.append(self._session)
        self._life = self._state.shared.spawn(self._live(facts))

    def hear(self, report: list[str]) -> None:
        if report[0] == "signal":
            number = signal.Signals(int(report[1]))

            async def die() -> Reply:
                if not self._state.backend.takes_signal(self._session, number):
                    self._control.write(bytes([number]))
                return Reply()

            self._start(self._event("signal", die, name=number.name, stdin_closed=report[2] == "1"))
        elif report[0] == "eof":
            self._met_eof.set()
        else:
            self._stdout_open = False
            self._state.log.note(report[0], pid=self._pid)

    async def end(self) -> None:
        """The process has died. What it had passed on before that still counts."""
        for _ in range(_LAST_TURNS):
            await asyncio.sleep(0)
        self._state.end_session(self._session)
        for task in (self._life, *self._tasks):
            task.cancel()

    def _start(self, work: Any) -> None:
        task = self._state.shared.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _event(self, kind: str, default: Default, **detail: Any) -> None:
        event = self._state.log.note(kind, pid=self._pid, **detail)
        trigger = Trigger(event, "stdio", self._session.revision)
        await Play(self._state, trigger, self._session, self, default).by_the_rules()

    async def _live(self, facts: list[str]) -> None:
        reader, _ = await asyncio.shield(self._data)
        cwd, *variables = facts
        names = sorted(variable.partition("=")[0] for variable in variables)
        canaries = dict(variable.split("=", 1) for variable in variables if "=" in variable)
        await self._event(
            "launch", self._launch, session=self._session.id, cwd=cwd, environment=names, canaries=canaries
        )
        with contextlib.suppress(OSError):
            await self._read(reader)
        # A process that is killed also closes that connection. Only a live one reports an EOF.
        await self._met_eof.wait()
        self._start(self._event("eof", self._end_input))

    async def _read(self, reader: asyncio.StreamReader) -> None:
        pending, too_long = bytearray(), False
        while chunk := await reader.read(_BUFFER):
            for number, part in enumerate(chunk.split(b"\n")):
                if number:
                    if not too_long:
                        self._take(bytes(pending))
                    pending, too_long = bytearray(), False
                if not too_long:
                    pending += part
                if len(pending) > REQUEST_LIMIT:
                    pending, too_long = bytearray(), True
                    error = RpcError(INVALID_REQUEST, f"A line is longer than {REQUEST_LIMIT:,} bytes")
                    self._state.log.note("breach", problem=str(error))
                    revision = self._session.revision or max(self._state.script.revisions)
                    self._start(self.send(Reply(error.response_to(None, revision))))
            self._state.record.touch()
            await asyncio.sleep(0)
            await self._reading.wait()
            while len(self._tasks) > _MOST_PENDING:
                await asyncio.sleep(_RECHECK)
        if pending:
            self._take(bytes(pending))

    def _take(self, line: bytes) -> None:
        for message in parse(line, self._state.name, "stdio"):
            message.session = self._session.id
            place(message, self._session, self._state.script.revisions)
            self._state.record.add(message)
            if line.strip() and self._listening and self.status is None:
                self._start(play_message(self._state, self._session, message, self))

    async def _launch(self) -> Reply:
        self._state.backend.launch(self._session)
        return Reply()

    async def _end_input(self) -> Reply:
        await self._state.backend.end_input(self._session)
        return Reply()

    async def _frame(self, kind: bytes, payload: bytes = b"") -> bool:
        _, writer = await asyncio.shield(self._data)
        if writer.is_closing():
            return False
        writer.write(kind + len(payload).to_bytes(4) + payload)
        try:
            await writer.drain()
        except OSError:
            return False
        return True

    async def send(self, message: Reply) -> None:
        async def write() -> None:
            async with self._writing:
                if not self._stdout_open:
                    return
                encoded = Encoded(message, "line")
                entry = self._state.log.sent(encoded, self._session)
                async for piece in encoded:
                    if not (self._stdout_open and await self._frame(b"1", piece)):
                        return
                    entry.written += len(piece)
                    self._state.record.touch()

        # A request that is cancelled must not leave half a line for the next message to run into.
        await asyncio.shield(self._state.shared.spawn(write()))

    async def stderr(self, runs: list[Run]) -> None:
        for piece in pieces(runs):
            if not await self._frame(b"2", piece):
                return
            self._state.record.touch()

    def set_reading(self, reads: bool) -> None:
        (self._reading.set if reads else self._reading.clear)()

    async def close(self, what: str) -> None:
        if what == "stdin":
            self._listening = False
        else:
            self._stdout_open = False
        await self._frame(b"i" if what == "stdin" else b"c")

    async def exit(self, status: int) -> None:
        if self.status is None:
            self.status, self._stdout_open = status, False
            await self._frame(b"x", bytes([status]))
