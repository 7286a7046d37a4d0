"""One task: where it stands, and how each revision writes that."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.errors import INTERNAL_ERROR, INVALID_PARAMS, RpcError
from mcp_sparring_mock.script.offers import TaskPlan

#: Takes the answers that the task has collected, and gives the tool's result.
Work = Callable[[Json], Awaitable[Json]]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Task:
    def __init__(self, task_id: str, plan: TaskPlan, rounds: list[Json], work: Work) -> None:
        self.id, self.plan, self._work = task_id, plan, work
        self.status = "working"
        self.result: Json = {}
        self.error: RpcError | None = None
        self.inputs: Json = {}
        self.over = asyncio.Event()
        #: Held while it moves on, which may take an answer of the client's or a handler's.
        self.moving = asyncio.Lock()
        self._rounds, self._lag = list(rounds), plan.lag
        self._polls = 0
        self._created = self._updated = _now()

    @property
    def round(self) -> Json:
        """The requests of the round that it is in, if any."""
        return self._rounds[0] if self._rounds else {}

    @property
    def unanswered(self) -> Json:
        return {key: request for key, request in self.round.items() if key not in self.inputs}

    def end_round(self) -> None:
        del self._rounds[0]
        self._lag = self.plan.lag

    async def poll(self) -> None:
        self._polls += 1
        if self._polls <= self.plan.polls or self.over.is_set():
            return
        if self._rounds and not self.unanswered:
            if self._lag:
                self._lag -= 1
                return
            self.end_round()
        if self._rounds:
            self.move_to("input_required")
        elif not self.moving.locked():
            async with self.moving:
                await self.finish()

    async def finish(self) -> None:
        """End as planned. One that never ends goes on working."""
        if self.over.is_set():
            return
        ends = self.plan.ends
        try:
            if ends == "failed":
                raise RpcError(INTERNAL_ERROR, "The task's work broke down")
            if ends == "completed":
                self.result = await self._work(self.inputs)
        except RpcError as error:
            self.error, ends = error, "failed"
        self.move_to("working" if ends == "never" else ends)

    def move_to(self, status: str) -> None:
        if status != self.status and not self.over.is_set():
            self.status, self._updated = status, _now()
            if status not in ("working", "input_required"):
                self.over.set()

    def check_known(self) -> None:
        if self.status == "expired":
            raise RpcError(INVALID_PARAMS, f"Task has expired: {self.id}")

    def view(self, *, modern: bool) -> Json:
        """The task without its payload."""
        intervals, unit = self.plan.poll_ms[: self._polls + 1], "Ms" if modern else ""
        # In 2025-11-25 a tool's error fails the task too.
        failed = not modern and self.status == "completed" and self.result.get("isError")
        return {
            "taskId": self.id,
            "status": "failed" if failed else self.status,
            **({"statusMessage": str(self.error)} if self.error else {}),
            "createdAt": self._created,
            "lastUpdatedAt": self._updated,
            f"ttl{unit}": self.plan.ttl_ms,
            **({f"pollInterval{unit}": intervals[-1]} if intervals else {}),
        }

    def payload(self) -> Json:
        """What the extension adds to the view in `tasks/get`."""
        if self.status == "input_required":
            return {"inputRequests": self.unanswered or self.round}
        if self.status == "completed":
            return {"result": {"resultType": "complete", **self.result}}
        return {"error": self.error.error} if self.error else {}
