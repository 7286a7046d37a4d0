"""What all the servers of a mock have in common."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring_mock.gates import Gate
from mcp_sparring_mock.history import History
from mcp_sparring_mock.journal import Record


@dataclass
class Shared:
    gates_open_after: float | None
    record: Record = field(default_factory=Record)
    history: History | None = None
    gates: dict[str, Gate] = field(default_factory=dict)
    #: What handlers, or the mock itself, have raised.
    errors: list[BaseException] = field(default_factory=list)
    #: How many `delay` actions are under way, and their seconds in all.
    delays: int = 0
    delayed: float = 0
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def gate(self, name: str) -> Gate:
        return self.gates.setdefault(name, Gate(name, self.gates_open_after))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.errors.append(error)
