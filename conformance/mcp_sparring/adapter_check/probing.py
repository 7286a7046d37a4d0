"""What a probe works with: the adapter, what it declared, and plain servers."""

import asyncio
import itertools
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mcp_sparring.adapter_check.conversation import Conversation
from mcp_sparring.bench.client import find
from mcp_sparring.bench.markers import Markers
from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.clients.errors import Broke, first_problem
from mcp_sparring.clients.messages import Connect, Item, Reply, Server
from mcp_sparring_mock import Mock, MockServer
from mcp_sparring_mock.revisions import LEGACY, Revision, Transport
from mcp_sparring_mock.script import as_script

Shape = TypeVar("Shape", bound=BaseModel)
TOOL = {"name": "echo", "description": "Says hello.", "result": "hello"}
_client_numbers = itertools.count(1)


class Untested(Exception):
    """The client kept a probe from the point that it is about."""


class Undeclared(Exception):
    """The adapter does not declare what a probe is about."""


class _Tools(BaseModel):
    tools: list[Item]


def shaped(shape: type[Shape], result: Any, op: str) -> Shape:
    try:
        return shape.model_validate(result, strict=True)
    except ValidationError as error:
        raise Broke(f"The result of `{op}` has the wrong shape, at {first_problem(error)}") from None


@dataclass
class Probing:
    adapter: Conversation
    hello: Hello
    mock: Mock
    patience: float
    markers: Markers = field(default_factory=Markers)

    @property
    def revision(self) -> Revision:
        return LEGACY if LEGACY in self.hello.revisions else max(self.hello.revisions)

    def serve(self, transport: Transport | None = None, **fields: Any) -> MockServer:
        """A server that forgives its client, whose faults are not the subject here."""
        script = as_script({"tools": [TOOL], "strict": False, **fields}, {})
        marked = self.markers.mark(script, self.mock.free_name("main"))
        return self.mock.serve(transport or self.hello.transports[0], marked)

    def begin_connect(self, server: MockServer, **params: Any) -> tuple[str, int]:
        """The new client's name, and the id of its `connect`."""
        client = f"c{next(_client_numbers)}"
        connect = Connect(servers=[Server.of(server)], revision=self.revision, **params)
        return client, self.adapter.send("connect", client, **connect.for_the_wire())

    async def connect(self, server: MockServer, **params: Any) -> tuple[str, str]:
        """A connected client, and its name for the server's tool."""
        client, number = self.begin_connect(server, **params)
        self.result_of(await self.response(number, "connect"), "connect")
        return client, self.tool_in(await self.result("list_tools", client))

    def tool_in(self, listing: dict[str, Any]) -> str:
        """What the client calls the server's tool."""
        tools = shaped(_Tools, listing, "list_tools").tools
        self.markers.trace(tools, "tools")
        if not (tool := find(tools, TOOL["name"])):
            raise Untested("`list_tools` gave none of a plain server's tools.")
        return tool.name

    async def hold_call(self, server: MockServer) -> tuple[str, int]:
        """A client, and the id of its call that waits at the gate named after the server."""
        client, tool = await self.connect(server)
        server.on("tools/call", do={"gate": server.name})
        number = self.adapter.send("call_tool", client, name=tool, arguments={})
        await self.held(server)
        return client, number

    async def held(self, server: MockServer) -> None:
        try:
            await server.gate(server.name).reached(timeout=self.patience)
        except TimeoutError:
            raise Untested("The client's request did not reach the server.") from None

    async def response(self, number: int, op: str, when: str = "") -> Reply:
        response = await self.adapter.response(number, f"`{op}`{when}", self.patience)
        if response.error and response.error.kind == "adapter":
            raise Broke(f"The adapter broke in `{op}`{when}: {response.error.message}")
        return response

    async def ask(self, op: str, client: str | None = None, /, when: str = "", **params: Any) -> Reply:
        return await self.response(self.adapter.send(op, client, **params), op, when)

    async def result(self, op: str, client: str | None = None, /, **params: Any) -> dict[str, Any]:
        return self.result_of(await self.ask(op, client, **params), op)

    def result_of(self, response: Reply, op: str) -> dict[str, Any]:
        if response.error is None:
            return response.result or {}
        if response.error.kind != "client":
            raise Broke(f"`{op}` is needed, and was `{response.error.kind}`: {response.error.message}")
        raise Untested(f"The client failed `{op}` with a plain server: {response.error.message}")

    async def answering(self, number: int, op: str, answers: dict[str, Any]) -> set[str]:
        """Answer events until that request has its response. Returns the names of those that asked."""
        asked = set()

        async def answer() -> None:
            while True:
                event = await self.adapter.events.get()
                if event.ask is not None and event.event in answers:
                    asked.add(event.event)
                    self.adapter.send("answer", ask=event.ask, result=answers[event.event])

        answerer = asyncio.create_task(answer())
        try:
            await self.response(number, op, " whose callbacks were answered")
        finally:
            answerer.cancel()
        return asked
