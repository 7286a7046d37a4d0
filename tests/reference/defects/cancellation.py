import asyncio
import contextlib

from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.deadlines import Deadlines
from reference.defects import defect
from reference.defects.common import STAYS_DOWN
from reference.errors import (
    ClientError,
    ConnectionLost,
    TimedOut,
)
from reference.http import StreamableHttp
from reference.http_sse import HttpSse
from reference.manager import Manager
from reference.progress import Progress
from reference.session import Session
from reference.stdio import Stdio


def ours(*names):
    return [f"cancellation/{name}" for name in names]


@defect("cancel-waits-for-the-reply", proves=ours("cancelled-call-returns"), on=Deadlines)
class CancelWaitsForTheReply:
    async def abandon(self, request, sending, cause):
        await asyncio.Event().wait()


@defect("only-calls-can-be-cancelled", proves=ours("cancelled-listing-returns"), on=Deadlines)
class OnlyCallsCanBeCancelled:
    async def abandon(self, request, sending, cause):
        if request["method"] != "tools/call":
            await asyncio.Event().wait()


@defect("cancel-waits-for-the-stream", proves=ours("cancelled-stream-returns"), on=Deadlines)
class CancelWaitsForTheStream:
    _streaming = False

    def silence_for(self, method):
        self._streaming = True
        return super().silence_for(method)

    async def abandon(self, request, sending, cause):
        await (sending if self._streaming else super().abandon(request, sending, cause))


@defect(
    "gives-up-silently",
    proves=ours("cancel-is-sent-*", "cancel-notice", "timeout-is-told-to-the-server"),
    on=Deadlines,
    policies={"cancel-notice": "sent"},
)
class GivesUpSilently:
    def notifies(self, request, cause):
        return False


@defect("cancel-keeps-the-response", proves=ours("cancel-closes-the-response-*"), on=Session)
class CancelKeepsTheResponse:
    async def deliver(self, request, headers):
        await asyncio.shield(self.tasks.spawn(super().deliver(request, headers)))


@defect(
    "cancel-ends-the-connection",
    proves=ours("connection-after-cancel"),
    on=Deadlines,
    policies={"connection-after-cancel": "usable"},
)
class CancelEndsTheConnection:
    async def abandon(self, request, sending, cause):
        await self.session.close()


@defect("cancels-the-id-before", proves=ours("cancels-only-what-is-pending"), on=Deadlines)
class CancelsTheIdBefore:
    def cancellation(self, request):
        return {"requestId": request["id"] - 1}


@defect("cancels-the-id-as-text", proves=ours("cancels-only-what-is-pending"), on=Deadlines)
class CancelsTheIdAsText:
    def cancellation(self, request):
        return {"requestId": str(request["id"])}


@defect("cancels-after-the-reply", proves=ours("cancels-only-what-is-pending"), on=Session)
class CancelsAfterTheReply:
    async def exchange(self, request, headers=None):
        result = await super().exchange(request, headers)
        if request["method"] == "tools/call":
            await self.notify("notifications/cancelled", {"requestId": request["id"]})
        return result


@defect("cancels-initialize", proves=ours("*-initialize-is-not-cancelled"), on=Deadlines)
class CancelsInitialize:
    def notifies(self, request, cause):
        return not self.session.failure


@defect("late-reply-goes-to-the-next", proves=ours("reply-after-a-cancel-is-ignored"), on=Session)
class LateReplyGoesToTheNext:
    def on_stray_reply(self, reply):
        for waiting in self.pending.values():
            waiting.set_result(reply)


@defect("late-reply-is-fatal", proves=ours("reply-after-a-timeout-is-ignored"), on=Session)
class LateReplyIsFatal:
    def on_stray_reply(self, reply):
        self.lost(ConnectionLost(f"a reply to the unknown request {reply['id']}"))


@defect("late-reply-is-fatal", on=Connection)
class StaysDown:
    async def revive(self):
        pass


@defect("unknown-cancellation-is-fatal", proves=ours("ignores-cancellations-*"), on=Session)
class UnknownCancellationIsFatal:
    def on_cancelled(self, params):
        self.lost(ConnectionLost(f"no request {params.get('requestId')}"))


@defect("one-id-space", proves=ours("servers-cancellation-is-not-for-a-call"), on=Session)
class OneIdSpace:
    def on_cancelled(self, params):
        self.fail(params["requestId"], ClientError("the request was cancelled"))


@defect("answers-a-cancellation", proves=ours("withdrawn-question-gets-no-response"), on=Session)
class AnswersACancellation:
    async def answer(self, method, params):
        try:
            return await super().answer(method, params)
        except asyncio.CancelledError:
            raise ClientError("Request cancelled") from None


@defect(
    "no-timeouts",
    proves=ours("*-times-out", "request-timeout", "call-timeout"),
    on=Deadlines,
    policies={"request-timeout": "enforced", "call-timeout": "enforced"},
)
class NoTimeouts:
    def seconds_for(self, method):
        return None


@defect(
    "no-stream-timeout", proves=ours("stream-timeout"), on=Deadlines, policies={"stream-timeout": "enforced"}
)
class NoStreamTimeout:
    def silence_for(self, method):
        return None


@defect(
    "one-timeout-for-all",
    proves=ours("call-and-request-timeouts"),
    on=Deadlines,
    policies={"call-and-request-timeouts": "separate"},
)
class OneTimeoutForAll:
    def seconds_for(self, method):
        return self.caller.timeouts["request"]


