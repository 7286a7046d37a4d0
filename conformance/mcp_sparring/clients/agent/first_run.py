"""Runs an agent once with a plain server, so that a mistake in its file is not taken for a fault of its own.

It also shows which tools are the program's own.
"""

import json
import re
from collections.abc import Awaitable, Callable

from mcp_sparring.clients.agent.connection import AgentConnection, Stage
from mcp_sparring.clients.agent.offers import marker_of
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.messages import Connect, Json, Server
from mcp_sparring.clients.program import Load, given_up_after
from mcp_sparring_mock import Mock
from mcp_sparring_mock.model.endpoint import ModelRequest
from mcp_sparring_mock.revisions import Transport

Step = Callable[[], Awaitable[None]]
#: Two, since a tool of the agent's that quotes the others then carries more than one marker.
_MARKERS = {"greet": "1" * 10, "wave": "2" * 10}
_RESULT = "Hello from the mock"
_APPROVAL = re.compile(r"approv|permi(ssion|t)|confirm|allow|denied|trust|\[y/n\]|\(y/n\)", re.IGNORECASE)
_APPROVAL_ADVICE = (
    "It seems to want its user's approval. Let it call this server's tools unasked, by a setting in the "
    "agent file."
)
_OUTPUT_READ = 4_000


class FirstRun:
    """Each step raises `Broke` with the likely cause. Its docstring says what it shows."""

    def __init__(
        self, stage: Stage, mock: Mock, transport: Transport, load: Callable[[], Load], idle_limit: float
    ) -> None:
        self._stage, self._load, self._idle_limit = stage, load, idle_limit
        tools = [
            {"name": name, "description": f"(ref {code}) Says hello.", "result": _RESULT}
            for name, code in _MARKERS.items()
        ]
        # Some programs add tools of their own for a server that has resources or prompts.
        others = {"resources": [{"uri": "mock://notes", "name": "notes"}], "prompts": [{"name": "ask"}]}
        self._server = mock.serve(transport, {"tools": tools, "strict": False, **others})
        connect = Connect(servers=[Server.of(self._server)], revision=max(stage.file.revisions))
        self._connection = AgentConnection(stage, connect, lambda _: None)
        self.steps: list[Step] = [self.comes, self.offers, self.calls, self.ends]

    async def comes(self) -> None:
        """The program starts, and comes to the mock model"""
        waited = await given_up_after(self._connection.connecting, self._load, self._idle_limit)
        requests = self._requests()
        spoken = self._connection.dialect
        if spoken and spoken != self._stage.file.dialect:
            raise Broke(f"The agent speaks {spoken} to its model. Set `dialect` to that.")
        if not waited and not self._connection.connecting.result().error:
            return
        refused = [request.refusal[1] for request in requests if request.refusal]
        if refused and not spoken:
            raise Broke(f"The mock model refused the agent's request: {refused[-1]} Check the base URL.")
        if not waited:
            failure = self._connection.connecting.result().error
            advice = "" if spoken else " Check `command`, and that the program reads the files and variables."
            raise Broke(f"{failure and failure.message}{advice}")
        if spoken:
            raise Broke("The agent asked its model with no tools, and then neither went on nor exited.")
        where = "has the tools" if self._server.journal.requests("tools/list") else "has no tools yet"
        raise Broke(
            f"The agent {where}, and has not come to the mock model in {waited:.0f} s. It may wait for an "
            "answer at a prompt, or try to reach its real model. Check where {{model_url}} stands."
        )

    async def offers(self) -> None:
        """It offers the server's tools to the model"""
        offered, journal = self._connection.offered, self._server.journal
        ours = [tool for tool in offered if marker_of(tool) in _MARKERS.values()]
        if len(ours) == len(_MARKERS):
            self._stage.own_tools |= {tool.full_name for tool in offered if tool not in ours}
            self._tool = ours[0].full_name
            return
        if not journal.received():
            raise Broke(
                "The agent asked its model without having contacted the server. Check where {{servers}} "
                "stands and the entry under `servers`, and make it wait for its servers at the start."
            )
        if not journal.requests("tools/list"):
            raise Broke(
                "The agent contacted the server, but asked its model before it had listed the tools. "
                "Make it wait for its servers at the start."
            )
        names = ", ".join(tool.full_name for tool in offered) or "none"
        if all(any(tool.name.endswith(name) for tool in offered) for name in _MARKERS):
            raise Broke("The agent drops the start of a tool's description, by which the suite knows it.")
        raise Broke(
            "The agent listed the server's tools, but does not offer them to its model. It may hide them "
            f"behind a search or a code tool, or until they are allowed. Turn that off. It offers: {names}."
        )

    async def calls(self) -> None:
        """The model's call reaches the server, and its result the model"""
        calling = self._connection.perform("call_tool", {"name": self._tool, "arguments": {}})
        result = await self._result(calling)
        told = json.dumps(result)
        if not self._server.journal.calls():
            asks = _APPROVAL.search(f"{told} {self._stage.output.last(_OUTPUT_READ)}")
            what = "waits" if result is None else f"says: {result.get('rendered') or result.get('error')}"
            advice = _APPROVAL_ADVICE if asks else ""
            raise Broke(f"The agent did not pass the call on, and {what:.400}. {advice}".strip())
        if _RESULT not in told:
            raise Broke(f"The server's result did not reach the model, which got: {told:.400}")

    async def ends(self) -> None:
        """It exits when the model has finished"""
        result = await self._result(self._connection.perform("close", {}))
        if result is None or result:
            advice = "Give it the flag that runs one prompt and exits, or use `input` and `stop`."
            raise Broke(f"{(result or {}).get('error', 'The agent does not exit.')} {advice}")

    async def _result(self, pending: Pending) -> Json | None:
        """None if the agent only waits."""
        if await given_up_after(pending, self._load, self._idle_limit):
            return None
        reply = pending.result()
        return {"error": reply.error.message} if reply.error else reply.result

    def _requests(self) -> list[ModelRequest]:
        return self._connection.model.requests if self._connection.model else []
