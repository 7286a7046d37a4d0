"""Clients that carry something over to where it does not belong."""

import asyncio
import os

from reference.defects import defect
from reference.errors import ClientError, TimedOut
from reference.events import EventParser
from reference.handshake import Handshake
from reference.http import StreamableHttp
from reference.manager import Manager
from reference.process import Process


@defect("session-from-any-response", proves=["http/takes-no-session-from-*"], on=StreamableHttp)
class SessionFromAnyResponse:
    def is_expired(self, response):
        self.session_id = response.headers.get("mcp-session-id", self.session_id)
        return super().is_expired(response)


@defect("resumes-every-stream", proves=["http/resumes-no-stream-after-its-*"], on=StreamableHttp)
class ResumesEveryStream:
    async def read_stream(self, request, response):
        parser = self.parts.make(EventParser)
        await self.read_events(response, parser)
        await self.read_get(parser)


@defect("hasty-probe", proves=["handshake/slow-discovery-is-awaited"], on=Handshake)
class HastyProbe:
    async def discover(self):
        try:
            return await asyncio.wait_for(super().discover(), 0.5)
        except TimeoutError:
            raise TimedOut("no answer to the probe") from None


@defect("remembers-a-death", proves=["lifecycle/connects-again-after-a-death"], on=Manager)
class RemembersADeath:
    async def disconnect(self):
        self._dead = any(connection.session.failure for connection in self.active())
        await super().disconnect()

    async def connect(self):
        if not getattr(self, "_dead", False):
            await super().connect()


@defect("inherited-variables-win", proves=["secrets/configured-variables-beat-inherited-ones"], on=Process)
class InheritedVariablesWin:
    def environment(self):
        return {name: os.environ.get(name, value) for name, value in super().environment().items()}


@defect(
    "errors-quote-the-url",
    proves=["secrets/url-in-errors-of-*"],
    on=StreamableHttp,
    policies={"url-in-errors": "withheld"},
)
class ErrorsQuoteTheUrl:
    async def refusal(self, response):
        if response.status_code < 500:
            return await super().refusal(response)
        return ClientError(f"HTTP {response.status_code} for {response.request.url}")


@defect("several-servers-get-no-timeouts", proves=["cancellation/call-times-out-beside-*"], on=Manager)
class SeveralServersGetNoTimeouts:
    async def connect(self):
        if len(self.first_servers) > 1:
            self.caller.timeouts.update(request=600, call=600)
        await super().connect()
