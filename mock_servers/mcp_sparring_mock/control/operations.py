"""The operations of the control API. A method under `@operation` adds one, also to the OpenAPI document."""

import asyncio
import inspect
import os
import secrets
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from mcp_sparring_mock.control import documents
from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.export import as_json, learn_from
from mcp_sparring_mock.mock import Mock
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.script.base import Part
from mcp_sparring_mock.script.pasted import unwrap
from mcp_sparring_mock.script.problems import nearest
from mcp_sparring_mock.server import MockServer

MOST_SERVERS = 1_000
Method = TypeVar("Method", bound=Callable[..., Awaitable[Any]])


class Refusal(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


@dataclass(frozen=True)
class Operation:
    verb: str
    path: str
    status: int
    perform: Callable[..., Awaitable[Part | None]]

    def model(self, name: str) -> type[Part] | None:
        """Of the `body`, the `query` or the `return`."""
        model: type[Part] | None = inspect.get_annotations(self.perform).get(name)
        return model


OPERATIONS: list[Operation] = []


def operation(verb: str, path: str, status: int = 200) -> Callable[[Method], Method]:
    def add(perform: Method) -> Method:
        OPERATIONS.append(Operation(verb, path, status, perform))
        return perform

    return add


class Control:
    """Each server has a mock to itself, so tests that run at once share no gate and no journal."""

    def __init__(self) -> None:
        self._mocks: dict[str, Mock] = {}

    def close(self) -> None:
        # A real server's process may take seconds to end.
        with ThreadPoolExecutor(64) as pool:
            pool.map(Mock.close, list(self._mocks.values()))

    @operation("POST", "/servers", 201)
    async def start_server(self, body: documents.Start) -> documents.Server:
        """Start a script's servers."""
        if len(self._mocks) >= MOST_SERVERS:
            raise Refusal(
                429, f"{MOST_SERVERS:,} servers are running. Stop each with DELETE when its test ends."
            )
        script = body.script if isinstance(body.script, str) else unwrap(dict(body.script))
        mock = self._mocks[id := secrets.token_hex(6)] = Mock()
        try:
            await asyncio.to_thread(mock.serve, body.transport, script, upstream=body.upstream)
        except BaseException:
            self._mocks.pop(id).close()
            raise
        return await self.describe_server(id)

    @operation("GET", "/servers/{id}")
    async def describe_server(self, id: str) -> documents.Server:
        """Tell where the server is, and which of its rules have not been played."""
        mock, main = self._mock(id), self._server(id)
        return documents.Server(
            id=id,
            **dict(_address(main)),
            servers={name: _address(each) for name, each in main.servers.items()},
            unplayed=[f"{each.name}: {text}" for each in mock.servers for text in each.unplayed()],
            browser=mock.browser,
            ca_file=mock.ca_file if any(each.script.http.tls for each in mock.servers) else None,
        )

    @operation("DELETE", "/servers/{id}", 204)
    async def stop_server(self, id: str) -> None:
        """Close its port, end its processes, and forget its journal."""
        await asyncio.to_thread(self._mock(id).close)
        self._mocks.pop(id, None)

    @operation("POST", "/servers/{id}/rules", 204)
    async def add_rule(self, id: str, query: documents.Which, body: documents.NewRule) -> None:
        """Add a rule before all others. It counts its matches from now on."""
        self._server(id, query.server).add_rule(dict(body))

    @operation("POST", "/servers/{id}/actions", 204)
    async def take_actions(self, id: str, query: documents.Which, body: documents.Actions) -> None:
        """Take these steps now, unasked, in every session and subscription."""
        done = self._server(id, query.server).do(*(body.do if isinstance(body.do, list) else [body.do]))
        if body.wait:
            await asyncio.wrap_future(done)

    @operation("GET", "/servers/{id}/gates/{name}")
    async def wait_at_gate(self, id: str, name: str, query: documents.AwaitedArrivals) -> documents.Gate:
        """Wait until requests have come to the gate."""
        gate = self._mock(id).gate(name)
        await gate.reached(query.count, query.timeout)
        return documents.Gate(is_open=gate.is_open, arrivals=gate.arrivals, holding=gate.holding)

    @operation("POST", "/servers/{id}/gates/{name}/open", 204)
    async def open_gate(self, id: str, name: str) -> None:
        """Let through the requests that wait there, and all that come later."""
        self._mock(id).gate(name).open()

    @operation("GET", "/servers/{id}/requests")
    async def wait_for_requests(self, id: str, query: documents.AwaitedRequests) -> documents.Requests:
        """Wait until the client has sent a method, and give all such requests and notifications."""
        journal, hidden = self._server(id, query.server).journal, self._secrets(id)

        def found() -> list[Message]:
            return [each for each in journal.received(query.method) if each.method]

        try:
            await journal.until(lambda: len(found()) >= query.count, query.timeout)
        except TimeoutError as error:
            waited = f"{len(found())} of {query.count} requests {query.method} came in {query.timeout:g} s"
            text = f"{waited}. {str(error).partition('>. ')[2]}"
            raise Refusal(504, hidden.text(text) if hidden else text) from None
        return documents.Requests(requests=[_received(each, hidden) for each in found()])

    @operation("GET", "/servers/{id}/journal")
    async def read_journal(self, id: str, query: documents.Since) -> documents.Journal:
        """Give the messages, HTTP exchanges and events of all the script's servers, in order."""
        journal, hidden = self._mock(id).journal, self._secrets(id)
        entries = [documents.Entry(**as_json(each, hidden)) for each in journal if each.index >= query.start]
        return documents.Journal(entries=entries, dropped=journal.dropped)

    def _mock(self, id: str) -> Mock:
        if not (id in self._mocks and self._mocks[id].servers):
            raise Refusal(404, f"No server has the id {id!r:.80}. It may have been stopped.")
        return self._mocks[id]

    def _server(self, id: str, name: str = "main") -> MockServer:
        servers = {each.name: each for each in self._mock(id).servers}
        if name not in servers:
            raise Refusal(404, f"The script has no server {name!r:.80}. {nearest(name, servers)}")
        return servers[name]

    def _secrets(self, id: str) -> Secrets | None:
        """Only a real server has real credentials. With a script, a test may want to see what was sent."""
        if (upstream := self._server(id).upstream) is None:
            return None
        hidden = Secrets(os.environ, given=upstream.credentials)
        for entry in self._mock(id).journal:
            learn_from(entry, hidden)
        return hidden


def _address(server: MockServer) -> documents.Address:
    if server.transport == "stdio":
        return documents.Address(transport="stdio", command=server.command, args=server.args)
    return documents.Address(transport=server.transport, url=server.url)


def _received(message: Message, hidden: Secrets | None) -> documents.Received:
    facts = {"params": message.params, "reply": message.reply.body if message.reply else None}
    return documents.Received(
        index=message.index,
        method=str(message.method),
        accepted=message.accepted,
        headers=as_json(message.exchange, hidden)["headers"] if message.exchange else None,
        **(hidden.data(facts) if hidden else facts),
    )
