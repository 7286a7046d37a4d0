"""An adapter's process, read strictly: every line that breaks the protocol is kept as a fault."""

import asyncio
from typing import Any

from mcp_sparring.clients.adapter.process import AdapterProcess
from mcp_sparring.clients.adapter.start import Started
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.messages import Notice, Reply
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring.errors import UsageError

_STDERR_READ, _LINES_SHOWN = 20_000, 15


class Conversation:
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self.faults: list[str] = []
        self.events: asyncio.Queue[Notice] = asyncio.Queue()
        self._responses: dict[int, Pending] = {}
        try:
            self.process = AdapterProcess(Started(launch, workspace), self.faults)
        except Broke as error:
            raise UsageError(str(error)) from None

    def send(self, op: str, client: str | None = None, /, *, extra: Any = None, **params: Any) -> int:
        """Write a request and return its id. `extra` holds further keys of the request itself."""
        if client:
            self.process.listeners[client] = self.events.put_nowait
        number, pending = self.process.send(op, client, params, **(extra or {}))
        self._responses[number] = pending
        return number

    async def response(self, number: int, what: str, seconds: float) -> Reply:
        pending = self._responses[number]
        await asyncio.wait([pending], timeout=seconds)
        if not pending.done():
            raise Broke(f"No response to {what} in {seconds:g} s.")
        if error := pending.exception():
            raise Broke(f"{error} It had not answered {what}.")
        return pending.result()

    @property
    def stderr(self) -> str:
        return "\n".join(self.process.stderr(_STDERR_READ).splitlines()[-_LINES_SHOWN:])
