"""One running adapter."""

import asyncio
import contextlib
import itertools
import json
import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from typing import Any

import psutil
from pydantic import ValidationError

from mcp_sparring.clients.adapter.launch import Launch
from mcp_sparring.clients.adapter.wire import PROTOCOL, Event, Hello, Response
from mcp_sparring.clients.errors import Broke, Exited, first_problem
from mcp_sparring.clients.interface import Load, Pending
from mcp_sparring.clients.messages import Json, Notice
from mcp_sparring.clients.workspace import Workspace

_LONGEST_LINE = 512 * 1024 * 1024
#: A start-up that keeps the CPU busy, such as a compilation, gets this many seconds.
_LONGEST_START = 300
_TICK = 0.25


class AdapterProcess:
    def __init__(self, launch: Launch, workspace: Workspace, faults: list[str] | None = None) -> None:
        """Start it. `greet` then waits until it is ready.

        Given a list of `faults`, it reads strictly, and notes a bad line there in place of breaking.
        """
        self._workspace, self._faults = workspace, faults
        self._log = workspace.folder / "stderr"
        self._numbers = itertools.count(1)
        self._pending: dict[int, Pending] = {}
        self._reading: asyncio.Task[None] | None = None
        #: For each client, who hears its events.
        self.listeners: dict[str, Callable[[Notice], None]] = {}
        #: Set once it cannot be used any more.
        self.broken: Broke | None = None
        try:
            with self._log.open("ab") as log:
                self._log_start = log.tell()
                self._process = subprocess.Popen(
                    launch.argv,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=workspace.environment(downloaded=launch.downloaded) | launch.env,
                    cwd=launch.cwd or workspace.work,
                    start_new_session=True,
                    # A stricter one of the user's would hide a token file that others can read.
                    umask=0o022,
                )
        except OSError as error:
            raise Broke(f"Cannot start {shlex.join(launch.argv)}: {error.strerror}.") from None
        self.pid = self._process.pid
        self._pipes: list[Any] = [self._process.stdin, self._process.stdout]
        workspace.guard(self.pid, alive=True)
        self._root = psutil.Process(self.pid)

    async def greet(self, idle_limit: float) -> Hello:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_LONGEST_LINE)
        output, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._process.stdout
        )
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)
        self._pipes = [output, self._input]
        self._reading = asyncio.create_task(self._read(reader))
        _, answer = self.send("hello", params={"protocol": PROTOCOL})
        idle = waited = used = 0.0
        while not (await asyncio.wait([answer], timeout=_TICK))[0]:
            load = self.load()
            idle = 0 if load.runnable or load.seconds != used else idle + _TICK
            waited, used = waited + _TICK, load.seconds
            if idle >= idle_limit or waited >= _LONGEST_START:
                answer.cancel()
                raise Broke(f"The adapter did not answer `hello` in {waited:.0f} s.")
        if failure := answer.result().error:
            raise Broke(f"The adapter answered `hello` with an error: {failure.message}")
        try:
            return Hello.model_validate(answer.result().result, strict=self._faults is not None)
        except ValidationError as error:
            raise Broke(f"The adapter's `hello` is not valid: {first_problem(error)}") from None

    def send(
        self, op: str, client: str | None = None, params: Json | None = None, **further: Any
    ) -> tuple[int, Pending]:
        """The request's id, and its response to come. That raises `Broke` if the adapter does."""
        number, answer = next(self._numbers), Pending()
        answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        if self.broken:
            answer.set_exception(self.broken)
            return number, answer
        self._pending[number] = answer
        request = {"id": number, "op": op, "params": params or {}, **further}
        request |= {"client": client} if client else {}
        if not self._input.is_closing():
            # A lone surrogate has no UTF-8, and so is written as the escape that JSON has for it.
            line = json.dumps(request, ensure_ascii=False).encode(errors="backslashreplace")
            self._input.write(line + b"\n")
        return number, answer

    def descendants(self) -> list[psutil.Process]:
        try:
            return self._root.children(recursive=True)
        except psutil.Error:
            return []

    def load(self) -> Load:
        seconds, runnable = 0.0, False
        for process in [self._root, *self.descendants()]:
            with contextlib.suppress(psutil.Error), process.oneshot():
                seconds += sum(process.cpu_times()[:2])
                runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return Load(seconds, runnable)

    def mark_stderr(self) -> None:
        self._log_start = self._log.stat().st_size

    def stderr(self, limit: int) -> str:
        """The end of what it has written since the mark."""
        with self._log.open("rb") as log:
            log.seek(max(self._log_start, self._log.stat().st_size - limit))
            return log.read(limit).decode(errors="replace")

    def kill(self) -> None:
        """End it and everything under it."""
        for process in self.descendants():
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
        self._workspace.guard(self.pid, alive=False)
        self._break(Exited("The adapter was ended."))
        if self._reading:
            self._reading.cancel()
        for pipe in self._pipes:
            pipe.close()

    async def end_input(self, seconds: float) -> bool:
        """Close stdin, and say whether it then exits."""
        self._input.close()
        return await self._exit_status(seconds) is not None

    async def _exit_status(self, seconds: float) -> int | None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._process.poll() is None:
                    await asyncio.sleep(0.01)
        return self._process.returncode

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            while line := await reader.readline():
                try:
                    self._take(line)
                except Broke as fault:
                    if self._faults is None:
                        raise
                    self._faults.append(str(fault))
        except ValueError:
            return self._break(Broke(f"The adapter wrote a line of over {_LONGEST_LINE:,} bytes."))
        except Broke as error:
            return self._break(error)
        status = await self._exit_status(1)
        ending = "closed its stdout" if status is None else f"exited with status {status}"
        return self._break(Exited(f"The adapter {ending}."))

    def _take(self, line: bytes) -> None:
        strict = self._faults is not None
        if not (strict or line.strip()):
            return
        start = line[:200].decode(errors="replace").strip()
        try:
            data = json.loads(line)
            shape = Event if isinstance(data, dict) and "event" in data else Response
            message = shape.model_validate(data, strict=strict)
        except ValidationError as error:
            raise Broke(f"The adapter wrote {start!r}, which is not valid: {first_problem(error)}") from None
        except (ValueError, RecursionError):
            raise Broke(f"The adapter wrote {start!r} on stdout, which is not JSON. Use stderr.") from None
        if isinstance(message, Event):
            if listener := self.listeners.get(message.client):
                listener(message)
            elif strict:
                raise Broke(
                    f"The adapter wrote {start!r}, which names a client that the driver did not make."
                )
        elif message.id not in self._pending:
            raise Broke(
                f"The adapter answered request {message.id}, which is not pending. Each gets one response."
            )
        elif not (answer := self._pending.pop(message.id)).done():
            answer.set_result(message)
            if strict and (message.result is None) == (message.error is None):
                raise Broke(f"The adapter wrote {start!r}. A response has a `result` object or an `error`.")

    def _break(self, error: Broke) -> None:
        self.broken = self.broken or error
        pending, self._pending = self._pending, {}
        for answer in pending.values():
            if not answer.done():
                answer.set_exception(self.broken)
