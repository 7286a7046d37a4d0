"""Mistakes beside the path of a plain call: in the handshake, the GET stream, polling, or after a failure."""

import asyncio
import contextlib
import os

from reference.connection import Connection
from reference.deadlines import Deadlines
from reference.defects import defect
from reference.defects.http_replies import NeverRevives
from reference.errors import ClientError, ConnectionLost, HttpError, RpcError, SessionExpired, StreamBroken
from reference.events import EventParser
from reference.handshake import LEGACY, Handshake
from reference.http import HttpTransport, StreamableHttp
from reference.http_sse import HttpSse
from reference.manager import Manager
from reference.messages import Bound, Codec
from reference.parts import log
from reference.process import Process
from reference.session import Session
from reference.stdio import Stdio


def stays_down(name):
    @defect(name, on=Connection)
    class StaysDown(NeverRevives):
        pass


@defect("needs-a-length", proves=["http/reads-response-with-no-length"], on=StreamableHttp)
class NeedsALength:
    async def read_json(self, request, response):
        if "content-length" in response.headers:
            await super().read_json(request, response)


@defect("web-page-is-never-released", proves=["http/keeps-no-connection-*-web-pages"], on=StreamableHttp)
class WebPageIsNeverReleased:
    async def read_json(self, request, response):
        if "json" in response.headers["content-type"]:
            return await super().read_json(request, response)
        return vars(self).setdefault("_unread", []).append(response)


@defect("refused-answer-is-fatal", proves=["http/survives-a-refused-answer"], on=StreamableHttp)
class RefusedAnswerIsFatal:
    async def send(self, message, headers=None):
        try:
            await super().send(message, headers)
        except HttpError as error:
            self.session.lost(error)


stays_down("refused-answer-is-fatal")


@defect("only-calls-hear-of-a-failure", proves=["http/connect-ends-when-*"], on=Session)
class OnlyCallsHearOfAFailure:
    async def deliver(self, request, headers):
        if request["method"] in ("tools/call", "server/discover"):
            return await super().deliver(request, headers)
        return await self.transport.send(request, headers)


@defect("refused-get-is-fatal", proves=["http/calls-outlive-a-get-with-*"], on=StreamableHttp)
class RefusedGetIsFatal:
    async def listen(self):
        try:
            await self.read_get(self.parts.make(EventParser))
        except HttpError as error:
            self.session.lost(error)


stays_down("refused-get-is-fatal")


@defect("listens-again-only-with-an-id", proves=["http/listens-again-*"], on=StreamableHttp)
class ListensAgainOnlyWithAnId:
    async def reconnect(self, parser, wanted, silence=None):
        if parser.last_id:
            await super().reconnect(parser, wanted, silence)


@defect("counts-every-resumption", proves=["http/resumes-as-long-as-events-come"], on=StreamableHttp)
class CountsEveryResumption:
    async def reconnect(self, parser, wanted, silence=None):
        attempts = iter(range(1, 5))
        await super().reconnect(parser, lambda: wanted() and next(attempts, 0), silence)


@defect(
    "polls-in-a-task-of-its-own",
    proves=["http/stops-resuming-at-a-close", "http/polling-after-a-cancel"],
    on=StreamableHttp,
    policies={"polling-after-a-cancel": "stops"},
)
class PollsInATaskOfItsOwn:
    async def reconnect(self, parser, wanted, silence=None):
        self._polling = asyncio.create_task(super().reconnect(parser, lambda: True))
        await asyncio.shield(self._polling)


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


@defect("falls-back-only-at-400", proves=["handshake/falls-back-at-status-*"], on=Handshake)
class FallsBackOnlyAt400:
    def means_legacy(self, error):
        return getattr(error, "status", None) == 400 and not (
            isinstance(error, RpcError) and error.code == -32022
        )


@defect("never-reads-the-get-stream", proves=["handshake/answers-ping-on-the-get-stream"], on=StreamableHttp)
class NeverReadsTheGetStream:
    async def listen(self):
        self._unread = await self.open_stream(self.get_headers(self.parts.make(EventParser)))


@defect("result-must-come-first", proves=["handshake/works-with-an-eager-server"], on=Session)
class ResultMustComeFirst:
    def on_notice(self, method, params):
        if not self.capabilities:
            self.fail_pending(ClientError("expected the result of initialize"))
        super().on_notice(method, params)


@defect("sse-refuses-what-it-offers", proves=["handshake/works-with-any-revision-over-sse"], on=Handshake)
class SseRefusesWhatItOffers:
    def agree(self, version):
        return super().agree(version if version == LEGACY[-1] else None)


@defect("only-text-is-skipped", proves=["stdio/survives-invalid-utf8"], on=Codec)
class OnlyTextIsSkipped:
    def text_of(self, data):
        if "\ufffd" in (text := super().text_of(data)):
            raise ClientError("stdout is not UTF-8")
        return text


stays_down("only-text-is-skipped")


@defect("small-buffer", proves=["oversized/takes-a-result-of-1-mib"], on=Bound)
class SmallBuffer:
    limit = 256 * 1024


@defect("drops-what-its-queue-cannot-hold", proves=["messages/takes-a-burst"], on=Session)
class DropsWhatItsQueueCannotHold:
    _room = 256

    def receive(self, message):
        self._room -= 1
        if self._room > 0:
            super().receive(message)


@defect("logs-a-probe-as-an-error", proves=["messages/no-false-alarm"], on=Handshake)
class LogsAProbeAsAnError:
    def means_legacy(self, error):
        log.error("the probe failed: %s", error)
        return super().means_legacy(error)


