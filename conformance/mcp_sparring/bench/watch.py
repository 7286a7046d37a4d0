"""Waits for a client, and counts only the time that is the client's own."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from mcp_sparring.bench.endings import Hang, Runaway, Unprovoked
from mcp_sparring.bench.progress import Progress
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Pending, Subject
from mcp_sparring.clients.program import IDLE_CPU, Load
from mcp_sparring_mock import Mock
from mcp_sparring_mock.waiting import Changes

Found = TypeVar("Found")

#: A client that has sent this many requests in one case is in a loop.
MOST_REQUESTS = 25_000
#: So is one that has asked for this many tokens.
MOST_TOKEN_REQUESTS = 300
#: How much of its own time a client gets in one wait however busy it is, in units of the patience.
_HARD_LIMIT = 10
#: Progress extends that limit, so that a loop is judged by count.
_SECONDS_PER_STEP = 0.03
_LONGEST_LAG = 300
_POLL = 0.02
#: Only a handler that blocks keeps the mock at one thing for longer.
_LONGEST_TURN = 5


class Watch:
    """A client is *quiet* while it makes no progress, and neither uses nor wants the processor.

    That time is not counted while the suite is the slow one: while this loop or the mock's does not run,
    or the client waits for something that the suite has yet to do.
    """

    def __init__(self, mock: Mock, subject: Subject, patience: float) -> None:
        self._mock, self._subject, self.patience = mock, subject, patience
        #: The seconds of quiet that waits have sat through.
        self.waited = 0.0
        #: The seconds in which the mock or this loop was behind.
        self.lost = 0.0
        #: How many of the client's questions to its caller have no answer yet.
        self.questions = 0
        self._errands = self._prompts = 0
        self._progress = Progress(mock.journal)
        # Not the journal's own `until`, which writes out the journal at every time-out.
        self._changes = Changes()
        mock.journal.follow(lambda _: self.wake())

    def wake(self) -> None:
        """Something has happened that `until` may be waiting for."""
        self._changes.announce()

    def prompt(self) -> None:
        """The suite has given the client something new to do, so its patience starts again."""
        self._prompts += 1

    @contextlib.contextmanager
    def errand(self) -> Iterator[None]:
        """The suite does something for the client, such as a visit to the login page."""
        self._errands += 1
        try:
            yield
        finally:
            self._errands -= 1

    async def result(self, answer: asyncio.Future[Found], what: str, patience: float | None = None) -> Found:
        """The answer. A client that keeps it back while the suite holds nothing back hangs."""

        async def pause(seconds: float) -> None:
            await asyncio.wait([answer], timeout=seconds)

        def held() -> bool:
            return self._mock.holding or bool(self.questions)

        patience = patience or self.patience
        if not await self._wait(answer.done, pause, what, patience, held):
            raise Hang(f"The client hangs: {what} is still waiting after {patience:g} s with no progress.")
        return answer.result()

    async def until(self, find: Callable[[], Found | None], patience: float | None = None) -> Found | None:
        """What `find` returns once that is true, or None after `patience` seconds of quiet."""

        async def pause(seconds: float) -> None:
            with contextlib.suppress(TimeoutError):
                await self._changes.until(find, min(seconds, _POLL))

        await self._wait(find, pause, "the case", patience or self.patience, lambda: False)
        if found := find():
            await self.catch_up()
        return found or None

    async def catch_up(self) -> None:
        """Let the mock's thread finish what it is at: a request is in the journal before it meets a rule."""
        await asyncio.wait([asyncio.wrap_future(self._mock.next_turn())], timeout=_LONGEST_TURN)

    async def _wait(
        self,
        done: Callable[[], object],
        pause: Callable[[float], Awaitable[None]],
        what: str,
        patience: float,
        held: Callable[[], bool],
    ) -> bool:
        tick, limit = min(0.25, patience / 4), _HARD_LIMIT * max(patience, self.patience)
        quiet = own = on_hold = lag = 0.0
        sampled, mark = time.monotonic(), self._mark()
        before: Load | None = None
        beat: Future[None] | None = None
        ping: Pending | None = None
        try:
            while not done():
                self._subject.raise_if_broken()
                await pause(tick)
                now = time.monotonic()
                if done() or now - sampled < tick:
                    continue
                # If this process was not running, that time does not count.
                seconds = min(now - sampled, 1.5 * tick)
                self.lost += now - sampled - (seconds if beat is None or beat.done() else 0)
                sampled, load = now, self._subject.load()
                used, before = max(0, load.seconds - (before or load).seconds), load
                if beat is not None and not beat.done():
                    lag += seconds
                elif held():
                    on_hold += seconds
                elif self._errands and not self._mock.holding:
                    lag += seconds
                elif load.runnable or used > IDLE_CPU:
                    own += used
                else:
                    quiet, own = quiet + seconds, own + seconds
                if mark != (mark := self._mark()):
                    quiet, ping = 0, None
                caught_up = beat is not None and beat.done()
                if beat is None or caught_up:
                    beat = self._mock.next_turn()
                if quiet >= patience and caught_up:
                    # Its answer comes after all that the client has said, which may be what is awaited.
                    ping = ping or self._subject.ping()
                    await asyncio.wait([ping], timeout=tick)
                    if ping.done() and mark == self._mark():
                        self._subject.raise_if_broken()
                        return bool(done())
                self._enforce_limits(what, limit, own, on_hold, lag, blocked=ping is not None)
        finally:
            self.waited += quiet
        return True

    def _mark(self) -> object:
        return self._progress.mark, self._prompts

    def _enforce_limits(
        self, what: str, limit: float, own: float, on_hold: float, lag: float, *, blocked: bool
    ) -> None:
        for count, most, kind in (
            (self._progress.requests, MOST_REQUESTS, "requests"),
            (self._progress.token_requests, MOST_TOKEN_REQUESTS, "requests for a token"),
        ):
            if count >= most:
                raise Runaway(
                    f"The client is in a loop: it has sent {most:,} {kind}, and {what} has not ended."
                )
        if own > limit + _SECONDS_PER_STEP * self._progress.steps:
            how = "blocks its adapter" if blocked else "keeps busy"
            raise Runaway(f"The client {how}, and {what} has not ended after {limit:g} s of its own time.")
        if on_hold > limit + _HARD_LIMIT:
            raise Unprovoked(f"The client waits in {what} for something that the check holds back.")
        if lag > _LONGEST_LAG:
            raise Broke(f"The mock has not run for {_LONGEST_LAG} s. Does a handler block it?")