@defect("timeout-drops-the-process", proves=ours("close-is-clean-after-*"), on=Deadlines)
class TimeoutDropsTheProcess:
    async def abandon(self, request, sending, cause):
        if isinstance(cause, TimedOut):
            self.session.transport = self.parts.make(Stdio, self.session)


@defect("delete-has-no-timeout", proves=ours("close-outlasts-an-unanswered-delete"), on=StreamableHttp)
class DeleteHasNoTimeout:
    async def close(self):
        if self.session_id:
            await self.end_session()


@defect(
    "progress-restarts-the-clock",
    proves=ours("timeout-under-progress"),
    policies={"timeout-under-progress": "enforced"},
    on=Deadlines,
)
class KeepsItsTimer:
    @contextlib.asynccontextmanager
    async def limit(self, method):
        async with super().limit(method) as self._timer:
            yield


@defect("progress-restarts-the-clock", on=Session)
class ProgressRestartsTheClock:
    def on_notice(self, method, params):
        self.deadlines._timer.reschedule(asyncio.get_running_loop().time() + self.caller.timeouts["request"])


@defect(
    "direct-call-waits",
    proves=ours("direct-call-to-*"),
    on=Catalogue,
    policies={"direct-call-while-down": "refused"},
)
class DirectCallWaits:
    async def find_direct(self, server, name):
        await self.manager.settle_attempts([*self.manager.attempts])
        if server not in self.manager.connections:
            await self.manager.start(server)
        return await super().find_direct(server, name)


@defect("one-progress-token", proves=ours("progress-tokens-are-unique"), on=Progress)
class OneProgressToken:
    def new_token(self):
        return "progress"


@defect("progress-goes-to-the-first", proves=ours("progress-reaches-its-own-caller"), on=Progress)
class ProgressGoesToTheFirst:
    def watcher_for(self, token):
        return next(iter(self.watchers.values()))


@defect("progress-is-never-asked-for", proves=ours("progress-reaches-its-own-caller"), on=Progress)
class ProgressIsNeverAskedFor:
    def watching(self, params, callback):
        return super().watching(params, None)


@defect("unknown-token-is-fatal", proves=ours("stray-progress-is-survived"), on=Progress)
class UnknownTokenIsFatal:
    def watcher_for(self, token):
        raise ClientError(f"no progress token {token}")


@defect("progress-stands-still", proves=ours("own-progress-is-orderly"), on=Session)
class ProgressStandsStill:
    async def answer(self, method, params):
        for _ in range(2):
            await self.notify("notifications/progress", {**params["_meta"], "progress": 0})
        return await super().answer(method, params)


@defect("no-default-timeout", proves=ours("has-a-default-timeout"), on=Deadlines)
class CallsHaveNoLimit:
    def seconds_for(self, method):
        return None if method == "tools/call" else super().seconds_for(method)


@defect("waits-for-its-notice", proves=["cancellation/*frozen-server*"], on=Deadlines)
class WaitsForItsNotice:
    notice_patience = None

    def seconds_for(self, method):
        return None if method == "notifications/cancelled" else super().seconds_for(method)


@defect(
    "giving-up-ends-the-connection",
    proves=["cancellation/cancel-spares-other-calls", "cancellation/next-call-works-after-a-timeout"],
    on=Deadlines,
    also=STAYS_DOWN,
)
class GivingUpEndsTheConnection:
    async def abandon(self, request, sending, cause):
        self.session.lost(ConnectionLost("a request was given up"))


@defect("times-only-tools-and-initialize", proves=["cancellation/request-times-out-for-*"], on=Deadlines)
class TimesOnlyToolsAndInitialize:
    def seconds_for(self, method):
        return super().seconds_for(method) if method.startswith(("tools/", "initialize")) else None


@defect("timer-is-never-cleared", proves=["cancellation/idle-connection-*"], on=Session)
class TimerIsNeverCleared:
    async def deliver(self, request, headers):
        async def give_up():
            await asyncio.sleep(self.deadlines.seconds_for(request["method"]))
            await self.notify("notifications/cancelled", {"requestId": request["id"]})

        self.tasks.spawn(give_up())
        await super().deliver(request, headers)


@defect(
    "times-the-get-stream",
    proves=["cancellation/idle-connection-*"],
    on=HttpSse,
    also=STAYS_DOWN,
    transports=["sse"],
)
class TimesTheGetStream:
    async def read_events(self, response, parser, silence=None):
        await super().read_events(response, parser, self.caller.timeouts["request"])


@defect("progress-tokens-are-fractions", proves=["cancellation/progress-tokens-are-unique"], on=Progress)
class ProgressTokensAreFractions:
    def new_token(self):
        return next(self.numbers) + 0.5

    def watcher_for(self, token):
        return self.watchers.get(token)


@defect("reports-under-its-own-token", proves=["cancellation/own-progress-is-orderly"], on=Progress)
class ReportsUnderItsOwnToken:
    def first_report(self, params):
        return {"progressToken": self.new_token(), "progress": 0}


@defect("several-servers-get-no-timeouts", proves=["cancellation/call-times-out-beside-*"], on=Manager)
class SeveralServersGetNoTimeouts:
    async def connect(self):
        if len(self.first_servers) > 1:
            self.caller.timeouts.update(request=600, call=600)
        await super().connect()


@defect("id-zero-is-no-id", proves=["cancellation/withdrawal-works-for-any-id"], on=Session)
class IdZeroIsNoId:
    def on_cancelled(self, params):
        if params.get("requestId"):
            super().on_cancelled(params)
