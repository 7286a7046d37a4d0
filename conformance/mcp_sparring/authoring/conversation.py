"""An adapter's process, read strictly: every line that breaks the protocol is kept as a fault."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.process import first_problem
from mcp_sparring.driver.wire import Event, Response
from mcp_sparring.driver.workspace import Workspace
from mcp_sparring.errors import UsageError

_LONGEST_LINE = 64 * 1024 * 1024


class Fault(Exception):
    """The adapter broke the protocol."""


class Conversation:
    def __init__(self, process: asyncio.subprocess.Process, stderr: Path) -> None:
        self.process = process
        self.faults: list[str] = []
        self.events: asyncio.Queue[Event] = asyncio.Queue()
        self._stderr = stderr
        self._numbers = itertools.count(1)
        self._clients: set[str] = set()
        self._responses: dict[int, asyncio.Future[Response]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, launch: Launch, workspace: Workspace) -> Self:
        stderr = workspace.folder / "stderr"
        try:
            with stderr.open("wb") as file:
                process = await asyncio.create_subprocess_exec(
                    *launch.argv,
                    cwd=launch.cwd or workspace.work,
                    env=workspace.environment() | launch.env,
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=file,
                    limit=_LONGEST_LINE,
                    start_new_session=True,
                )
        except OSError as error:
            raise UsageError(f"Could not start the adapter {launch.argv[0]!r}: {error.strerror}.") from error
        workspace.guard(process.pid, alive=True)
        return cls(process, stderr)

    def send(self, op: str, client: str | None = None, /, *, extra: Any = None, **params: Any) -> int:
        """Write a request and return its id. `extra` holds further keys of the request itself."""
        number = next(self._numbers)
        request = {"id": number, "op": op, "params": params, **(extra or {})}
        if client:
            request["client"] = client
            self._clients.add(client)
        self._responses[number] = asyncio.get_running_loop().create_future()
        assert self.process.stdin
        self.process.stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
        return number

    async def response(self, number: int, what: str, seconds: float) -> Response:
        waiting = self._responses[number]
        either: list[asyncio.Future[Any]] = [waiting, self._reader]
        await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if waiting.done():
            return waiting.result()
        if self._reader.done():
            raise Fault(f"The adapter ended before it answered {what}.")
        raise Fault(f"No response to {what} in {seconds:g} s.")

    async def end_input(self, seconds: float) -> bool:
        """Close stdin, and say whether the adapter then exits."""
        assert self.process.stdin
        self.process.stdin.close()
        # Not `wait`, which also waits for children that hold the adapter's pipes.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.process.returncode is None:
                    await asyncio.sleep(0.01)
        return self.process.returncode is not None

    async def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        await self.end_input(5)
        await asyncio.wait([self._reader], timeout=1)

    @property
    def stderr(self) -> str:
        return "\n".join(self._stderr.read_text(encoding="utf-8", errors="replace").splitlines()[-15:])

    async def _read(self) -> None:
        assert self.process.stdout
        try:
            async for line in self.process.stdout:
                try:
                    self._accept(line)
                except Fault as fault:
                    self.faults.append(f"{fault} The line: {line.decode(errors='replace').strip()[:200]!r}")
        except ValueError:
            self.faults.append(f"A line on stdout is longer than {_LONGEST_LINE} bytes.")

    def _accept(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode())
        except ValueError:
            message = None
        if not (isinstance(message, dict) and message.keys() & {"id", "event"}):
            raise Fault("Stdout is for responses and events alone: print everything else on stderr.")
        try:
            parsed = (Event if "event" in message else Response).model_validate(message, strict=True)
        except ValidationError as error:
            raise Fault(f"A message has the wrong shape, at {first_problem(error)}") from None
        if isinstance(parsed, Event):
            if parsed.client not in self._clients:
                raise Fault("An event names a client that the driver did not make.")
            self.events.put_nowait(parsed)
        elif parsed.id not in self._responses or self._responses[parsed.id].done():
            raise Fault("Each request gets one response, under its own id.")
        else:
            self._responses[parsed.id].set_result(parsed)
            if (parsed.result is None) == (parsed.error is None):
                raise Fault("A response has either a `result` object or an `error`.")
