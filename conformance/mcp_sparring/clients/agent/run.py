"""One launch of an agent, and its conversation with the model that the suite plays."""

import asyncio
import contextlib
import signal
import threading
from concurrent.futures import Future
from typing import Any

from mcp_sparring.clients.program import Program
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring_mock.model.endpoint import ModelRequest
from mcp_sparring_mock.model.script import ToolCall, Turn

_DONE = Turn(say="Done.")
#: Titles, summaries and the like take a few requests that the suite has not asked for.
_MOST_UNASKED = 30
_BETWEEN_SIGNALS = 0.3


class Exiting(Program):
    """A program whose exit can be awaited."""

    def __init__(self, argv: list[str], workspace: Workspace, **how: Any) -> None:
        super().__init__(argv, workspace, **how)
        status: Future[int] = Future()
        status.set_running_or_notify_cancel()
        threading.Thread(target=lambda: status.set_result(self.process.wait()), daemon=True).start()
        self.exited = asyncio.wrap_future(status)

    def enter(self, typed: bytes) -> None:
        """If it was given a pipe for stdin. That stays open, as a terminal does."""
        if stdin := self.process.stdin:
            with contextlib.suppress(OSError):
                stdin.write(typed)
                stdin.flush()

    def kill(self) -> None:
        super().kill()
        if self.process.stdin:
            with contextlib.suppress(OSError):
                self.process.stdin.close()


class Run:
    """The agent's request to its model is held open until the suite knows what the model is to say."""

    def __init__(self, program: Exiting, typed: bytes, stop: list[str]) -> None:
        self.program, self._stop = program, stop
        #: The request that waits for the model's answer, or the last that did.
        self.request: ModelRequest | None = None
        #: It has asked its model for something, though perhaps with no tool to offer.
        self.asked = False
        #: Why the suite has ended it, if it has.
        self.fault: str | None = None
        self._turn: asyncio.Future[Turn] | None = None
        self._next: asyncio.Future[None] | None = asyncio.Future()
        self._unasked = 0
        program.enter(typed)

    @property
    def waits(self) -> bool:
        """Whether it waits for its model."""
        return bool(self._turn and not self._turn.done() and not self.program.exited.done())

    async def respond(self, request: ModelRequest) -> Turn:
        self.asked = True
        if not (self._next and not self._next.done() and self._is_awaited(request)):
            self._count_unasked()
            return _DONE
        self.request, self._turn = request, asyncio.Future()
        self._next.set_result(None)
        return await self._turn

    def note(self, request: ModelRequest) -> None:
        """Of a request that the model has answered, also one that never came to `respond`."""
        if request.refusal and request.refusal[0] == 413:
            self._end(f"The agent floods its model, and was ended. {request.refusal[1]}.")
        elif request.refusal:
            self._count_unasked()

    async def arrival(self) -> None:
        """Until it waits for its model, or has exited."""
        assert self._next
        awaited: list[asyncio.Future[Any]] = [self._next, self.program.exited]
        await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)

    async def call(self, call: ToolCall) -> None:
        assert self._turn
        self._next = asyncio.Future()
        self._turn.set_result(Turn(call=[call]))
        await self.arrival()

    async def finish(self) -> None:
        """Let the model end its turn, and the user the program. Returns when that has exited."""
        self._next = None
        self._answer_held()
        stdin = self.program.process.stdin
        if stdin and not self.program.exited.done():
            await self._at_rest()
            if not self._stop:
                stdin.close()
            for name in self._stop:
                self.program.process.send_signal(signal.Signals[name])
                await self._at_rest()
        await asyncio.shield(self.program.exited)

    def kill(self) -> None:
        self._next = None
        self.program.kill()
        self._answer_held()

    def _answer_held(self) -> None:
        if self._turn and not self._turn.done():
            self._turn.set_result(_DONE)

    def _is_awaited(self, request: ModelRequest) -> bool:
        """A request with no tools may be for a title. A program that then exits has had none to offer."""
        if self.request:
            return bool(request.results)
        return bool(request.tools) or self.program.process.stdin is not None

    async def _at_rest(self) -> None:
        while not (await asyncio.wait([self.program.exited], timeout=_BETWEEN_SIGNALS))[0]:
            if not self.program.load().runnable:
                return

    def _count_unasked(self) -> None:
        self._unasked += 1
        if self._unasked > _MOST_UNASKED:
            self._end(f"The agent asks its model without end, and was ended after {_MOST_UNASKED} requests.")

    def _end(self, fault: str) -> None:
        self.fault = self.fault or fault
        self.program.kill()
