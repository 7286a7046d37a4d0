"""The journal as it grows: in words for a person, or as JSON lines for a file."""

import json
import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from mcp_sparring.errors import UsageError
from mcp_sparring_mock.entries import KEPT_BYTES, Entry, Event, Exchange, Json, Message
from mcp_sparring_mock.journal import Journal, cost
from mcp_sparring_mock.redaction import Secrets

#: How far a reader may fall behind, in bytes of memory.
_BACKLOG = 48 * 1024 * 1024
_RECHECK = 0.02


class Follower:
    """Hands entries on from a thread of its own. An HTTP exchange is handed on once its status is known.

    A reader who falls far behind misses the oldest entries, and `missed` is told how many.
    Without `missed`, the mock waits for the reader.
    """

    def __init__(
        self, journal: Journal, take: Callable[[Entry], object], missed: Callable[[int], None] | None = None
    ) -> None:
        self._take, self._tell_missed = take, missed
        self._new: deque[tuple[Entry, int]] = deque()
        self._backlog = self._missed = 0
        self._room = threading.Condition()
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
        size = cost(entry)
        with self._room:
            while self._backlog > _BACKLOG:
                if self._tell_missed or not self._thread.is_alive():
                    self._backlog -= self._new.popleft()[1]
                    self._missed += 1
                else:
                    self._room.wait(_RECHECK)
            self._new.append((entry, size))
            self._backlog += size
        self._wake.set()

    def _collect(self) -> list[Entry]:
        with self._room:
            new, missed = [entry for entry, _ in self._new], self._missed
            self._new.clear()
            self._backlog = self._missed = 0
            self._room.notify()
        if missed and self._tell_missed:
            self._tell_missed(missed)
        return new

    def _run(self) -> None:
        unanswered: list[Entry] = []
        last = False
        while not last:
            self._wake.wait(_RECHECK if unanswered else None)
            self._wake.clear()
            last = self._ending
            due, unanswered = [*unanswered, *self._collect()], []
            for entry in due:
                waits = isinstance(entry, Exchange) and entry.status is None and entry.ended is None
                (unanswered.append if waits and not last else self._take)(entry)
            if self._ending:
                self._wake.set()


def open_journal(path: Path, script: Path) -> TextIO:
    if path.resolve() == script.resolve():
        raise UsageError(f"--journal names the script itself, {path}. Choose another file.")
    try:
        # Appended to, because a client may launch a stdio server several times.
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise UsageError(f"Cannot write the journal to {path}: {error.strerror}.") from None
    return open(descriptor, "w", buffering=1)


def learn_from(entry: Entry, secrets: Secrets) -> None:
    exchange = (
        entry if isinstance(entry, Exchange) else entry.exchange if isinstance(entry, Message) else None
    )
    if exchange:
        for name, value in [*exchange.headers.items(), *exchange.form.items()]:
            secrets.learn_settings({name: value})
        secrets.learn_url(exchange.url)
        secrets.learn_message("" if exchange.messages else _text(exchange.body))
    if isinstance(entry, Message):
        secrets.learn_message(_text(entry.raw) if entry.body is None else entry.body)
    elif isinstance(entry, Event):
        secrets.learn_message(entry.detail)


def in_words(entry: Entry, secrets: Secrets) -> str:
    learn_from(entry, secrets)
    who = entry.sender if isinstance(entry, Message) else "http" if isinstance(entry, Exchange) else "*"
    server = "" if entry.server == "main" else f"[{entry.server}] "
    text = secrets.text(str(entry)).replace("\n", "\\n")
    return f"{entry.time:8.3f}  {who:6}  {server}{text}"


def as_json(entry: Entry, secrets: Secrets) -> str:
    learn_from(entry, secrets)
    facts: Json = {"index": entry.index, "time": round(entry.time, 6), "server": entry.server}
    if isinstance(entry, Message):
        facts |= {"type": "message", "sender": entry.sender, "session": entry.session, "size": entry.size}
        facts |= {"text": _text(entry.raw)} if entry.body is None else {"body": entry.body}
    elif isinstance(entry, Exchange):
        facts |= {"type": "exchange", "verb": entry.verb, "url": entry.url}
        facts |= {"headers": secrets.settings(entry.headers)}
        facts |= {} if entry.messages else {"text": _text(entry.body)}
        facts |= {"status": entry.status, "response_headers": dict(entry.response_headers)}
    elif isinstance(entry, Event):
        facts |= {"type": "event", "kind": entry.kind, "detail": entry.detail}
    return json.dumps(secrets.data(facts), default=str)


def _text(data: bytes) -> str:
    return data[:KEPT_BYTES].decode(errors="backslashreplace")
