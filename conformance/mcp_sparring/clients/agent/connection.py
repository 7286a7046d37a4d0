"""The operations of a client, done with a finished program.

Its tools are those that it offers its model, a call is the model's, and the result is what it sends next.
"""

import asyncio
import itertools
import re
import signal
import subprocess
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring.clients.agent.file import AgentFile
from mcp_sparring.clients.agent.offers import as_item, as_result, marker_of, may_be_called
from mcp_sparring.clients.agent.run import Exiting, Run
from mcp_sparring.clients.agent.setting import WORKING_FOLDER, Setting
from mcp_sparring.clients.errors import Unsupported
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.messages import Connect, Failure, Json, Notice, Reply, Server
from mcp_sparring.clients.tail import Tail
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring_mock.model.endpoint import MockModel, ModelRequest, start_model
from mcp_sparring_mock.model.script import ToolCall, Turn
from mcp_sparring_mock.model.talk import DialectName, OfferedTool
from mcp_sparring_mock.transports.listener import Listener

_OUTPUT_READ = 4_000
_LAST_LINES = 3
#: After so many equal calls in a row, an agent may say that its model is in a loop, and end the run.
_REPEATS = 3
_SUSPECTS_A_LOOP = re.compile(r"loop detect|\brepeat|identical", re.IGNORECASE)


@dataclass
class Stage:
    """What all the launches of one agent share."""

    file: AgentFile
    program: list[str]
    workspace: Workspace
    output: Tail = field(default_factory=Tail)
    #: The names of the program's own tools.
    own_tools: set[str] = field(default_factory=set)
    #: The servers, by name and URL, that its login command has succeeded with.
    logged_in: set[tuple[str, str | None]] = field(default_factory=set)
    connections: list["AgentConnection"] = field(default_factory=list)


class _Ended(Exception):
    """The program has exited, or was ended, with work to do."""


