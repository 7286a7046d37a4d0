"""The journal as it grows: for a person or a file."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from mcp_sparring.errors import UsageError
from mcp_sparring_mock.entries import Entry, Exchange, Message
from mcp_sparring_mock.export import learn_from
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
            if self._tell_missed:
                time.sleep(_RECHECK)  # A person can wait until the reply is out. A client should not.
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


def in_words(entry: Entry, secrets: Secrets) -> str:
    learn_from(entry, secrets)
    who = entry.sender if isinstance(entry, Message) else "http" if isinstance(entry, Exchange) else "*"
    server = "" if entry.server == "main" else f"[{entry.server}] "
    text = secrets.text(str(entry)).replace("\n", "\\n")
    return f"{entry.time:8.3f}  {who:6}  {server}{text}"
