"""Faults that show when a server dies, is removed or is connected again."""

import contextlib

from reference.calls import Call
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import (
    ClientError,
)
from reference.http_sse import HttpSse
from reference.manager import Manager


@defect("reconnects-at-once", proves=["lifecycle/stays-calm-after-a-death"], on=HttpSse, transports=["sse"])
class ReconnectsAtOnce:
    async def listen(self, response):
        await super().listen(response)
        while True:
            with contextlib.suppress(ClientError):
                await self.open_stream({})


@defect("a-session-for-each-call", proves=["lifecycle/keeps-the-session-beside-*"], on=Connection)
class SeveralServersGetASessionACall:
    async def open(self):
        self.parts.opened = getattr(self.parts, "opened", 0) + 1
        await super().open()

    async def request(self, method, params, headers=None):
        if method == "tools/call" and self.parts.opened > 1:
            await self.revive()
        return await super().request(method, params, headers)


@defect("lists-outlive-the-connection", proves=["lifecycle/lists-anew-after-connecting-again"], on=Connection)
class ListsOutliveTheConnection:
    async def list(self, method):
        kept = vars(self.parts).setdefault("lists", {})
        return kept.setdefault(method, await super().list(method))


@defect(
    "late-cleanup-drops-the-new-connection",
    proves=["lifecycle/overlapping-reconnect-leaves-nothing"],
    on=Manager,
)
class LateCleanupDropsTheNewConnection:
    async def disconnect(self):
        await super().disconnect()
        await self.settle_attempts([*self.attempts])
        self.connections = {}


@defect("lists-a-removed-server", proves=["lifecycle/removing-ends-that-server-only"], on=Catalogue)
class ListsARemovedServer:
    async def list_tools(self, form=None):
        self._seen = getattr(self, "_seen", {}) | {
            tool["name"]: tool for tool in await super().list_tools(form)
        }
        return [*self._seen.values()]


@defect("removes-every-server", proves=["lifecycle/removing-ends-that-server-only"], on=Manager)
class RemovesEveryServer:
    async def remove(self, name):
        await self.disconnect()


@defect("restart-only-stops", proves=["lifecycle/restart-leaves-one-process-once"], on=Manager)
class RestartOnlyStops:
    async def restart(self, name):
        await self.remove(name)


@defect("reply-dies-with-its-server", proves=["lifecycle/server-dies-between-calls"], on=Call)
class ReplyDiesWithItsServer:
    async def send(self, params):
        result = await super().send(params)
        if await self.connection.session.transport.process.exits_within(2):
            raise ClientError("the server has exited")
        return result


@defect("remembers-a-death", proves=["lifecycle/connects-again-after-a-death"], on=Manager)
class RemembersADeath:
    async def disconnect(self):
        self._dead = any(connection.session.failure for connection in self.active())
        await super().disconnect()

    async def connect(self):
        if not getattr(self, "_dead", False):
            await super().connect()
