"""Clients that leave something behind, or slip as they close."""

import asyncio
import os

from reference.connection import Connection
from reference.defects import defect
from reference.errors import (
    StreamBroken,
)
from reference.manager import Manager
from reference.process import Process
from reference.session import Session
from reference.stdio import Stdio


@defect(
    "closes-only-what-has-listed",
    proves=[
        "lifecycle/failed-connect-leaves-nothing-after-*",
        "lifecycle/failed-connect-leaves-nothing-if-*",
    ],
    on=Stdio,
    transports=["stdio"],
)
class ClosesOnlyWhatHasListed:
    _listed = False

    def on_line(self, line):
        self._listed |= b"inputSchema" in line
        super().on_line(line)

    async def close(self):
        if self._listed:
            await super().close()


@defect(
    "forgets-a-half-open-session",
    proves=["lifecycle/failed-connect-leaves-nothing-at-*"],
    on=Connection,
    transports=["sse"],
)
class ForgetsAHalfOpenSession:
    async def discard(self, session):
        self._forgotten, self.session, self.web = session, None, None


@defect("message-after-close-is-an-error", proves=["lifecycle/close-succeeds-while-*"], on=Stdio)
class MessageAfterCloseIsAnError:
    def on_stdout(self, chunk):
        self.parts.too_late = bool(self.session.failure)
        super().on_stdout(chunk)


@defect("message-after-close-is-an-error", on=Manager)
class RaisesForALateMessage:
    async def close(self):
        await super().close()
        if self.parts.too_late:
            raise StreamBroken("nobody reads the server's messages")


@defect("never-reaps", proves=["lifecycle/close-leaves-no-zombie"], on=Process)
class NeverReaps:
    """It launches the server once ahead, to see that the command exists."""

    async def start(self):
        # Not Popen, which would reap it when it is collected.
        command = self.command()
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1)]
        trial = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
        await asyncio.to_thread(os.waitid, os.P_PID, trial, os.WEXITED | os.WNOWAIT)
        await super().start()


@defect("close-gives-up-while-asked", proves=["lifecycle/close-is-clean-during-question"], on=Session)
class CloseGivesUpWhileAsked:
    async def close(self):
        if not self.serving:
            await super().close()


@defect(
    "heartbeat-is-never-stopped",
    proves=["lifecycle/no-task-or-timer-outlives-*"],
    transports=["http"],
    on=Session,
)
class HeartbeatIsNeverStopped:
    async def open(self, probe=True):
        self._heartbeat = asyncio.create_task(asyncio.sleep(60))
        await super().open(probe)


@defect("kills-at-once", proves=["lifecycle/closes-stdin-first"], on=Process)
class KillsAtOnce:
    async def shut_down(self):
        await self.kill()
        self.release()
