"""A `Subject` that is a finished program, launched anew for each `connect`."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mcp_sparring.clients.agent.connection import AgentConnection, Stage
from mcp_sparring.clients.agent.file import AgentFile
from mcp_sparring.clients.agent.first_run import FirstRun, Step
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.messages import Connect, Notice, Reply
from mcp_sparring.clients.program import Load
from mcp_sparring.clients.tail import KEPT
from mcp_sparring.clients.warden import end_strays
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import Transport

#: A step of the first run may be idle for this many times the patience.
_START_FACTOR = 5
OUTPUT_QUOTED = 2_000


class Agent:
    def __init__(self, launch: Launch, patience: float) -> None:
        self.workspace = Workspace()
        self._stage = Stage(AgentFile.model_validate(launch.agent), launch.argv, self.workspace)
        self.declaration = self._stage.file.declaration()
        self._patience, self._tried = patience, False
        self._chatter: set[str] = set()

    def warm_up(self) -> None:
        """Nothing can be begun: the first run needs the loop."""

    async def ready(self) -> None:
        problems = []
        for transport in () if self._tried else self.declaration.transports:
            try:
                with self.first_run(transport, _START_FACTOR * self._patience) as steps:
                    for step in steps:
                        await step()
            except Broke as error:
                said = self.output(OUTPUT_QUOTED).strip()
                problems.append(f"{error} " + (f"Its output:\n{said}" if said else "It printed nothing."))
            else:
                self._tried, self._chatter = True, set(map(_shape, self.output(KEPT).splitlines()))
                self.workspace.note_start_up(copy=True)
                return
        if problems:
            raise Broke(problems[0])

    @contextmanager
    def first_run(self, transport: Transport, idle_limit: float) -> Iterator[list[Step]]:
        self.mark_output()
        with Mock() as mock:
            try:
                yield FirstRun(self._stage, mock, transport, self.load, idle_limit).steps
            finally:
                self.discard()

    def open(self, connect: Connect, listener: Callable[[Notice], None]) -> AgentConnection:
        return AgentConnection(self._stage, connect, listener)

    def raise_if_broken(self) -> None:
        """An agent's exit is the outcome of an operation, and no break."""

    def ping(self) -> Pending:
        # One turn of the loop reads a request that has just come.
        return asyncio.ensure_future(asyncio.sleep(0.01, Reply(result={})))

    def load(self) -> Load:
        programs = [program for connection in self._stage.connections for program in connection.programs]
        loads = [program.load() for program in programs if not program.exited.done()]
        return Load(sum(load.seconds for load in loads), any(load.runnable for load in loads))

    def mark_output(self) -> None:
        self.discard()
        self._stage.output.forget()

    def output(self, limit: int) -> str:
        """Without the lines that it prints with a plain server too, which warn of nothing."""
        lines = self._stage.output.last(limit).splitlines(keepends=True)
        return "".join(line for line in lines if _shape(line) not in self._chatter)

    def discard(self) -> None:
        for connection in list(self._stage.connections):
            connection.release()
        end_strays(str(self.workspace.folder), self._stage.output.name)

    def close(self) -> None:
        self.discard()
        self._stage.output.close_inlet()
        self.workspace.close()


def _shape(line: str) -> str:
    """Without its times, ports and the ids of a run."""
    return re.sub(r"\b[0-9a-f]{4,}\b|\d+", "0", line.strip())
