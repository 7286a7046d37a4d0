"""Time-outs, and telling the server that a request was given up."""

import asyncio
import contextlib

from reference.errors import TimedOut
from reference.parts import Part


@contextlib.asynccontextmanager
async def within(seconds, what):
    try:
        async with asyncio.timeout(seconds) as timer:
            yield timer
    except TimeoutError:
        raise TimedOut(f"{what} timed out after {seconds} s") from None


class Deadlines(Part):
    #: A stalled server must not hold up the caller, so the notice then goes on by itself.
    notice_patience = 0.2

    def __init__(self, session):
        self.session = session

    def seconds_for(self, method):
        timeouts = self.caller.timeouts
        if method == "subscriptions/listen":
            return None
        # The driver shortens one setting at a time, and `request` bounds every request.
        return min(timeouts["request"], timeouts["call"]) if method == "tools/call" else timeouts["request"]

    def silence_for(self, method):
        """How long the event stream that owes this request's reply may say nothing."""
        return None if method == "subscriptions/listen" else self.caller.timeouts["stream"]

    def limit(self, method):
        return within(self.seconds_for(method), method)

    async def abandon(self, request, sending, cause):
        """`sending` is the task that holds the request's response stream."""
        try:
            if self.notifies(request, cause):
                notice = self.session.notify("notifications/cancelled", self.cancellation(request))
                await asyncio.wait([self.session.tasks.spawn(notice)], timeout=self.notice_patience)
        finally:
            self.close_stream(sending)

    def notifies(self, request, cause):
        session = self.session
        if session.failure or request["method"] in ("initialize", "server/discover"):
            return False
        return not session.modern or session.transport.kind == "stdio"

    def cancellation(self, request):
        return {"requestId": request["id"], "reason": "the caller gave up"}

    def close_stream(self, sending):
        sending.cancel()
