"""One running adapter."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from mcp_sparring.clients.adapter.start import Started
from mcp_sparring.clients.adapter.wire import PROTOCOL, Event, Hello, Response
from mcp_sparring.clients.errors import Broke, Exited, first_problem
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.messages import Json, Notice
from mcp_sparring.clients.program import given_up_after
from mcp_sparring.report.json_limits import LARGEST, excess

#: In one case. A client that logs every step of a loop still meets the limit on requests first.
_MOST_EVENTS, _MOST_EVENT_BYTES = 200_000, 64 * 1024 * 1024
_BYTES_PER_VALUE = 64
_MOST_FAULTS = 1_000


class AdapterProcess:
    def __init__(self, started: Started, faults: list[str] | None = None) -> None:
        """`greet` waits until it is ready.

        Given a list of `faults`, it reads strictly, and notes a bad line there in place of breaking.
        """
        self._started, self._faults = started, faults
        self.process, self._stderr = started.process, started.stderr
        self.pid, self.load, self.descendants = started.pid, started.load, started.descendants
        self._events = self._event_bytes = 0
        self._numbers = itertools.count(1)
        self._pending: dict[int, Pending] = {}
        self._reading: asyncio.Task[None] | None = None
        #: For each client, who hears its events.
        self.listeners: dict[str, Callable[[Notice], None]] = {}
        #: Set once it cannot be used any more.
        self.broken: Broke | None = None
        self._pipes: list[Any] = [self.process.stdin, self.process.stdout]

    async def greet(self, idle_limit: float) -> Hello:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LARGEST)
        output, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self.process.stdout
        )
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, self.process.stdin)
        self._pipes = [output, self._input]
        self._reading = asyncio.create_task(self._read(reader))
        _, answer = self.send("hello", params={"protocol": PROTOCOL})
        if waited := await given_up_after(answer, self.load, idle_limit):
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

    def begin_case(self) -> None:
        """Its stderr and the count of its events start again."""
        self._stderr.forget()
        self._events = self._event_bytes = 0

    def stderr(self, limit: int) -> str:
        """The end of what it has written in this case."""
        return self._stderr.last(limit)

    def kill(self) -> None:
        """End it and everything that it has started."""
        self._started.kill()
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
                while self.process.poll() is None:
                    await asyncio.sleep(0.01)
        return self.process.returncode

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            while line := await reader.readline():
                try:
                    self._take(line)
                except Broke as fault:
                    if self._faults is None or len(self._faults) >= _MOST_FAULTS:
                        raise
                    self._faults.append(str(fault))
        except ValueError:
            return self._break(
                Broke(f"The adapter wrote a line that is over the limit of {LARGEST >> 20} MiB.")
            )
        except Broke as error:
            return self._break(error)
        status = await self._exit_status(1)
        ending = "closed its stdout" if status is None else f"exited with status {status}"
        return self._break(Exited(f"The adapter {ending}."))

    def _take(self, line: bytes) -> None:
        strict = self._faults is not None
        if not (strict or line.strip()):
            return
        if limit := excess(line):
            raise Broke(f"The adapter wrote a line that is over the limit of {limit}.")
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
            self._count(message, line)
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

    def _count(self, event: Event, line: bytes) -> None:
        self._events += 1
        # Each small value takes far more memory than it does of the line.
        self._event_bytes += len(line) + _BYTES_PER_VALUE * (line.count(b"[") + line.count(b"{"))
        if self._events > _MOST_EVENTS or self._event_bytes > _MOST_EVENT_BYTES:
            raise Broke(
                f"The adapter floods the suite with events, the last of them `{event.event:.40}`. "
                f"The limit for one case is {_MOST_EVENTS:,} events or {_MOST_EVENT_BYTES >> 20} MiB."
            )

    def _break(self, error: Broke) -> None:
        self.broken = self.broken or error
        pending, self._pending = self._pending, {}
        for answer in pending.values():
            if not answer.done():
                answer.set_exception(self.broken)
