"""Faults with the session id, and with a session that has ended."""

import asyncio

from reference.connection import Connection
from reference.defects import defect
from reference.errors import (
    SessionExpired,
)
from reference.handshake import Handshake
from reference.http import StreamableHttp


@defect("renews-only-once", proves=["http/every-expired-session-is-replaced"], on=Handshake)
class RenewsOnlyOnce:
    async def renew(self, generation):
        if self.generation:
            raise SessionExpired("the session has been renewed already")
        await super().renew(generation)


@defect("new-session-has-no-stream", proves=["http/every-expired-session-is-replaced"], on=StreamableHttp)
class NewSessionHasNoStream:
    def on_initialized(self):
        if not self.listening:
            super().on_initialized()


@defect("failed-delete-ends-the-close", proves=["http/closes-when-delete-*"], on=Connection)
class FailedDeleteEndsTheClose:
    async def close(self):
        http = self.session.transport
        (await http.call("DELETE", self.server.url, http.base_headers("DELETE"))).raise_for_status()
        await super().close()


@defect("makes-up-a-session", proves=["http/session-id-is-not-sent-with-initialize"], on=StreamableHttp)
class MakesUpASession:
    def session_header(self):
        return super().session_header() or {"Mcp-Session-Id": "new"}


@defect("only-one-call-is-woken", proves=["http/calls-at-once-outlive-their-session"], on=Handshake)
class OnlyOneCallIsWoken:
    async def renew(self, generation):
        if self.renewing.locked():
            await asyncio.Event().wait()
        await super().renew(generation)


@defect("keeps-the-dead-session-id", proves=["http/expired-session-is-replaced"], on=StreamableHttp)
class KeepsTheDeadSessionId:
    def forget_session(self):
        pass


@defect("session-from-any-response", proves=["http/takes-no-session-from-*"], on=StreamableHttp)
class SessionFromAnyResponse:
    def is_expired(self, response):
        self.session_id = response.headers.get("mcp-session-id", self.session_id)
        return super().is_expired(response)
