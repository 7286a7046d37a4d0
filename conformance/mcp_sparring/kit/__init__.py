"""The Python kit: what a class with four async methods needs to be an adapter. `host` runs it.

It needs only the standard library, so it runs in any client's environment.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import itertools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_sparring.kit.host import Host

Json = dict[str, Any]

_ask_numbers = itertools.count(1)


@dataclass
class Server:
    """One server to connect to: `command` and `args` for stdio, `url` for the others."""

    name: str
    transport: str
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    bearer: str | None = None
    api_key: Json | None = None
    oauth: Json | None = None
    prefix: str | None = None
    tools: list[str] | None = None
    inbound_headers: dict[str, str] | None = None
    enabled: bool = True
    start: str | None = None

    @classmethod
    def parse(cls, data: Json) -> Server:
        return cls(**{known.name: data[known.name] for known in fields(cls) if known.name in data})


@dataclass
class Config:
    """The parameters of `connect`."""

    servers: list[Server]
    revision: str
    timeouts: dict[str, Any]
    options: dict[str, str]
    handlers: list[str]
    extensions: list[str] = field(default_factory=list)

    @property
    def server(self) -> Server:
        """The only server, for a client without `multi-server`."""
        return self.servers[0]

    @property
    def timeout(self) -> Any:
        """Seconds that the client should allow a request. With `default-timeout`, None leaves its default."""
        return self.timeouts["request"]


def choice(description: str, default: str, *others: str) -> Json:
    """An entry of `Adapter.options` with a fixed set of values."""
    return {"description": description, "default": default, "values": [default, *others]}


class Unsupported(Exception):
    """Raise it when the client has no way to do what the driver asks."""


class Refused(Exception):
    """`ask` raises it when the driver wants the client's callback to fail."""


class Adapter:
    """Subclass it and write `connect(config)`, `list_tools()`, `call_tool(name, arguments)` and `close()`.

    The kit makes one instance for each client. A method gets those of the operation's parameters
    that it names, and returns JSON values or pydantic models in the shapes of MCP.
    """

    name: str = ""
    version: str = "unknown"
    transports: Sequence[str] = ("stdio", "http")
    revisions: Sequence[str] = ("2025-11-25",)
    features: Sequence[str] = ()
    features_not_in: Mapping[str, Sequence[str]] = {}
    lacks: Sequence[str] = ()
    duties: Mapping[str, str] = {}
    default_timeout: float | None = None
    options: Mapping[str, Json] = {}
    policies: Mapping[str, str] = {}
    #: The client's own `logging` loggers. What they write becomes `log` events.
    loggers: Sequence[str] = ()

    #: For contexts that `connect` enters. The default `close` leaves them, in the same task.
    stack: contextlib.AsyncExitStack
    _host: Host
    _client: str

    async def close(self) -> None:
        await self.stack.aclose()

    def emit(self, event: str, params: Any) -> None:
        """Tell the driver what the client told its caller. Any thread may call it."""
        if self._client in self._host.connections:
            self._host.write({"event": event, "client": self._client, "params": params})

    async def ask(self, event: str, params: Any) -> Json:
        """Let the driver answer a callback of the client. Any loop may await it."""
        number = next(_ask_numbers)
        answered = self._host.asks[number] = concurrent.futures.Future()
        self._host.write({"event": event, "client": self._client, "params": params, "ask": number})
        answer = await asyncio.wrap_future(answered)
        if "error" in answer:
            raise Refused(answer["error"])
        return dict(answer["result"])

    async def in_connect_task(self, job: Callable[[], Awaitable[Any]]) -> Any:
        """From an operation, run `job` in the task of `connect` and `close`, to enter or leave a context."""
        return await self._host.connections[self._client].run_as_owner(job)
