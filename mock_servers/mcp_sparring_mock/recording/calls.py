"""Sorts a journal by the client's messages: all that a real server said or did goes with one of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mcp_sparring_mock.comparing import same
from mcp_sparring_mock.entries import Entry, Event, Exchange, Message
from mcp_sparring_mock.revisions import META

_LISTEN = "subscriptions/listen"


@dataclass(eq=False)
class Call:
    """A request or a notification of the client. Without one, the launch of a stdio server."""

    message: Message | None
    began: float
    reply: Message | None = None
    #: The server's other messages, and its failures, in order.
    sequel: list[Message | Event] = field(default_factory=list)
    #: Those of the messages that belong to no request, and only came after this one.
    aside: set[Message] = field(default_factory=set)

    #: The mock gave up waiting, and answered in the server's place.
    timed_out: bool = False

    @property
    def exchange(self) -> Exchange | None:
        """If the real server has answered it."""
        exchange = self.message.exchange if self.message else None
        return exchange if exchange and exchange.relayed else None

    @property
    def method(self) -> str:
        return (self.message and self.message.method) or ""


def calls_in(entries: Iterable[Entry]) -> list[Call]:
    """Without those that never reached the server, or whose reply was too large to pass."""
    sorter = _Sorter()
    for entry in entries:
        if isinstance(entry, Event):
            sorter.event(entry)
        elif isinstance(entry, Message) and entry.sender == "client":
            sorter.asked(entry)
        elif isinstance(entry, Message) and entry.relayed:
            sorter.said(entry)
    return [call for call in sorter.calls if call not in sorter.void and not _was_turned_away(call)]


def _was_turned_away(call: Call) -> bool:
    exchange = call.message and call.message.exchange
    return bool(exchange and exchange.status and not (exchange.relayed or call.timed_out))


class _Sorter:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.void: set[Call] = set()
        #: By the client's message, and by its reply.
        self._of: dict[Entry | None, Call] = {}
        self._latest: dict[str, Call] = {}
        self._pending: dict[str, list[Call]] = {}

    def event(self, event: Event) -> None:
        if event.kind == "launch":
            self._add(Call(None, event.time), event.detail["session"])
        elif event.kind == "login":
            # The time that the user took is not the server's.
            for waiting in (call for calls in self._pending.values() for call in calls):
                waiting.began = event.time
        elif event.kind == "upstream":
            session = event.detail.get("session")
            call = self._of.get(event.cause) if session is None else self._current(session)
            if call and event.detail["how"] in ("down", "endless"):
                self.void.add(call)
            elif call and event.detail["how"] == "slow":
                call.timed_out = True
            elif call:
                call.sequel.append(event)

    def asked(self, message: Message) -> None:
        if message.method == "notifications/cancelled":
            pending = self._pending.get(message.session, [])
            cancelled = message.params.get("requestId")
            pending[:] = [call for call in pending if call.message and not same(call.message.id, cancelled)]
        elif message.method:
            call = self._of[message] = Call(message, message.time)
            self._add(call, message.session)
            if message.reply:
                self._of[message.reply] = call
            if message.kind == "request" and call.method != _LISTEN:
                self._pending.setdefault(message.session, []).append(call)

    def said(self, message: Message) -> None:
        pending = self._pending.get(message.session, [])
        # After a stream has been resumed, the reply comes on another exchange.
        resumed = (call for call in pending if call.message and same(call.message.id, message.id))
        if call := self._of.get(message) or (next(resumed, None) if message.kind == "response" else None):
            call.reply = message
            pending[:] = [other for other in pending if other is not call]
        elif message.method == "notifications/subscriptions/acknowledged":
            return
        elif call := self._cause(message, pending):
            call.sequel.append(message)
        elif call := self._current(message.session):
            call.sequel.append(message)
            call.aside.add(message)

    def _add(self, call: Call, session: str) -> None:
        self.calls.append(call)
        if call.method != _LISTEN:
            self._latest[session] = call

    def _current(self, session: str) -> Call | None:
        """The latest message, if no earlier request is still pending."""
        pending = self._pending.get(session)
        return pending[-1] if pending else self._latest.get(session)

    def _cause(self, message: Message, pending: list[Call]) -> Call | None:
        if f"{META}subscriptionId" in message.meta:
            return None
        if message.exchange and message.exchange.messages:
            return self._of.get(message.exchange.messages[0])
        if message.method == "notifications/progress":
            token = message.params.get("progressToken")
            tokens = ((call, call.message.meta.get("progressToken")) for call in pending if call.message)
            return next((call for call, its in tokens if same(its, token)), None)
        on_its_own_stream = message.exchange and message.transport == "http"
        return pending[-1] if pending and not on_its_own_stream else None
