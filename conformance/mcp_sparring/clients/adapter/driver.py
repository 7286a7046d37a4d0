"""Keeps one warm adapter, and replaces it when it must."""

import itertools
from collections.abc import Callable

from mcp_sparring.clients.adapter.process import AdapterProcess
from mcp_sparring.clients.adapter.start import Started
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.messages import Connect, Declaration, Json, Notice
from mcp_sparring.clients.program import Load
from mcp_sparring.clients.workspace import Workspace

#: Starting may be idle for this many times the patience.
_START_FACTOR = 10
_STDERR_QUOTED = 4_000


class AdapterConnection:
    def __init__(
        self, process: AdapterProcess, name: str, connect: Connect, listener: Callable[[Notice], None]
    ) -> None:
        self._process, self._name = process, name
        self._numbers: dict[Pending, int] = {}
        process.listeners[name] = listener
        self.connecting = self.perform("connect", connect.for_the_wire())

    def perform(self, op: str, params: Json) -> Pending:
        number, pending = self._process.send(op, self._name, params)
        self._numbers[pending] = number
        pending.add_done_callback(self._numbers.pop)
        return pending

    def cancel(self, operation: Pending) -> Pending:
        return self._process.send("cancel", params={"id": self._numbers[operation]})[1]

    def answer(self, notice: Notice, answer: Json) -> None:
        self._process.send("answer", params={"ask": notice.ask, **answer})

    def release(self) -> None:
        self._process.listeners.pop(self._name, None)
        self._process.send("release", self._name)


class Driver:
    """A `Subject` that is an adapter."""

    declaration: Declaration

    def __init__(self, launch: Launch, patience: float, started: Started | None = None) -> None:
        self.workspace = started.workspace if started else Workspace()
        self._launch, self._patience = launch, patience
        self._process = AdapterProcess(started) if started else None
        self._greeted = False
        self._numbers = itertools.count(1)

    @property
    def _running(self) -> AdapterProcess:
        self._process = self._process or AdapterProcess(Started(self._launch, self.workspace))
        return self._process

    def warm_up(self) -> None:
        self._running  # noqa: B018

    async def ready(self) -> None:
        if self._process and self._process.broken:
            self.discard()
        process = self._running
        if not self._greeted:
            try:
                self.declaration = await process.greet(_START_FACTOR * self._patience)
            except Broke as error:
                self.discard()
                stderr = process.stderr(_STDERR_QUOTED).strip()
                said = f"Its stderr:\n{stderr}" if stderr else "Its stderr is empty."
                raise Broke(f"{error} {said}") from None
            self._greeted = True
            self.workspace.note_start_up()

    def open(self, connect: Connect, listener: Callable[[Notice], None]) -> AdapterConnection:
        return AdapterConnection(self._running, f"c{next(self._numbers)}", connect, listener)

    def raise_if_broken(self) -> None:
        if self._process and self._process.broken:
            raise self._process.broken

    def ping(self) -> Pending:
        return self._running.send("ping")[1]

    def load(self) -> Load:
        return self._process.load() if self._process else Load(0, runnable=False)

    def mark_output(self) -> None:
        self._running.begin_case()

    def output(self, limit: int) -> str:
        return self._process.stderr(limit) if self._process else ""

    def discard(self) -> None:
        if self._process:
            self._process.kill()
        self._process, self._greeted = None, False

    def close(self) -> None:
        self.discard()
        self.workspace.close()
