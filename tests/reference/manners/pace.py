"""When and in which order a client does things, and what it sends to keep a connection alive."""

import asyncio
import contextlib

from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.errors import ClientError, HttpError, RpcError
from reference.manager import Manager
from reference.manners import manner
from reference.paging import Pager
from reference.session import Session


@manner("answers-slowly", on=Session)
class AnswersSlowly:
    async def answer(self, method, params):
        await asyncio.sleep(0 if method == "ping" else 1)
        return await super().answer(method, params)


@manner("dawdles", on=Catalogue)
class Dawdles:
    """Longer than a glance of the suite's."""

    async def call_tool(self, *arguments):
        await asyncio.sleep(0.25)
        return await super().call_tool(*arguments)


@manner("serialises-calls", on=Connection)
class SerialisesCalls:
    async def request(self, method, params, headers=None):
        turn = vars(self).setdefault("_turn", asyncio.Lock())
        async with turn if method == "tools/call" else contextlib.nullcontext():
            return await super().request(method, params, headers)


class _KeepsAlive:
    async def open(self, probe=True):
        await super().open(probe)
        self.tasks.spawn(self._keep_alive())

    async def _keep_alive(self):
        while not self.failure:
            await asyncio.sleep(0.2)
            with contextlib.suppress(ClientError):
                await self._check()


@manner("pings", on=Session, instead_of="keep-alive")
class Pings(_KeepsAlive):
    async def _check(self):
        await self.request("server/discover" if self.modern else "ping")


@manner("polls-the-list", on=Session, instead_of="keep-alive")
class PollsTheList(_KeepsAlive):
    async def _check(self):
        if self.offers("tools"):
            await self.request("tools/list")


@manner("lists-as-it-connects", on=Manager)
class ListsAsItConnects:
    async def connect(self):
        await super().connect()
        for connection in self.active():
            await connection.list("tools/list")


@manner("lists-twice-at-once", on=Pager)
class ListsTwiceAtOnce:
    async def read(self):
        other = self.parts.make(Pager, self.connection, self.method)
        first, _ = await asyncio.gather(super().read(), other.read_pages(), return_exceptions=True)
        if isinstance(first, BaseException):
            raise first
        return first


@manner("retries-lists", on=Pager)
class RetriesLists:
    async def fetch(self, cursor):
        for _ in range(2):
            try:
                return await super().fetch(cursor)
            except (HttpError, RpcError) as error:
                if getattr(error, "status", 0) < 500 and getattr(error, "code", 0) != -32603:
                    raise
        return await super().fetch(cursor)
