"""The journal: one ordered record of everything that a mock saw and did."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar, overload

from mcp_sparring_mock.comparing import contains, same
from mcp_sparring_mock.entries import Entry, Event, Exchange, Json, Message
from mcp_sparring_mock.waiting import Changes, Found

#: Roughly how much memory the entries may take. Past it the middle is dropped, and the counts go on.
BUDGET = 96 * 1024 * 1024
_OVERHEAD = 2048
#: What a value of parsed JSON takes beside its text.
_PER_VALUE = 80
#: `count` tells this many methods apart. Further ones are counted from the entries.
_MOST_COUNTED = 10_000
_TAIL_SHOWN = 20

Kind = TypeVar("Kind", bound=Entry)


def cost(entry: Entry) -> int:
    """Roughly how much memory an entry keeps alive."""
    if isinstance(entry, Message):
        return _OVERHEAD + _content_cost(entry)
    if isinstance(entry, Exchange):
        head = len(entry.url) + sum(len(value) for _, value in entry.headers.raw)
        return _OVERHEAD + len(entry.body) + head
    return _OVERHEAD + (len(str(entry.detail)) if isinstance(entry, Event) else 0)


def _content_cost(message: Message) -> int:
    if message.body is None:
        return len(message.raw)
    # What the server sends is mostly the script's own, and takes no further memory.
    parsed = message.sender == "client" or message.relayed
    values = message.raw.count(b",") * message.size // len(message.raw) if parsed else 0
    return len(message.raw) + message.size + values * _PER_VALUE


class Record:
    """The writing side, which all the servers of a mock share."""

    def __init__(self) -> None:
        self.changes = Changes()
        #: Grows with every entry and every piece of a long message.
        self.activity = 0
        self.dropped = 0
        self.counts: Counter[tuple[str, str]] = Counter()
        self.listeners: list[Callable[[Entry], object]] = []
        self._began = time.monotonic()
        self._lock = threading.Lock()
        self._head: list[Entry] = []
        self._tail: deque[tuple[Entry, int]] = deque()
        self._head_cost = self._tail_cost = 0

    def now(self) -> float:
        return time.monotonic() - self._began

    def add(self, entry: Kind) -> Kind:
        with self._lock:
            entry.index, entry.time = len(self._head) + self.dropped + len(self._tail), self.now()
            if isinstance(entry, Message) and entry.sender == "client" and entry.method:
                key = entry.server, entry.method[:100]
                if key in self.counts or len(self.counts) < _MOST_COUNTED:
                    self.counts[key] += 1
            self._keep(entry)
        for listener in self.listeners:
            listener(entry)
        self.touch()
        return entry

    def touch(self) -> None:
        """An entry has changed."""
        self.activity += 1
        self.changes.announce()

    def entries(self) -> list[Entry]:
        with self._lock:
            return [*self._head, *(entry for entry, _ in self._tail)]

    def _keep(self, entry: Entry) -> None:
        size = cost(entry)
        if self._head_cost < BUDGET / 2:
            self._head.append(entry)
            self._head_cost += size
            return
        self._tail.append((entry, size))
        self._tail_cost += size
        while self._tail_cost > BUDGET / 2 and len(self._tail) > 1:
            self._tail_cost -= self._tail.popleft()[1]
            self.dropped += 1


class Journal:
    """The entries of one server, or of all. Any thread may read it. A `method` may be a pattern."""

    def __init__(self, record: Record, server: str | None = None) -> None:
        self._record = record
        self._server = server

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entry in self._record.entries() if self._server in (None, entry.server))

    def __str__(self) -> str:
        return "\n".join(f"{entry.time:7.3f} {entry.server}: {entry}" for entry in self)

    @property
    def dropped(self) -> int:
        """How many entries of the mock were dropped from the middle to bound its memory."""
        return self._record.dropped

    @property
    def activity(self) -> int:
        """A number that grows whenever anything happens at the mock."""
        return self._record.activity

    def now(self) -> float:
        """The present, on the clock of the entries."""
        return self._record.now()

    def follow(self, listener: Callable[[Entry], object]) -> None:
        """Call it with each new entry, on the mock's thread."""
        self._record.listeners.append(lambda entry: self._server in (None, entry.server) and listener(entry))

    def messages(self) -> list[Message]:
        return self._of(Message)

    def received(self, method: str | None = None) -> list[Message]:
        """All that the client sent, also what was turned away."""
        return [m for m in self._with(method) if m.sender == "client"]

    def sent(self, method: str | None = None) -> list[Message]:
        """What the server sent."""
        return [m for m in self._with(method) if m.sender == "server"]

    def requests(self, method: str | None = None) -> list[Message]:
        """The client's requests that the server took."""
        return [m for m in self.received(method) if m.kind == "request" and m.accepted]

    def notifications(self, method: str | None = None) -> list[Message]:
        """The client's notifications that the server took."""
        return [m for m in self.received(method) if m.kind == "notification" and m.accepted]

    def responses(self) -> list[Message]:
        """The client's answers to the server's requests."""
        return [m for m in self.received() if m.kind == "response"]

    def calls(self, name: str | None = None) -> list[Message]:
        """The `tools/call` requests that the server took."""
        return [m for m in self.requests("tools/call") if name in (None, m.params.get("name"))]

    def count(self, method: str) -> int:
        """How often the client sent that method, dropped entries included."""
        counts = self._record.counts.copy()
        total = sum(n for (at, sent), n in counts.items() if self._server in (None, at) and sent == method)
        return total or sum(message.method == method for message in self.received())

    def exchanges(
        self, verb: str | None = None, *, path: str | None = None, endpoint: str | None = None
    ) -> list[Exchange]:
        found = self._of(Exchange)
        return [
            x
            for x in found
            if verb in (None, x.verb) and path in (None, x.path) and endpoint in (None, x.endpoint)
        ]

    def events(self, kind: str | None = None) -> list[Event]:
        return [event for event in self._of(Event) if kind in (None, event.kind)]

    @property
    def cursors_received(self) -> list[Any]:
        return [m.params["cursor"] for m in self.requests() if m.params.get("cursor") is not None]

    @property
    def cursors_sent(self) -> list[Any]:
        return [m.result["nextCursor"] for m in self.sent() if "nextCursor" in m.result]

    def assert_requested(
        self, method: str, *, params: Json | None = None, times: int | None = None
    ) -> Message:
        """Fail unless the server took such a request, or exactly that many. Returns the last.

        `params` is a part of its parameters, as in a rule.
        """
        __tracebackhide__ = True
        found = [m for m in self.requests(method) if contains(m.params, params or {})]
        return self._expect(found, f"a request {method}" + (f" with {params}" if params else ""), times)

    def assert_called(self, name: str, arguments: Json | None = None, *, times: int | None = None) -> Message:
        """Fail unless that tool was called, with exactly these arguments if given. Returns the last call."""
        __tracebackhide__ = True
        given = [(m, m.params.get("arguments")) for m in self.calls(name)]
        found = [m for m, sent in given if arguments is None or same({} if sent is None else sent, arguments)]
        with_them = "" if arguments is None else f" with {arguments}"
        return self._expect(found, f"a call of {name!r}{with_them}", times)

    def assert_not_requested(self, method: str) -> None:
        __tracebackhide__ = True
        self._expect_none(self.requests(method), f"request {method}")

    def assert_not_called(self, name: str) -> None:
        __tracebackhide__ = True
        self._expect_none(self.calls(name), f"call of {name!r}")

    def assert_no_breaches(self) -> None:
        """Fail if the client sent what a strict server refuses."""
        __tracebackhide__ = True
        self._expect_none(self.events("breach"), "breach of the protocol")

    def _expect(self, found: list[Message], what: str, times: int | None) -> Message:
        __tracebackhide__ = True
        if times is not None and times < 1:
            raise ValueError(
                "`times` is 1 or more. For none, use `assert_not_called` or `assert_not_requested`."
            )
        if not found or times not in (None, len(found)):
            often = "" if times is None else " once" if times == 1 else f" {times} times"
            raise AssertionError(self._explained(f"Expected {what}{often}, and found {len(found) or 'none'}"))
        return found[-1]

    def _expect_none(self, found: Sequence[Entry], what: str) -> None:
        __tracebackhide__ = True
        if found:
            raise AssertionError(self._explained(f"Expected no {what}, and found {found[0]}"))

    @overload
    def wait_for(self, what: str, timeout: float | None = 10) -> Message: ...
    @overload
    def wait_for(self, what: Callable[[], Found | None], timeout: float | None = 10) -> Found: ...
    def wait_for(self, what: str | Callable[[], Any], timeout: float | None = 10) -> Any:
        """Block until the client has sent a method, or a function returns something true. Returns that."""
        try:
            return self._record.changes.wait(self._finder(what), timeout)
        except TimeoutError:
            raise TimeoutError(self._explained(f"Waited {timeout} s for {what}")) from None

    @overload
    async def until(self, what: str, timeout: float | None = 10) -> Message: ...
    @overload
    async def until(self, what: Callable[[], Found | None], timeout: float | None = 10) -> Found: ...
    async def until(self, what: str | Callable[[], Any], timeout: float | None = 10) -> Any:
        """`wait_for` for async code."""
        try:
            return await self._record.changes.until(self._finder(what), timeout)
        except TimeoutError:
            raise TimeoutError(self._explained(f"Waited {timeout} s for {what}")) from None

    def _finder(self, what: str | Callable[[], Any]) -> Callable[[], Any]:
        if callable(what):
            return what
        return lambda: next((m for m in self.received(what) if m.accepted), None)

    def _explained(self, problem: str) -> str:
        last = str(self).splitlines()[-_TAIL_SHOWN:]
        return (
            "\n".join([f"{problem}. The journal ends with:", *last])
            if last
            else f"{problem}. No client came."
        )

    def _of(self, kind: type[Kind]) -> list[Kind]:
        return [entry for entry in self if isinstance(entry, kind)]

    def _with(self, method: str | None) -> list[Message]:
        return [m for m in self.messages() if method is None or fnmatchcase(m.method or "", method)]