class AgentConnection:
    def __init__(self, stage: Stage, connect: Connect, listener: Callable[[Notice], None]) -> None:
        self._stage, self._connect, self._listener = stage, connect, listener
        self.programs: list[Exiting] = []
        self.model: MockModel | None = None
        #: That of its last request to the model.
        self.dialect: DialectName | None = None
        self._endpoint: Listener | None = None
        self._run: Run | None = None
        self._operations: set[Pending] = set()
        self._calls: list[ToolCall] = []
        self._closed = False
        # A program may read its configuration late, or again.
        in_use = any(other.is_running for other in stage.connections)
        self._home = stage.workspace.further_home() if in_use else stage.workspace.home
        stage.connections.append(self)
        self.connecting = self._begin(self._start())

    @property
    def is_running(self) -> bool:
        return not self.connecting.done() or not all(program.exited.done() for program in self.programs)

    @property
    def offered(self) -> list[OfferedTool]:
        return self._run.request.tools if self._run and self._run.request else []

    def perform(self, op: str, params: Json) -> Pending:
        if op == "close" and self._operations:
            # Only the clearing after a case comes to this.
            self._stop()
        return self._begin(self._perform(op, params))

    def cancel(self, operation: Pending) -> Pending:
        return self.perform("cancel", {})

    def answer(self, notice: Notice, answer: Json) -> None:
        raise NotImplementedError("An agent asks the suite nothing.")

    def release(self) -> None:
        self._stop()
        if self._endpoint:
            self._endpoint.stop()
        if self in self._stage.connections:
            self._stage.connections.remove(self)

    def _stop(self) -> None:
        self._closed = True
        if self._run:
            self._run.kill()
        for program in self.programs:
            program.kill()
        self.programs.clear()

    def _begin(self, work: Coroutine[Any, Any, Json]) -> Pending:
        async def reply() -> Reply:
            try:
                return Reply(result=await work)
            except Unsupported as error:
                return Reply(error=Failure(kind="unsupported", message=str(error)))
            except _Ended as error:
                return Reply(error=Failure(kind="client", message=str(error)))
            finally:
                self._operations.discard(pending)

        pending = asyncio.ensure_future(reply())
        self._operations.add(pending)
        return pending

    async def _start(self) -> Json:
        self.model, self._endpoint = await start_model(self._respond, [])
        self.model.follow(lambda request: self._run.note(request) if self._run else None)
        stage = self._stage
        setting = Setting(stage.file, stage.program, self._connect, self.model.url, self._home)
        setting.write_files()
        guarded = [server for server in self._connect.servers if server.oauth]
        if guarded and all((server.name, server.url) in stage.logged_in for server in guarded):
            # Its user logs in again only if the stored login no longer works.
            run = await self._launch(setting)
            if any(map(marker_of, self.offered)):
                return {}
            await run.finish()
        for server in guarded:
            await self._log_in(setting, server)
        run = await self._launch(setting)
        if not run.waits and (run.fault or run.program.exited.result() or not run.asked):
            raise self._ended(run, "before it asked its model" if not run.asked else "before any call")
        return {}

    async def _log_in(self, setting: Setting, server: Server) -> None:
        typed = self._stage.file.login_input
        program = self._spawn(setting, setting.login(server), typed=typed is not None)
        program.enter((typed or "").encode())
        if status := await asyncio.shield(program.exited):
            raise _Ended(f"The agent's login command {_exit(status)}.{self._last_words()}")
        self._stage.logged_in.add((server.name, server.url))

    async def _launch(self, setting: Setting) -> Run:
        file = self._stage.file
        program = self._spawn(setting, setting.command(), typed=file.input is not None)
        self._run = Run(program, setting.typed(), list(file.stop))
        await self._run.arrival()
        return self._run

    def _spawn(self, setting: Setting, argv: list[str], *, typed: bool = False) -> Exiting:
        if self._closed:
            raise _Ended("The agent was ended.")
        workspace, inlet = self._stage.workspace, self._stage.output.inlet
        program = Exiting(
            argv,
            workspace,
            env=workspace.bare_environment() | setting.environment(),
            cwd=self._home / WORKING_FOLDER,
            stdin=subprocess.PIPE if typed else subprocess.DEVNULL,
            stdout=inlet,
            stderr=inlet,
        )
        self.programs.append(program)
        return program

    async def _respond(self, request: ModelRequest) -> Turn | str:
        self.dialect = request.dialect
        return await self._run.respond(request) if self._run else "Done."

    async def _perform(self, op: str, params: Json) -> Json:
        run = self._run
        if op == "close":
            return await self._close()
        if self._closed or not run:
            raise Unsupported("An agent that has ended cannot be used again.")
        if op == "list_tools":
            own = self._stage.own_tools
            return {"tools": [as_item(tool) for tool in self.offered if tool.full_name not in own]}
        if op == "call_tool":
            return await self._call(run, params["name"], params.get("arguments", {}))
        raise Unsupported(f"A model cannot make an agent do `{op}`.")

    async def _call(self, run: Run, name: str, arguments: Any) -> Json:
        if run.request and not run.waits:
            raise self._ended(run, "before this call")
        tools = [tool for tool in self.offered if tool.full_name == name]
        if not tools:
            raise _Ended(f"The agent no longer offers {name!r} to its model.")
        if not all(may_be_called(tool, self._stage.own_tools) for tool in tools):
            raise Unsupported(
                f"The model calls only tools with a mock server's marker, and {name!r} has none."
            )
        if not isinstance(arguments, dict):
            raise Unsupported("The mock model's arguments are always an object.")
        call = ToolCall(tool=name, arguments=arguments)
        self._calls = [*self._calls, call][-_REPEATS:]
        await run.call(call)
        if not (run.waits and run.request):
            if self._calls.count(call) == _REPEATS and _SUSPECTS_A_LOOP.search(self._last_words()):
                raise Unsupported("The agent ends a run in which its model keeps making the same call.")
            raise self._ended(run, "in the middle of a call")
        return as_result(run.request.results[-1])

    async def _close(self) -> Json:
        was_closed, self._closed = self._closed, True
        if self._run and not was_closed:
            had_fault = self._run.fault
            await self._run.finish()
            if self._run.fault and not had_fault:
                raise _Ended(self._run.fault)
        return {}

    def _ended(self, run: Run, when: str) -> _Ended:
        if run.fault:
            return _Ended(run.fault)
        status = run.program.exited.result()
        message = f"The agent {_exit(status)} {when}.{self._last_words()}"
        if status < 0 and not self._closed:
            self._listener(Notice(event="crash", params={"type": "signal", "message": message}))
        return _Ended(message)

    def _last_words(self) -> str:
        """The end of its last paragraph, since an error's causes often take a line each."""
        lines = (line.strip(" |") for line in self._stage.output.last(_OUTPUT_READ).splitlines())
        groups = itertools.groupby(lines, lambda line: any(map(str.isalpha, line)))
        paragraphs = [list(group) for has_words, group in groups if has_words]
        said = [line[:300] for paragraph in paragraphs[-1:] for line in paragraph[-_LAST_LINES:]]
        return f" Its last words: {' '.join(said)}" if said else ""


def _exit(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"died of {signal.Signals(-status).name}"
