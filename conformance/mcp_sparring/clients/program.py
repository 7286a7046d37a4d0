"""A running process of the client under test, with all that it starts."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil

from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.workspace import Workspace

#: A start-up that keeps the CPU busy, such as a compilation, gets this many seconds.
_LONGEST_START = 300
_TICK = 0.25
#: One tick of the kernel's clock can be an idle runtime's housekeeping.
IDLE_CPU = 0.015


class Load(NamedTuple):
    """What the client's processes, and those under them, do with the processor."""

    seconds: float
    #: One of them is running, or waits for the processor or a disk.
    runnable: bool


class Program:
    def __init__(self, argv: list[str], workspace: Workspace, **how: Any) -> None:
        """Start it in a group of its own. `how` goes to `Popen`."""
        self.workspace = workspace
        #: What has been under it, and may have lost its parent since.
        self._seen: set[psutil.Process] = set()
        self.process = self._spawn(argv, how)
        self.pid = self.process.pid
        workspace.guard(self.pid, alive=True)
        self._root = psutil.Process(self.pid)

    def _spawn(self, argv: list[str], how: dict[str, Any]) -> "subprocess.Popen[bytes]":
        try:
            # A stricter umask of the user's would hide a token file that others can read.
            return subprocess.Popen(argv, start_new_session=True, umask=0o022, **how)
        except OSError as error:
            raise Broke(f"Cannot start {shlex.join(argv)}: {error.strerror}.") from None

    def descendants(self) -> list[psutil.Process]:
        try:
            found = self._root.children(recursive=True)
        except psutil.Error:
            return []
        self._seen = {*found, *filter(psutil.Process.is_running, self._seen.difference(found))}
        return found

    def load(self) -> Load:
        seconds, runnable = 0.0, False
        for process in [self._root, *self.descendants()]:
            with contextlib.suppress(psutil.Error), process.oneshot():
                seconds += sum(process.cpu_times()[:2])
                runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                runnable = runnable or _has_runnable_thread(process)
        return Load(seconds, runnable)

    def kill(self) -> None:
        """End it, its group, and every process that was seen under it."""
        for process in {*self.descendants(), *self._seen}:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
        self.workspace.guard(self.pid, alive=False)


def _has_runnable_thread(process: psutil.Process) -> bool:
    """A process's status is that of its first thread, which in many runtimes only waits for the others."""
    threads = f"/proc/{process.pid}/task"
    with contextlib.suppress(OSError):
        for thread in os.listdir(threads)[1:]:
            with open(f"{threads}/{thread}/stat", "rb") as file:
                if file.read().rpartition(b")")[2][1:2] in (b"R", b"D"):
                    return True
    return False


async def given_up_after(awaited: asyncio.Future[Any], load: Callable[[], Load], idle_limit: float) -> float:
    """Wait for the end of a start-up. Returns 0, or the seconds after which it was idle or busy too long."""
    idle = waited = used = 0.0
    while not (await asyncio.wait([awaited], timeout=_TICK))[0]:
        now = load()
        idle = 0 if now.seconds - used > IDLE_CPU else idle if now.runnable else idle + _TICK
        waited, used = waited + _TICK, now.seconds
        if idle >= idle_limit or waited >= _LONGEST_START:
            return waited
    return 0
