"""Waits for a client in a way that a busy machine cannot turn into a verdict."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any, TypeVar

from mcp_sparring.driver.process import AdapterProcess
from mcp_sparring.findings import Stuck
from mcp_sparring_mock import Entry, Exchange, Message, Mock
from mcp_sparring_mock.waiting import Changes

Found = TypeVar("Found")

#: A client that has sent this many messages in one case is in a loop.
RUNAWAY = 25_000
#: The hard limit of a wait, in units of its patience. Traffic extends it, so that loops are judged by count.
_HARD_LIMIT = 10
_SECONDS_PER_MESSAGE = 0.03
_POLL = 0.02


class Watch:
    """Time counts as quiet only while there is no traffic and the client neither uses nor wants the CPU."""

    def __init__(self, mock: Mock, adapter: AdapterProcess, patience: float) -> None:
        self._mock, self.adapter, self.patience = mock, adapter, patience
        #: The seconds of quiet that waits have sat through.
        self.waited = 0.0
        #: How many tool calls the clients have been asked to make.
        self.calls = 0
        self._entries = 0
        # Not the journal's own `until`, which writes out the journal at every time-out.
        self._changes = Changes()
        mock.journal.follow(self._count)

    def _count(self, entry: Entry) -> None:
        sent = isinstance(entry, Message) and entry.sender == "client"
        self._entries += sent or (
            isinstance(entry, Exchange) and (entry.verb, entry.endpoint) != ("POST", "mcp")
        )
        self.wake()

    def wake(self) -> None:
        """Something has happened that `until` may be waiting for."""
        self._changes.announce()

    async def result(self, answer: asyncio.Future[Found], what: str, patience: float | None = None) -> Found:
        """The answer. A client that keeps it back while no gate or delay holds it is stuck."""

        async def pause(seconds: float) -> None:
            await asyncio.wait([answer], timeout=seconds)

        patience = patience or self.patience
        if not await self._wait(answer.done, pause, what, patience, lambda: self._mock.holding):
            raise Stuck(f"The client hangs: {what} is still waiting after {patience:g} s with no traffic.")
        return answer.result()

    async def until(self, find: Callable[[], Found | None], patience: float | None = None) -> Found | None:
        """What `find` returns once that is true, or None after `patience` seconds of quiet."""

        async def pause(seconds: float) -> None:
            with contextlib.suppress(TimeoutError):
                await self._changes.until(find, min(seconds, _POLL))

        await self._wait(find, pause, "the case", patience or self.patience, lambda: False)
        return find() or None

    async def _wait(
        self,
        done: Callable[[], object],
        pause: Callable[[float], Any],
        what: str,
        patience: float,
        excused: Callable[[], bool],
    ) -> bool:
        tick, journal = min(0.25, patience / 3), self._mock.journal
        began = sampled = time.monotonic()
        quiet, activity = 0.0, journal.activity
        ping: asyncio.Future[Any] | None = None
        try:
            while not done():
                if self.adapter.broken:
                    raise self.adapter.broken
                await pause(tick)
                now = time.monotonic()
                if done() or now - sampled < tick:
                    continue
                moved = activity != journal.activity or excused() or self.adapter.is_working()
                # If this process was not running either, that time does not count.
                quiet = 0 if moved else quiet + min(now - sampled, 1.5 * tick)
                sampled, activity = now, journal.activity
                if quiet < patience - tick:
                    ping = None
                elif ping is None:
                    ping = self.adapter.send("ping")[1]
                elif ping.done():
                    return False
                self._enforce_limits(
                    what, now - began, max(patience, self.patience), blocked=ping is not None
                )
        finally:
            self.waited += quiet
        return True

    def _enforce_limits(self, what: str, seconds: float, patience: float, *, blocked: bool) -> None:
        if self._entries >= RUNAWAY:
            raise Stuck(
                f"The client is in a loop: it has sent {RUNAWAY:,} requests, and {what} has not ended."
            )
        if seconds > _HARD_LIMIT * patience + _SECONDS_PER_MESSAGE * self._entries:
            how = "blocks its adapter" if blocked else "keeps busy"
            raise Stuck(f"The client {how}, and {what} has not ended after {_HARD_LIMIT * patience:g} s.")
