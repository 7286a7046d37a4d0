"""The process of the control API, which lasts as long as whoever started it."""

import contextlib
import json
import os
import resource
import select
from collections.abc import Callable

from mcp_sparring.serving.process import stop_requested
from mcp_sparring_mock import Mock
from mcp_sparring_mock.control.app import ControlApp
from mcp_sparring_mock.control.operations import Control
from mcp_sparring_mock.transports.listener import Listener
from mcp_sparring_mock.transports.ports import listen

_RECHECK = 0.05
#: Enough for the most servers with their connections.
_DESCRIPTORS = 16_384


def serve_control(parent: int) -> None:
    stop, is_abandoned = stop_requested(), _watch(parent)
    _allow_descriptors()
    with contextlib.closing(Control()) as control, Mock() as host:
        # The first server of a process pays for imports, which no test should wait for.
        host.http(tools=1, rules=[{"do": "error"}]).stop()
        listening = listen()
        app = ControlApp(control, listening.getsockname()[1])
        listener = Listener(app, listening, None, lambda: None)
        host.submit(listener.start()).result()
        with contextlib.suppress(BrokenPipeError):
            os.write(1, json.dumps({"url": app.url, "token": app.token}).encode() + b"\n")
            while not (stop.wait(_RECHECK) or is_abandoned()):
                pass
        host.submit(_stop(listener)).result()


async def _stop(listener: Listener) -> None:
    listener.stop()


def _watch(parent: int) -> Callable[[], bool]:
    """Behind a launcher such as uvx, which outlives the starter, only the pipe to stdin tells of its end."""
    stdin = select.poll()
    stdin.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    was_open = not stdin.poll(0)
    return lambda: os.getppid() != parent or (was_open and bool(stdin.poll(0)))


def _allow_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
