import asyncio
import contextlib
import os

from reference.behaviours.lifecycle import AbortsAttempts
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import ClientError, ConnectionLost
from reference.manager import Manager
from reference.process import Process
from reference.session import Session
from reference.stdio import Stdio


def ours(*names):
    return [f"lifecycle/{name}" for name in names]


def breaks(name, check, policy, on=Manager):
    """A defect against a declared policy."""
    return defect(name, proves=ours(check), on=on, policies=dict([policy.split("=")]))


async def for_ever():
    await asyncio.Event().wait()


@defect("close-forgets-the-process", proves=ours("close-leaves-nothing"), on=Stdio, transports=["stdio"])
class CloseForgetsTheProcess:
    async def close(self):
        pass


@defect("terminates-at-once", proves=ours("closes-stdin-first"), on=Process)
class TerminatesAtOnce:
    async def shut_down(self):
        await self.escalate()
        self.release()


@defect("no-grace-after-eof", proves=ours("lets-a-slow-server-finish"), on=Process)
class NoGraceAfterEof:
    eof_grace = 0.05


@defect("never-kills", proves=ours("kills-a-stubborn-server"), on=Process)
class NeverKills(NoGraceAfterEof):
    term_grace = 0.05

    async def kill(self):
        pass


@defect("kills-without-sigterm", proves=ours("kills-a-stubborn-server"), on=Process)
class KillsWithoutSigterm(NoGraceAfterEof):
    async def escalate(self):
        await self.kill()


@defect("signals-the-child-alone", proves=ours("ends-the-server-under-a-launcher"), on=Process)
class SignalsTheChildAlone(NoGraceAfterEof):
    def send_signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.child.get_pid(), number)


@breaks("leaves-children", "server-children", "server-children=ended", Process)
class LeavesChildren:
    def sweep(self):
        pass


@defect(
    "waits-for-the-pipes",
    proves=ours("close-returns-despite-a-child-*", "death-is-seen-though-a-child-holds-stdout"),
    on=Process,
)
class WaitsForThePipes:
    eof_grace = None

    def process_exited(self):
        pass

    def connection_lost(self, exc):
        super().process_exited()


@defect("stops-reading-at-close", proves=ours("close-returns-despite-a-flood-*"), on=Process)
class StopsReadingAtClose:
    eof_grace = None

    def close_stdin(self):
        self.child.get_pipe_transport(2).pause_reading()
        super().close_stdin()


@defect("second-close-waits-for-ever", proves=ours("closes-twice-*"), on=Manager)
class SecondCloseWaitsForEver:
    _closed = False

    async def close(self):
        again, self._closed = self._closed, True
        await (for_ever() if again else super().close())


@defect("call-waits-for-a-connection", proves=ours("call-after-close-ends"), on=Catalogue)
class CallWaitsForAConnection:
    async def find_tool(self, name):
        return await (super().find_tool(name) if self.manager.active() else for_ever())


@breaks("call-reopens", "call-after-close", "call-after-close=refused", Catalogue)
@breaks("listing-reopens", "tools-after-disconnect", "tools-after-disconnect=empty", Catalogue)
class Reopens:
    async def tools(self, fresh):
        if not self.manager.active():
            await self.manager.connect()
        return await super().tools(fresh)


@breaks("listing-closes", "connection-after-listing", "connection-after-listing=kept", Catalogue)
class ListingCloses:
    async def list_tools(self, form=None):
        tools = await super().list_tools(form)
        for connection in self.manager.active():
            await connection.session.close()
        return tools


@defect(
    "death-leaves-callers-waiting",
    proves=ours(
        "server-dies-at-*",
        "server-dies-while-listing",
        "server-dies-around-*",
        "server-dies-in-a-call",
    ),
    on=Stdio,
    transports=["stdio"],
)
class DeathLeavesCallersWaiting:
    def on_end(self):
        pass


@defect("only-a-crash-ends-calls", proves=ours("call-fails-when-server-exits-*"), on=Process)
class OnlyACrashEndsCalls:
    def pipe_connection_lost(self, fd, exc):
        pass

    def process_exited(self):
        self.exited.set()
        if self.child.get_returncode():
            self.stdio.on_end()


@defect("awaits-the-rest-of-a-line", proves=ours("call-fails-when-server-dies-in-mid-reply"), on=Stdio)
class AwaitsTheRestOfALine:
    def on_end(self):
        if not self.buffer:
            super().on_end()


@defect("death-fails-one-call", proves=ours("death-ends-every-pending-call"), on=Session)
class DeathFailsOneCall:
    _told = False

    def fail_pending(self, error):
        if self.pending and not self._told:
            self._told = True
            self.fail(max(self.pending), error)


@defect("spawn-error-goes-unheard", proves=ours("command-does-not-exist"), on=Process)
class SpawnErrorGoesUnheard:
    async def start(self):
        try:
            await super().start()
        except ConnectionLost:
            await for_ever()


@defect("dead-server-is-awaited", proves=ours("server-dies-between-calls"), on=Connection)
class DeadServerIsAwaited:
    async def revive(self):
        await for_ever()


@defect("never-restarts", proves=ours("restarts-a-dead-server"), on=Connection)
class NeverRestarts:
    async def revive(self):
        pass


