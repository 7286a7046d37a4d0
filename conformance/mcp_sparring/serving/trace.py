"""The journal as it grows: in words for a person, or as JSON lines for a file."""

import json
import threading
from collections import deque
from collections.abc import Callable

from mcp_sparring_mock.entries import KEPT_BYTES, Entry, Event, Exchange, Json, Message
from mcp_sparring_mock.journal import Journal

#: How far a reader may fall behind before it misses the oldest entries.
_BACKLOG = 20_000
_RECHECK = 0.02


class Follower:
    """Hands entries on from a thread of its own, so that a reader who stalls does not stall the mock.

    An HTTP exchange is handed on once its status is known.
    """

    def __init__(self, journal: Journal, take: Callable[[Entry], object]) -> None:
        self._take = take
        self._new: deque[Entry] = deque(maxlen=_BACKLOG)
        self._wake = threading.Event()
        self._ending = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        journal.follow(self._add)

    def finish(self, timeout: float | None) -> bool:
        """Hand on the rest. False if the reader did not take it in time."""
        self._ending = True
        self._wake.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _add(self, entry: Entry) -> None:
        self._new.append(entry)
        self._wake.set()

    def _run(self) -> None:
        unanswered: list[Entry] = []
        last = False
        while not last:
            self._wake.wait(_RECHECK if unanswered else None)
            self._wake.clear()
            last = self._ending
            due, unanswered = [*unanswered, *(self._new.popleft() for _ in range(len(self._new)))], []
            for entry in due:
                waits = isinstance(entry, Exchange) and entry.status is None and entry.ended is None
                (unanswered.append if waits and not last else self._take)(entry)
            if self._ending:
                self._wake.set()


def in_words(entry: Entry) -> str:
    who = entry.sender if isinstance(entry, Message) else "http" if isinstance(entry, Exchange) else "*"
    server = "" if entry.server == "main" else f"[{entry.server}] "
    text = str(entry).replace("\n", "\\n")
    return f"{entry.time:8.3f}  {who:6}  {server}{text}"


def as_json(entry: Entry) -> str:
    facts: Json = {"index": entry.index, "time": round(entry.time, 6), "server": entry.server}
    if isinstance(entry, Message):
        facts |= {"type": "message", "sender": entry.sender, "session": entry.session, "size": entry.size}
        facts |= {"text": _text(entry.raw)} if entry.body is None else {"body": entry.body}
    elif isinstance(entry, Exchange):
        facts |= {"type": "exchange", "verb": entry.verb, "url": entry.url, "headers": dict(entry.headers)}
        facts |= {} if entry.messages else {"text": _text(entry.body)}
        facts |= {"status": entry.status, "response_headers": dict(entry.response_headers)}
    elif isinstance(entry, Event):
        facts |= {"type": "event", "kind": entry.kind, "detail": entry.detail}
    return json.dumps(facts, default=str)


def _text(data: bytes) -> str:
    return data[:KEPT_BYTES].decode(errors="backslashreplace")
