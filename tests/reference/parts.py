"""The factory that makes every part of the client, with the active overrides mixed in."""

import asyncio
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

log = logging.getLogger("reference")


@dataclass
class Caller:
    """The client's user: the settings and the callbacks that it gave."""

    timeouts: dict[str, float]
    handlers: list[str]
    ask: Callable
    emit: Callable
    revision: str | None = None
    extensions: Sequence[str] = ()


class Part:
    """A piece of the client. `parts` and `caller` are set before `__init__` runs."""

    parts: "Parts"
    caller: Caller


@functools.cache
def _mixed(part, mixins):
    return type(part.__name__, (*mixins, part), {}) if mixins else part


class Parts:
    def __init__(self, caller, overrides=()):
        """`overrides` are (part class, mixin) pairs. An earlier one wraps a later one."""
        self.caller = caller
        self.overrides = tuple(overrides)

    def make(self, part, *args, **kwargs):
        mixins = dict.fromkeys(mixin for target, mixin in self.overrides if issubclass(part, target))
        instance = object.__new__(_mixed(part, tuple(mixins)))
        instance.parts, instance.caller = self, self.caller
        instance.__init__(*args, **kwargs)
        return instance


class Tasks:
    """Background work that ends with its owner."""

    def __init__(self):
        self.running = set()

    def spawn(self, coroutine):
        task = asyncio.create_task(coroutine)
        self.running.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task):
        self.running.discard(task)
        if not task.cancelled() and task.exception():
            log.debug("background work ended with %s", type(task.exception()).__name__)

    async def wait(self, timeout=None):
        if others := self.running - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=timeout)

    async def cancel(self):
        # The HTTP library can swallow a cancellation that lands while it connects.
        while others := self.running - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=0.2)
