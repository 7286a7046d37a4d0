"""The one interface to the client under test.

Nothing in it is particular to an adapter. A finished program behind a mock model fits it too: `open` launches
the program, an operation is a turn of the model, and what it cannot be made to do is `unsupported`.
"""

import asyncio
from collections.abc import Callable
from typing import Protocol

from mcp_sparring.clients.messages import Connect, Declaration, Json, Notice, Reply
from mcp_sparring.clients.program import Load
from mcp_sparring.clients.workspace import Workspace

#: An operation under way. It raises `Broke` if the client can no longer be reached.
Pending = asyncio.Future[Reply]


class Connection(Protocol):
    """One client with its servers, from `connect` on."""

    connecting: Pending

    def perform(self, op: str, params: Json) -> Pending:
        """Begin an operation. docs/adapter-protocol.md lists them."""

    def cancel(self, operation: Pending) -> Pending:
        """Give up that operation, as its caller would."""

    def answer(self, notice: Notice, answer: Json) -> None:
        """Hand the client the `result` or the `error` that it waits for."""

    def release(self) -> None:
        """It will not be used again."""


class Subject(Protocol):
    """The client under test, from one case to the next. Close it. Its coroutines all run on one loop."""

    workspace: Workspace

    @property
    def declaration(self) -> Declaration:
        """Known once it has been `ready`."""

    def warm_up(self) -> None:
        """Begin what takes time, without waiting for it."""

    async def ready(self) -> None:
        """Return when `open` can be called. Raises `Broke` if it cannot start."""

    def open(self, connect: Connect, listener: Callable[[Notice], None]) -> Connection: ...

    def raise_if_broken(self) -> None: ...

    def ping(self) -> Pending:
        """Done once all that the client has said so far has been heard."""

    def load(self) -> Load: ...

    def mark_output(self) -> None:
        """`output` starts here from now on."""

    def output(self, limit: int) -> str:
        """The end of what the client has printed for its user."""

    def discard(self) -> None:
        """End its processes. The next `ready` starts anew, with the same HOME."""

    def close(self) -> None: ...
