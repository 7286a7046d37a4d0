"""One running server: its script, and all that it remembers."""

import asyncio
import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from mcp_sparring_mock.backend import Backend
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.placeholders import Address, Placeholders
from mcp_sparring_mock.protocol.errors import INTERNAL_ERROR, RpcError
from mcp_sparring_mock.protocol.inventory import Inventory
from mcp_sparring_mock.protocol.log import ServerLog
from mcp_sparring_mock.protocol.session import Session, Subscription, id_key
from mcp_sparring_mock.protocol.skills import Shelf
from mcp_sparring_mock.protocol.task import Task
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import SKILLS, TASKS, Transport
from mcp_sparring_mock.rulebook import Rulebook
from mcp_sparring_mock.script.actions import Action
from mcp_sparring_mock.script.auth import Client, OAuthControl
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.rules import Rule
from mcp_sparring_mock.shared import Shared

_MOST_ERRORS = 100


def _of_extensions(script: Script) -> Json:
    declared: Json = {}
    if any(tool.task for tool in script.tools or ()):
        declared["tasks"] = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
        declared["extensions"] = {TASKS: {}}
    if script.skills is not None:
        declared["resources"] = {"listChanged": True, "subscribe": True}
        declared["extensions"] = declared.get("extensions", {}) | {SKILLS: {}}
    return declared


class ServerState:
    def __init__(
        self,
        name: str,
        script: Script,
        transport: Transport,
        shared: Shared,
        key: str,
        group: Mapping[str, Address],
    ) -> None:
        self.name, self.script, self.transport, self.shared = name, script, transport, shared
        #: What its script calls it, and where each server of that script is. `name` is unique in the mock.
        self.key, self.group = key, group
        self.address = group[key]
        self.expand = Placeholders(self.address, group, filled=script.placeholders).expand
        self.record = shared.record
        self.log = ServerLog(shared.record, name, transport)
        self.rulebook = Rulebook(script.rules)
        self.inventory = Inventory(script, self.expand)
        self.shelf = Shelf(script.skills or [])
        self.capabilities = (
            self.inventory.capabilities() | _of_extensions(script)
            if script.capabilities is None
            else script.capabilities
        )
        #: They outlive sessions and launches.
        self.tasks: dict[str, Task] = {}
        #: Carries out the action `oauth`. None for a stdio server.
        self.control_oauth: Callable[[OAuthControl], None] | None = None
        #: `Mock` puts the right one here before the server starts.
        self.backend = Backend()
        self.sessions: list[Session] = []
        self.subscriptions: list[Subscription] = []
        self.replies = 0
        self._request_numbers = itertools.count(1)

    def changed_by(self, what: Rule | list[Action] | Client) -> None:
        """Something from outside its script."""
        if self.shared.history:
            self.shared.history.changes.append((self.name, self.record.now(), what))

    def breach(self, error: RpcError) -> None:
        """The client broke the protocol. Only a strict server refuses it for that."""
        self.log.note("breach", problem=str(error))
        if self.script.strict:
            raise error

    async def run_handler(self, handler: Callable[..., Any], argument: Any) -> Any:
        try:
            result = handler(argument)
            return await result if inspect.isawaitable(result) else result
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # pytest's own failures are no Exception
            self.shared.errors.append(error)
            del self.shared.errors[_MOST_ERRORS:]
            raise RpcError(INTERNAL_ERROR, f"The script's handler raised {error!r}") from None

    async def ask(self, session: Session, channel: Channel, request: Json) -> asyncio.Future[Message]:
        """Send a request to the client. The future gets its answer."""
        body = {"jsonrpc": "2.0", "id": f"server-{next(self._request_numbers)}", **request}
        answered = asyncio.Future[Message]()
        session.asked[id_key(body["id"])] = None, answered
        await channel.send(Reply(body))
        return answered

    def end_session(self, session: Session) -> None:
        session.ended = True
        if session in self.sessions:
            self.sessions.remove(session)
        self.backend.end(session)
