"""One server, across the sessions that it takes to stay connected to it."""

import asyncio
import contextlib

from reference.auth.credentials import Credentials
from reference.auth.oauth import OAuth
from reference.cache import LISTS_OF, Cache
from reference.errors import ClientError, ConnectionLost
from reference.handshake import DiedOnProbe
from reference.headers import McpHeaders
from reference.http import StreamableHttp
from reference.http_sse import HttpSse
from reference.paging import Pager
from reference.parts import Part, log
from reference.rounds import Rounds
from reference.schemas import Schemas
from reference.session import Session
from reference.stdio import Stdio
from reference.subscriptions import Subscriptions
from reference.web import Web


class Connection(Part):
    def __init__(self, server):
        self.server = server
        self.session = None
        self.closed = False
        self.reviving = asyncio.Lock()
        self.lists = {}
        self.cache = self.parts.make(Cache)
        self.mcp_headers = self.parts.make(McpHeaders)
        self.subscriptions = self.parts.make(Subscriptions, self)
        self.web = self.credentials = None
        if server.transport != "stdio":
            self.web = self.parts.make(Web)
            self.credentials = self.parts.make(
                Credentials if server.oauth is None else OAuth, server, self.web
            )

    async def open(self):
        kind = self.server.transport
        try:
            await self.open_session("http" if kind == "auto" else kind, probe=kind != "sse")
        except DiedOnProbe:
            await self.open_session(kind, probe=False)
        except ClientError as error:
            if not (kind == "auto" and self.suggests_sse(error)):
                raise
            await self.open_session("sse", probe=False)

    def suggests_sse(self, error):
        return getattr(error, "status", None) in (400, 404, 405)

    def make_transport(self, kind, session):
        if kind == "stdio":
            return self.parts.make(Stdio, session)
        return self.parts.make(
            HttpSse if kind == "sse" else StreamableHttp, session, self.web, self.credentials
        )

    async def open_session(self, kind, probe):
        if self.session:
            await self.session.close()
        self.check_open()
        session = self.session = self.parts.make(
            Session, self.server, lambda session: self.make_transport(kind, session), self.on_notification
        )
        try:
            await session.open(probe)
            self.check_open()
        except BaseException:
            await self.discard(session)
            raise

    async def discard(self, session):
        with contextlib.suppress(Exception):
            await session.close()

    def check_open(self):
        if self.closed:
            raise ConnectionLost("the client has closed the connection")

    async def ready(self):
        """A live session. A server that has died is started again."""
        self.check_open()
        async with self.reviving:
            if self.session.failure:
                await self.revive()
        return self.session

    async def revive(self):
        log.info("connecting again to a server that was lost")
        modern = self.session.modern or self.session.revision is None
        await self.open_session(self.session.transport.kind, probe=modern and self.server.transport != "sse")
        # Not earlier: a call to another server would have to read this one's list, and fail with it.
        self.forget_lists()

    async def close(self):
        self.closed = True
        try:
            await self.subscriptions.close()
            if self.session:
                await self.session.close()
        finally:
            if self.web:
                await self.web.close()

    async def idle(self):
        """Returns when no request waits for its reply."""
        while waiting := [
            reply
            for request_id, reply in self.session.pending.items()
            if not reply.done() and request_id not in self.subscriptions.streams
        ]:
            await asyncio.wait(waiting)

    def allows(self, method):
        return self.session.offers(method.partition("/")[0])

    async def request(self, method, params, headers=None):
        session = await self.ready()
        if not self.allows(method):
            raise ClientError(f"the server has not declared the capability that {method} needs")
        if session.modern and (kept := self.cache.get(method, params)) is not None:
            return kept
        rounds, epoch = self.parts.make(Rounds, session), self.cache.epoch
        result = await rounds.run(method, params, headers)
        if session.modern and self.is_current(epoch):
            self.cache.put(method, params, result, rounds.retried)
        return result

    def mirrors_headers(self):
        return self.session.modern and self.session.transport.kind == "http"

    async def list(self, method):
        await self.ready()
        epoch = self.cache.epoch
        items = await self.parts.make(Pager, self, method).read() if self.allows(method) else []
        items = self.usable_tools(items) if method == "tools/list" else items
        if self.is_current(epoch):
            self.lists[method] = items
        return items

    def is_current(self, epoch):
        """Whether nothing has been outdated since."""
        return epoch == self.cache.epoch

    async def known(self, method):
        """The list as last read."""
        return self.lists[method] if method in self.lists else await self.list(method)

    def usable_tools(self, tools):
        schemas = self.parts.make(Schemas)
        tools = [tool for tool in tools if self.server.tools is None or self.is_allowed(tool["name"])]
        for tool in tools:
            schemas.check_tool(tool)
        return [tool for tool in tools if not self.mirrors_headers() or self.mcp_headers.accepts_tool(tool)]

    def is_allowed(self, name):
        return name in self.server.tools

    def forget_lists(self):
        self.cache.drop()
        self.lists.clear()

    async def refresh(self):
        methods = [*self.lists]
        self.forget_lists()
        for method in methods:
            await self.list(method)

    def on_notification(self, method, params):
        self.invalidate(method)
        self.subscriptions.on_notification(method, params)

    def invalidate(self, notification):
        self.cache.on_notification(notification)
        for method in LISTS_OF.get(notification, ()):
            self.lists.pop(method, None)

    async def roots_changed(self):
        session = await self.ready()
        if not session.modern and "roots" in self.caller.handlers:
            await session.notify("notifications/roots/list_changed")