@defect(
    "parses-events-with-no-data",
    proves=[f"messages/no-false-alarm-at-{each}" for each in ("comments", "empty-events", "a-priming-event")],
    on=EventParser,
)
class ParsesEventsWithNoData:
    def dispatch(self):
        return super().dispatch() or log.error("an event holds no JSON")


@defect("logs-other-events-as-errors", proves=["messages/no-false-alarm-at-unknown-*"], on=HttpTransport)
class LogsOtherEventsAsErrors:
    def on_event(self, name, data):
        if name not in ("message", "endpoint"):
            log.error("an event has the unknown type %s", name)
        super().on_event(name, data)


@defect("logs-a-notice-as-an-error", proves=["messages/no-false-alarm-when-*"], on=Session)
class LogsANoticeAsAnError:
    def on_notice(self, method, params):
        if method == "notifications/message":
            log.error("no handler is set for %s", method)
        super().on_notice(method, params)


@defect("logs-its-closing-as-a-loss", proves=["messages/no-false-alarm-on-closing"], on=Session)
class LogsItsClosingAsALoss:
    def lost(self, error):
        log.error("the connection is lost: %s", error)
        super().lost(error)


@defect(
    "logs-405-as-an-error",
    proves=["messages/no-false-alarm-without-*", "messages/no-false-alarm-on-a-refused-delete"],
    on=HttpTransport,
)
class Logs405AsAnError:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if response.status_code == 405:
            log.error("the %s failed", verb)
        return response


@defect(
    "405-with-a-token-is-fatal", proves=["oauth/logs-in-at-a-server-with-no-get-stream"], on=HttpTransport
)
class Fatal405WithAToken:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if response.status_code == 405 and "authorization" in response.request.headers:
            self.session.lost(HttpError(405))
        return response


stays_down("405-with-a-token-is-fatal")


@defect("waits-for-its-notice", proves=["cancellation/*frozen-server*"], on=Deadlines)
class WaitsForItsNotice:
    notice_patience = None

    def seconds_for(self, method):
        return None if method == "notifications/cancelled" else super().seconds_for(method)


@defect(
    "giving-up-ends-the-connection",
    proves=["cancellation/cancel-spares-other-calls", "cancellation/next-call-works-after-a-timeout"],
    on=Deadlines,
)
class GivingUpEndsTheConnection:
    async def abandon(self, request, sending, cause):
        self.session.lost(ConnectionLost("a request was given up"))


stays_down("giving-up-ends-the-connection")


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


@defect("times-the-get-stream", proves=["cancellation/idle-connection-*"], on=HttpSse, transports=["sse"])
class TimesTheGetStream:
    async def read_events(self, response, parser, silence=None):
        await super().read_events(response, parser, self.caller.timeouts["request"])


stays_down("times-the-get-stream")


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


@defect("reconnects-at-once", proves=["lifecycle/stays-calm-after-a-death"], on=HttpSse, transports=["sse"])
class ReconnectsAtOnce:
    async def listen(self, response):
        await super().listen(response)
        while True:
            with contextlib.suppress(ClientError):
                await self.open_stream({})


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


@defect("a-session-for-each-call", proves=["lifecycle/keeps-the-session-beside-*"], on=Connection)
class SeveralServersGetASessionACall:
    async def open(self):
        self.parts.opened = getattr(self.parts, "opened", 0) + 1
        await super().open()

    async def request(self, method, params, headers=None):
        if method == "tools/call" and self.parts.opened > 1:
            await self.revive()
        return await super().request(method, params, headers)


@defect("error-with-a-status-is-fatal", proves=["http/survives-status-with-an-error"], on=StreamableHttp)
class ErrorWithAStatusIsFatal:
    async def refusal(self, response):
        error = await super().refusal(response)
        if isinstance(error, RpcError) and self.session.capabilities:
            self.session.lost(error)
        return error


stays_down("error-with-a-status-is-fatal")


@defect("waits-only-once-it-has-posted", proves=["http/reads-a-reply-that-overtakes-*"], on=HttpSse)
class WaitsOnlyOnceItHasPosted:
    _posting = False

    async def call(self, verb, url, headers, body=None):
        self._posting = b"tools/call" in (body or b"")
        response = await super().call(verb, url, headers, body)
        self._posting = False
        return response

    def deliver(self, data):
        if not self._posting:
            super().deliver(data)


@defect(
    "one-last-event-id",
    proves=["http/resumes-two-streams-at-once", "http/every-expired-session-is-replaced"],
    on=StreamableHttp,
)
class OneLastEventId:
    _last_id = None

    def on_chunk(self, parser, chunk):
        before = parser.last_id
        super().on_chunk(parser, chunk)
        if parser.last_id != before:
            self._last_id = parser.last_id

    def get_headers(self, parser):
        return super().get_headers(parser) | ({"Last-Event-ID": self._last_id} if self._last_id else {})


@defect("makes-up-a-session", proves=["http/session-id-is-not-sent-with-initialize"], on=StreamableHttp)
class MakesUpASession:
    def session_header(self):
        return super().session_header() or {"Mcp-Session-Id": "new"}


@defect("needs-every-list", proves=["handshake/works-when-side-requests-fail"], on=Connection)
class NeedsEveryList:
    async def open(self):
        await super().open()
        await self.list("prompts/list")


@defect("needs-tools", proves=["handshake/works-with-a-server-without-tools"], on=Connection)
class NeedsTools:
    async def open(self):
        await super().open()
        await self.request("tools/list", {})
