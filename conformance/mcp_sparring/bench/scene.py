"""All that one case has set up, and what it has found out on the way. The runner makes it and clears it."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring.bench.endings import Stuck, Unprovoked
from mcp_sparring.bench.login_style import LoginStyle
from mcp_sparring.bench.markers import Markers
from mcp_sparring.bench.story import Story
from mcp_sparring.bench.watch import Watch
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Subject
from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import Revision, Transport

#: The time-outs that are tried in turn, in units of the patience. A time-out also bounds what goes before the
#: fault, so a short one can fire too early. The last is longer than any pause that a client is allowed.
SHORT_TIMEOUTS = (0.1, 0.4, 1.5)
_SHORTEST_TIMEOUT = 0.3
#: After a check, how long a close may be quiet before the mock stops to help it along.
_CLOSE_UNAIDED = 0.3
_LONGEST_CLOSE = 5


@dataclass(frozen=True)
class Conditions:
    """What a check is run under."""

    transport: Transport
    revision: Revision
    patience: float
    options: Mapping[str, str] = field(default_factory=dict)
    policies: Mapping[str, str] = field(default_factory=dict)
    login: LoginStyle = field(default_factory=LoginStyle)
    #: Every client gets the short time-out.
    timed: bool = False
    #: How often a time-out has fired too early already.
    attempt: int = 0
    #: The extension that every client is told to switch on.
    extension: str | None = None

    @property
    def short_timeout(self) -> float:
        return round(
            max(_SHORTEST_TIMEOUT / SHORT_TIMEOUTS[0], self.patience) * SHORT_TIMEOUTS[self.attempt], 2
        )


class Scene:
    def __init__(self, subject: Subject, conditions: Conditions) -> None:
        self.subject, self.conditions = subject, conditions
        self.mock, self.markers = Mock(), Markers()
        self.story = Story(self.mock)
        self.watch = Watch(self.mock, subject, conditions.patience)
        self.tasks: list[asyncio.Task[Any]] = []
        self.resources = contextlib.ExitStack()
        #: Assertions about the journal, which hold however the check ends.
        self.leak_checks: list[Callable[[], None]] = []
        #: The file of the script that the check serves, if it is a saved case.
        self.fixture: str | None = None
        #: The check has seen for itself that the client was provoked.
        self.confirmed = False
        #: The features that the check asked for as it went.
        self.needed: set[str] = set()
        #: The duties that the suite did in the client's place.
        self.left_to_caller: set[str] = set()
        #: The short time-out, if a client got it, and how many operations failed after that long.
        self.timeout: float | None = None
        self.timeouts_fired = 0
        #: How many tool calls the clients have been asked to make.
        self.calls = 0
        self.slept = 0.0

    @property
    def waited(self) -> float:
        return self.watch.waited + self.slept + self.mock.delayed

    def shorten_timeout(self) -> float:
        """The short time-out. From now on every wait allows for it."""
        if self.timeout is None:
            self.timeout = self.conditions.short_timeout
            self.watch.patience += self.timeout
        return self.timeout

    async def end_tasks(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    async def settles(self, idle: Callable[[], bool]) -> bool:
        """No verdict hangs on this wait, so a client that is still busy is not waited for."""
        with contextlib.suppress(Stuck, Unprovoked, Broke, TimeoutError):
            async with asyncio.timeout(_LONGEST_CLOSE):
                return bool(await self.watch.until(idle, _CLOSE_UNAIDED))
        return False
