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

from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.wire import PROTOCOL, Event, Hello, Response
from mcp_sparring.driver.workspace import Workspace
from mcp_sparring.findings import AdapterBroke

_LONGEST_LINE = 512 * 1024 * 1024
_STDERR_KEPT = 4_000
#: A start-up that keeps the CPU busy, such as a compilation, gets this many seconds.
_LONGEST_START = 300
_TICK = 0.25


class AdapterExited(AdapterBroke):
    """Its process ended while it had work to do."""


class AdapterProcess:
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        """Start it. `greet` then waits until it is ready."""
        self._workspace = workspace
        self._log = workspace.folder / "stderr"
        self._numbers = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Response]] = {}
        self._reading: asyncio.Task[None] | None = None
        self._cpu = 0.0
        #: For each client, who hears its events.
        self.listeners: dict[str, Callable[[Event], None]] = {}
        #: Set once it cannot be used any more.
        self.broken: AdapterBroke | None = None
        try:
            with self._log.open("ab") as log:
                self._log_start = log.tell()
                self._process = subprocess.Popen(
                    launch.argv,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=workspace.environment() | launch.env,
                    cwd=launch.cwd or workspace.work,
                    start_new_session=True,
                    # A stricter one of the user's would hide a token file that others can read.
                    umask=0o022,
                )
        except OSError as error:
            raise AdapterBroke(f"Cannot start {shlex.join(launch.argv)}: {error.strerror}.") from None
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
        idle = waited = 0.0
        while not (await asyncio.wait([answer], timeout=_TICK))[0]:
            idle, waited = 0 if self.is_working() else idle + _TICK, waited + _TICK
            if idle >= idle_limit or waited >= _LONGEST_START:
                answer.cancel()
                raise AdapterBroke(f"The adapter did not answer `hello` in {waited:.0f} s.")
        if failure := answer.result().error:
            raise AdapterBroke(f"The adapter answered `hello` with an error: {failure.message}")
        try:
            return Hello.model_validate(answer.result().result)
        except ValidationError as error:
            raise AdapterBroke(f"The adapter's `hello` is not valid: {first_problem(error)}") from None

    def send(
        self, op: str, client: str | None = None, params: dict[str, Any] | None = None
    ) -> tuple[int, asyncio.Future[Response]]:
        """The request's id, and its response to come. That raises `AdapterBroke` if the adapter does."""
        number, answer = next(self._numbers), asyncio.Future[Response]()
        answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        if self.broken:
            answer.set_exception(self.broken)
            return number, answer
        self._pending[number] = answer
        request = {"id": number, "op": op, "params": params or {}} | ({"client": client} if client else {})
        if not self._input.is_closing():
            self._input.write(json.dumps(request).encode() + b"\n")
        return number, answer

    def descendants(self) -> list[psutil.Process]:
        try:
            return self._root.children(recursive=True)
        except psutil.Error:
            return []

    def is_working(self) -> bool:
        """Whether it or a process under it has used the CPU since the last call, or is waiting for it."""
        cpu, runnable = 0.0, False
        for process in [self._root, *self.descendants()]:
            with contextlib.suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:2])
                runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        used, self._cpu = abs(cpu - self._cpu), cpu
        # One tick of the kernel's clock can be an idle runtime's housekeeping.
        return runnable or used > 0.015

    def cpu_seconds(self) -> float:
        """The processor time that it and the processes under it have used."""
        seconds = 0.0
        for process in [self._root, *self.descendants()]:
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])
        return seconds

    def mark_stderr(self) -> None:
        self._log_start = self._log.stat().st_size

    def stderr(self, limit: int = _STDERR_KEPT) -> str:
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
        self._break(AdapterExited("The adapter was ended."))
        if self._reading:
            self._reading.cancel()
        for pipe in self._pipes:
            pipe.close()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            while line := await reader.readline():
                if line.strip():
                    self._take(line)
        except ValueError:
            return self._break(AdapterBroke(f"The adapter wrote a line of over {_LONGEST_LINE:,} bytes."))
        except AdapterBroke as error:
            return self._break(error)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode
        ending = "closed its stdout" if status is None else f"exited with status {status}"
        return self._break(AdapterExited(f"The adapter {ending}."))

    def _take(self, line: bytes) -> None:
        start = line[:200].decode(errors="replace").strip()
        try:
            data = json.loads(line)
            message = (Event if isinstance(data, dict) and "event" in data else Response).model_validate(data)
        except ValidationError as error:
            raise AdapterBroke(
                f"The adapter wrote {start!r}, which is not valid: {first_problem(error)}"
            ) from None
        except (ValueError, RecursionError):
            raise AdapterBroke(
                f"The adapter wrote {start!r} on stdout, which is not JSON. Use stderr."
            ) from None
        if isinstance(message, Event):
            if listener := self.listeners.get(message.client):
                listener(message)
        elif message.id not in self._pending:
            raise AdapterBroke(f"The adapter answered request {message.id}, which is not pending.")
        elif not (answer := self._pending.pop(message.id)).done():
            answer.set_result(message)

    def _break(self, error: AdapterBroke) -> None:
        self.broken = self.broken or error
        pending, self._pending = self._pending, {}
        for answer in pending.values():
            if not answer.done():
                answer.set_exception(self.broken)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the line'}: {problem['msg']}."
