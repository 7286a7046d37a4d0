"""One running server: its script, and all that it remembers."""

import asyncio
import inspect
import itertools
import json
import re
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import KEPT_BYTES, Event, Exchange, Json, Message
from mcp_sparring_mock.gates import Gate
from mcp_sparring_mock.journal import Record
from mcp_sparring_mock.protocol.catalogue import Catalogue
from mcp_sparring_mock.protocol.faults import INTERNAL_ERROR, Fault
from mcp_sparring_mock.protocol.session import Session, Subscription, id_key
from mcp_sparring_mock.reply import Encoded, Reply
from mcp_sparring_mock.revisions import META, MODERN, Transport
from mcp_sparring_mock.rulebook import Rulebook
from mcp_sparring_mock.script.base import DEEPEST
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.rules import Change

if TYPE_CHECKING:
    from mcp_sparring_mock.oauth.guard import Guard

#: The largest line or HTTP body that a server reads.
REQUEST_LIMIT = 32 * 1024 * 1024
_MOST_ERRORS = 100
_PLACEHOLDER = re.compile(r"\{\{mock\.(?:([\w-]+)\.)?(url|origin|port)\}\}")


@dataclass
class Shared:
    """What all the servers of a mock have in common."""

    gates_open_after: float | None
    record: Record = field(default_factory=Record)
    gates: dict[str, Gate] = field(default_factory=dict)
    #: What handlers, or the mock itself, have raised.
    errors: list[BaseException] = field(default_factory=list)
    #: How many `delay` actions are under way, and their seconds in all.
    delays: int = 0
    delayed: float = 0
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def gate(self, name: str) -> Gate:
        return self.gates.setdefault(name, Gate(name, self.gates_open_after))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.errors.append(error)


def _no_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [inner for item in nested for inner in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return False
    return True


class Host:
    def __init__(self, name: str, script: Script, transport: Transport, shared: Shared) -> None:
        self.name, self.script, self.transport, self.shared = name, script, transport, shared
        self.record = shared.record
        #: Both are empty for a stdio server.
        self.url = self.origin = ""
        #: The servers of its script, by the names that the script gives them.
        self.group: dict[str, Host] = {}
        #: None for a stdio server.
        self.guard: Guard | None = None
        self.rulebook = Rulebook(script.rules)
        self.catalogue = Catalogue(script, self.expand)
        self.capabilities = (
            self.catalogue.capabilities() if script.capabilities is None else script.capabilities
        )
        self.sessions: list[Session] = []
        self.subscriptions: list[Subscription] = []
        self.replies = 0
        self._request_numbers = itertools.count(1)

    @property
    def port(self) -> int | None:
        return urlsplit(self.origin).port

    def expand(self, value: Any, request: Message | None = None) -> Any:
        """Fill in the placeholders in a script's value."""
        if isinstance(value, dict):
            return {key: self.expand(item, request) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, request) for item in value]
        if not isinstance(value, str) or "{{" not in value:
            return value
        if request and value == "{{request.id}}":
            return request.id
        value = _PLACEHOLDER.sub(self._address, value)
        return value.replace("{{request.id}}", json.dumps(request.id)) if request else value

    def _address(self, found: re.Match[str]) -> str:
        host = self.group.get(found[1]) if found[1] else self
        return str(getattr(host, found[2])) if host else found[0]

    def note(self, kind: str, **detail: Any) -> Event:
        return self.record.add(Event(server=self.name, kind=kind, detail=detail))

    def breach(self, fault: Fault) -> None:
        self.note("breach", problem=str(fault))
        if self.script.strict:
            raise fault

    def parse(self, data: bytes, exchange: Exchange | None = None) -> Iterator[Message]:
        """The client's messages in a line or a body. They are not in the journal yet."""
        try:
            parsed = json.loads(data.decode(), parse_constant=_no_constant)
        except (ValueError, RecursionError):
            parsed = None
        if nests_too_deep(parsed):
            parsed = None
        batched = isinstance(parsed, list) and bool(parsed)
        bodies, raw = parsed if batched else [parsed], data[:KEPT_BYTES]
        for body in bodies:
            yield Message(
                server=self.name,
                sender="client",
                transport=self.transport,
                body=body,
                raw=raw,
                size=len(data) // len(bodies),
                exchange=exchange,
                batched=batched,
            )

    def log_sent(
        self, encoded: Encoded, session: Session | None, exchange: Exchange | None = None
    ) -> Message:
        reply, request = encoded.reply, encoded.reply.answers
        message = Message(
            server=self.name,
            sender="server",
            transport=self.transport,
            body=reply.body if reply.raw is None else None,
            raw=encoded.head,
            size=encoded.message_size,
            session=session.id if session else "",
            revision=request.revision if request else session.revision if session else None,
            exchange=exchange,
        )
        if request and request.reply is None:
            request.reply = message
        if message.kind == "request" and session and (asked := session.asked.get(id_key(message.id))):
            session.asked[id_key(message.id)] = message, asked[1]
        return self.record.add(message)

    async def run_handler(self, handler: Callable[..., Any], argument: Any) -> Any:
        try:
            result = handler(argument)
            return await result if inspect.isawaitable(result) else result
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # pytest's own failures are no Exception
            self.shared.errors.append(error)
            del self.shared.errors[_MOST_ERRORS:]
            raise Fault(INTERNAL_ERROR, f"The script's handler raised {error!r}") from None

    async def ask(self, session: Session, channel: Channel, request: Json) -> asyncio.Future[Message]:
        """Send a request to the client. The future gets its answer."""
        body = {"jsonrpc": "2.0", "id": f"server-{next(self._request_numbers)}", **request}
        answered = asyncio.Future[Message]()
        session.asked[id_key(body["id"])] = None, answered
        await channel.send(Reply(body))
        return answered

    async def publish(self, subscription: Subscription, method: str, params: Json) -> None:
        params = {**params, "_meta": {f"{META}subscriptionId": subscription.id}}
        await subscription.channel.send(Reply({"jsonrpc": "2.0", "method": method, "params": params}))

    async def change(self, change: Change) -> None:
        groups = {key.replace("resourceTemplates", "resources") for key in self.catalogue.replace(change)}
        if not change.announce:
            return
        for group in sorted(groups):
            await self._announce(f"notifications/{group}/list_changed", f"{group}ListChanged", None)
        if change.updated:
            await self._announce("notifications/resources/updated", "resourceSubscriptions", change.updated)

    async def _announce(self, method: str, wanted_as: str, uri: str | None) -> None:
        params = {"uri": uri} if uri else {}
        for subscription in list(self.subscriptions):
            if (wanted := subscription.wanted.get(wanted_as)) and (uri is None or uri in wanted):
                await self.publish(subscription, method, params)
        for session in list(self.sessions):
            if session.revision and session.revision < MODERN and (uri is None or uri in session.watched):
                await session.channel.send(Reply({"jsonrpc": "2.0", "method": method, "params": params}))

    def end_session(self, session: Session) -> None:
        session.ended = True
        if session in self.sessions:
            self.sessions.remove(session)
