"""Waiting, from plain or async code, for something that the mock's thread changes."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

Found = TypeVar("Found")


class Changes:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._waiters: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    def announce(self) -> None:
        with self._condition:
            self._condition.notify_all()
            waiters, self._waiters = self._waiters, {}
        for event, loop in waiters.items():
            with contextlib.suppress(RuntimeError):  # the waiter's loop has closed
                loop.call_soon_threadsafe(event.set)

    def wait(self, find: Callable[[], Found | None], timeout: float | None) -> Found:
        with self._condition:
            found = self._condition.wait_for(find, timeout)
        if not found:
            raise TimeoutError
        return found

    async def until(self, find: Callable[[], Found | None], timeout: float | None) -> Found:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return await _poll(find, timeout)
        async with asyncio.timeout(timeout):
            while True:
                changed = asyncio.Event()
                with self._condition:
                    self._waiters[changed] = asyncio.get_running_loop()
                if found := find():
                    return found
                await changed.wait()


async def _poll(find: Callable[[], Found | None], timeout: float | None) -> Found:
    """For a test on trio."""
    import anyio

    with anyio.fail_after(timeout):
        while not (found := find()):
            await anyio.sleep(0.002)
    return found
