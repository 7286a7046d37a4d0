"""Gates: they hold a reply until the test releases it."""

import contextlib

from mcp_sparring_mock.waiting import Changes


class Gate:
    """Closed at first. Any thread may use it."""

    def __init__(self, name: str, opens_after: float | None = None) -> None:
        self.name = name
        self.is_open = False
        #: How many requests have come to it, and how many wait there now.
        self.arrivals = 0
        self.holding = 0
        self._opens_after = opens_after
        self._changes = Changes()

    def open(self) -> None:
        """Let through those that wait, and all that come later."""
        self.is_open = True
        self._changes.announce()

    def wait_reached(self, count: int = 1, timeout: float | None = 10) -> None:
        """Block until that many requests have come to the gate."""
        try:
            self._changes.wait(lambda: self.arrivals >= count, timeout)
        except TimeoutError:
            raise self._not_reached(count, timeout) from None

    async def reached(self, count: int = 1, timeout: float | None = 10) -> None:
        """`wait_reached` for async code."""
        try:
            await self._changes.until(lambda: self.arrivals >= count, timeout)
        except TimeoutError:
            raise self._not_reached(count, timeout) from None

    async def hold(self) -> None:
        """The mock's side: return once the gate is open."""
        self.arrivals += 1
        self.holding += 1
        self._changes.announce()
        try:
            with contextlib.suppress(TimeoutError):
                await self._changes.until(lambda: self.is_open, self._opens_after)
        finally:
            self.holding -= 1

    def _not_reached(self, count: int, timeout: float | None) -> TimeoutError:
        return TimeoutError(f"{self.arrivals} of {count} requests reached gate {self.name!r} in {timeout} s")
