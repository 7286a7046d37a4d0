"""Starts the adapter of a run before the suite is loaded. Each takes about a second."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from mcp_sparring.clients.adapter.start import Ahead, ForkServer, Started
from mcp_sparring.clients.errors import Broke
from mcp_sparring.environments import launch_of, names_an_agent
from mcp_sparring.errors import UsageError
from mcp_sparring.settings import Settings


def _not_yet(line: str) -> NoReturn:
    """An install waits until the settings have been checked."""
    raise UsageError(line)


@contextmanager
def head_start(settings: Settings) -> Iterator[Ahead | None]:
    """None if anything is in the way. The run then comes to that itself, and reports it."""
    started: Ahead | None = None
    with suppress(UsageError, Broke):
        if not names_an_agent(settings):
            launch = launch_of(settings, _not_yet)
            started = ForkServer(launch) if launch.forks else Started.ahead(launch)
    try:
        yield started
    finally:
        if started:
            started.close()