@defect("failed-connect-leaks", proves=ours("failed-connect-leaves-nothing"), on=Stdio, transports=["stdio"])
@breaks("failed-connect-stays", "failed-connect", "failed-connect=closes", Stdio)
@breaks("failed-restart-stays", "failed-restart", "failed-restart=can-retry", Stdio)
class ClosesOnlyAfterAHandshake:
    async def close(self):
        if self.session.capabilities:
            await super().close()


@breaks("clean-up-hides-the-error", "connect-error", "connect-error=first", Connection)
class CleanUpHidesTheError:
    async def discard(self, session):
        await session.close()
        raise ConnectionLost("the server did not shut down cleanly")


@defect(
    "close-overlooks-attempts",
    proves=ours("close-is-clean-during-handshake", "*-clean-during-restart", "*-clean-during-login"),
    on=Manager,
)
class CloseOverlooksAttempts:
    async def settle_attempts(self, attempts):
        pass


@defect(
    "close-leaves-callers-waiting",
    proves=ours("close-is-clean-during-discovery", "close-is-clean-during-call", "call-ends-after-*"),
    on=Session,
)
class CloseLeavesCallersWaiting:
    async def close(self):
        self.pending = {}
        await super().close()


@breaks("aborts-handshakes", "close-during-handshake", "close-during-handshake=drains")
@breaks("aborts-logins", "close-during-login", "close-during-login=drains")
@breaks("aborts-restarts", "close-during-restart", "close-during-restart=drains")
class Aborts(AbortsAttempts):
    pass


@breaks("aborts-discovery", "close-during-discovery", "close-during-discovery=drains", Connection)
@breaks("aborts-calls", "close-during-call", "close-during-call=drains", Connection)
class AbortsRequests:
    async def close(self):
        await self.session.close()
        await super().close()


@breaks("drain-has-a-deadline", "drain-deadline", "drain-deadline=none")
class DrainHasADeadline(AbortsAttempts):
    async def disconnect(self):
        if self.attempts:
            await asyncio.wait(self.attempts, timeout=0.02)
        await super().disconnect()


@defect("remove-only-forgets", proves=ours("removing-ends-that-server-only"), on=Manager)
class RemoveOnlyForgets:
    async def remove(self, name):
        self._removed = self.connections.pop(name)


@defect("remove-disowns-an-attempt", proves=ours("remove-overtakes-add"), on=Manager)
class RemoveDisownsAnAttempt:
    _removed = None

    async def remove(self, name):
        self._removed = name

    def install(self, connection):
        if connection.server.name != self._removed:
            super().install(connection)


@defect("restart-drops-the-old-process", proves=ours("restart-leaves-one-process-once"), on=Manager)
class RestartDropsTheOldProcess:
    async def bring_up(self, server, previous):
        await super().bring_up(server, None)


@defect(
    "overwrites-a-connection", proves=ours("replacing-*", "restart-leaves-one-process-twice-*"), on=Manager
)
@breaks("displaced-runs-on", "displaced-at-disconnect", "displaced-at-disconnect=closed")
class OverwritesAConnection:
    def displace(self, connection):
        pass


@breaks("displacing-closes-at-once", "displaced-server", "displaced-server=finishes")
class DisplacingClosesAtOnce:
    def displace(self, connection):
        self.closing.spawn(connection.close())


@breaks("starts-in-turn", "start-order", "start-order=concurrent")
class StartsInTurn:
    async def start_all(self, servers):
        for server in servers:
            await super().start_all([server])


@defect("failed-start-drops-the-rest", proves=ours("partial-start-leaves-nothing"), on=Manager)
@breaks("strict-failure-drops-the-rest", "strict-failure", "strict-failure=keeps-others")
class FailedStartDropsTheRest:
    async def start_all(self, servers):
        try:
            await super().start_all(servers)
        except ClientError:
            self.take_all()
            raise


@breaks("always-strict", "failed-start", "failed-start=lenient")
class AlwaysStrict:
    def is_strict(self, server):
        return True


@breaks("failure-has-no-code", "lenient-failure", "lenient-failure=recorded")
class FailureHasNoCode:
    def describe_failure(self, error):
        return {"error": "the connection failed"}


@breaks("one-failure-ends-all", "other-servers-*", "other-servers=usable")
class OneFailureEndsAll:
    def active(self):
        failed = self.failures or any(each.session.failure for each in super().active())
        return [] if failed else super().active()


@defect("closes-only-once", proves=ours("reuse-leaves-nothing"), on=Manager)
class ClosesOnlyOnce:
    _done = False

    def take_all(self):
        done, self._done = self._done, True
        return [] if done else super().take_all()


@breaks("single-use", "reuse-after-disconnect", "reuse-after-disconnect=works")
class SingleUse:
    async def connect(self):
        if self.configs:
            raise ClientError("the client has been closed")
        await super().connect()


@breaks("configuring-starts", "configuring", "configuring=starts-nothing")
class ConfiguringStarts:
    def configure(self, server):
        super().configure(server)
        self.attempt(server)


@breaks("starts-disabled-servers", "disabled-server", "disabled-server=refused")
class StartsDisabledServers:
    def check_enabled(self, server):
        pass


@breaks("connecting-is-not-active", "active-name-*", "active-name=protected")
@breaks("status-lacks-connecting", "server-states", "server-states=five")
class OverlooksAttempts:
    def is_starting(self, name):
        return False


@breaks("stopping-forgets", "configuration-after-*", "configuration-after-stop=kept")
class StoppingForgets:
    async def remove(self, name):
        await super().remove(name)
        self.forget(name)

    async def disconnect(self):
        await super().disconnect()
        self.configs.clear()
