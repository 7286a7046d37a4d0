import contextlib

from reference.defects import defect
from reference.defects.common import STAYS_DOWN
from reference.errors import (
    ClientError,
    ConnectionLost,
    HttpError,
    RpcError,
    StreamBroken,
)
from reference.events import EventParser
from reference.handshake import MODERN
from reference.http import EVENTS, JSON, HttpTransport, StreamableHttp
from reference.http_sse import HttpSse
from reference.messages import Codec
from reference.session import Session
from reference.web import media_type

HTTP = ["http"]


def spelling(name, *spellings, on=EventParser):
    return defect(name, proves=[f"http/reads-*-with-{each}" for each in spellings], on=on, transports=HTTP)


@defect("json-replies-only", proves=["http/reads-json-and-streams"], on=StreamableHttp)
class JsonRepliesOnly:
    async def read_stream(self, request, response):
        await self.read_json(request, response)


@spelling("lines-end-in-lf-only", "crlf", "bare-cr")
class LinesEndInLfOnly:
    def lines(self, chunk):
        *lines, self.buffer = (bytes(self.buffer) + chunk).split(b"\n")
        return lines


@spelling("split-crlf-is-two-lines", "split-crlf")
class SplitCrlfIsTwoLines:
    def lines(self, chunk):
        self.after_cr = False
        return super().lines(chunk)


@spelling("unicode-splits-lines", "unicode-line-separators")
class UnicodeSplitsLines:
    def lines(self, chunk):
        return [line.encode() for line in chunk.decode().splitlines()]


@spelling("keeps-the-byte-order-mark", "byte-order-mark")
class KeepsTheByteOrderMark:
    def restart(self):
        super().restart()
        self.first = False


@spelling("other-lines-are-malformed", "comments", "unknown-fields-and-events", "bare-data-field")
class OtherLinesAreMalformed:
    def on_line(self, line):
        if not line.startswith((b"data: ", b"event: ", b"id: ", b"retry: ")):
            raise ClientError(f"malformed line {line!r}")
        super().on_line(line)


@spelling("last-data-line-wins", "several-data-lines")
class LastDataLineWins:
    def join(self, data):
        return b"".join(data[-1:])


@spelling("decodes-each-chunk", "split-character", "split-character-in-json", on=HttpTransport)
class DecodesEachChunk:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        chunks = response.aiter_bytes
        response.aiter_bytes = lambda: (chunk.decode(errors="replace").encode() async for chunk in chunks())
        return response


@spelling("compares-the-whole-type", "content-type-parameters", "content-type-in-capitals", on=StreamableHttp)
class ComparesTheWholeType:
    async def read_reply(self, request, response):
        if response.headers["content-type"] not in (JSON, EVENTS):
            raise ClientError("unexpected content type")
        await super().read_reply(request, response)


@defect("header-names-have-a-case", proves=["http/header-names-ignore-case"], on=StreamableHttp)
class HeaderNamesHaveACase:
    async def read_reply(self, request, response):
        if not {b"content-type", b"Content-Type"} & dict(response.headers.raw).keys():
            raise ClientError("the response has no content type")
        await super().read_reply(request, response)


@defect("empty-data-is-malformed", proves=["http/skips-the-priming-event"], on=EventParser)
class EmptyDataIsMalformed:
    def dispatch(self):
        if self.data == [b""]:
            raise ClientError("an event is not JSON")
        return super().dispatch()


@defect("reads-the-whole-stream-first", proves=["http/does-not-wait-*"], on=StreamableHttp)
class ReadsTheWholeStreamFirst:
    async def read_stream(self, request, response):
        self.on_chunk(self.parts.make(EventParser), await self.web.read(response))


@defect(
    "waits-for-a-lost-reply",
    proves=["http/survives-stream-without-reply", "http/survives-an-error-*"],
    on=StreamableHttp,
)
class WaitsForALostReply:
    def on_no_reply(self, request):
        pass


@defect("waits-to-resume-in-any-era", proves=["http/survives-stream-with-an-event-id"], on=StreamableHttp)
class WaitsToResumeInAnyEra:
    _saw_an_id = False

    def on_chunk(self, parser, chunk):
        self._saw_an_id |= b"id: " in chunk
        super().on_chunk(parser, chunk)

    def on_no_reply(self, request):
        if not self._saw_an_id:
            super().on_no_reply(request)


def fatal(name, *proves, on=StreamableHttp):
    """A defect that takes some failure for the end of the connection, for good."""
    return defect(name, proves=[f"http/{each}" for each in proves], on=on, also=STAYS_DOWN, transports=HTTP)


@fatal(
    "any-failure-is-fatal",
    *("survives-status-500", "survives-reply-*", "survives-close-before-response"),
    on=Session,
)
class AnyFailureIsFatal:
    async def request(self, method, params=None, headers=None):
        try:
            return await super().request(method, params, headers)
        except ClientError as error:
            self.lost(error)
            raise


@defect("refused-post-is-only-logged", proves=["http/survives-status-500-over-sse"], on=Session)
class RefusedPostIsOnlyLogged:
    def fail(self, request_id, error):
        if not isinstance(error, HttpError):
            super().fail(request_id, error)


@fatal(
    "only-500-is-survived",
    *("survives-status-4*", "survives-html-*", "survives-error-*", "call-ends-when-resumption-is-refused"),
)
class Only500IsSurvived:
    async def call(self, verb, url, headers, body=None):
        try:
            response = await super().call(verb, url, headers, body)
            if self.session.capabilities and response.status_code not in (200, 202, 500):
                raise HttpError(response.status_code)
        except HttpError as error:
            self.session.lost(error)
            raise
        return response


@fatal(
    "only-a-clean-close-is-survived",
    *("survives-network-*", "survives-stream-*-within-*", "call-ends-when-resumption-follows-a-break"),
)
class OnlyACleanCloseIsSurvived:
    async def _guarded(self, step):
        try:
            return await step
        except ConnectionLost as error:
            if "Server disconnected" not in str(error):
                self.session.lost(error)
            raise

    async def call(self, *request):
        return await self._guarded(super().call(*request))

    async def read_json(self, *reply):
        await self._guarded(super().read_json(*reply))

    async def read_events(self, *stream):
        await self._guarded(super().read_events(*stream))


@fatal("rubbish-is-fatal", "survives-stream-malformed-event")
class RubbishIsFatal:
    def deliver(self, data):
        if not self.codec.decode(data):
            self.session.lost(ClientError("the server sent something that is not JSON"))
        super().deliver(data)


@defect("stray-reply-is-kept-for-a-call", proves=["http/ignores-*"], on=Session)
class StrayReplyIsKeptForACall:
    _stray = None

    def on_stray_reply(self, reply):
        self._stray = reply

    def on_reply(self, reply):
        stray, self._stray = self._stray, None
        super().on_reply({**stray, "id": reply.get("id")} if stray else reply)


@defect("one-failure-fails-all-calls", proves=["http/failure-spares-other-calls"], on=Session)
class OneFailureFailsAllCalls:
    def fail(self, request_id, error):
        for each in list(self.pending):
            super().fail(each, error)


@defect("keeps-one-socket", proves=["http/survives-dropped-idle-connections"], on=StreamableHttp)
class KeepsOneSocket:
    _socket = None

    async def send(self, message, headers=None):
        if self._socket and self._socket.get_extra_info("is_readable"):
            raise ConnectionLost("the connection is closed")
        await super().send(message, headers)

    async def read_reply(self, request, response):
        if request["method"] == "tools/call":
            self._socket = response.extensions["network_stream"]
        await super().read_reply(request, response)


@defect("rubbish-stops-the-reader", proves=["http/rubbish-before-the-reply"], on=Codec, transports=["sse"])
class RubbishStopsTheReader:
    def on_rubbish(self, data):
        raise ValueError("not JSON")


@defect("reissues-under-the-old-id", proves=["http/lost-request-*"], on=StreamableHttp, revisions=MODERN)
class ReissuesUnderTheOldId:
    async def send(self, message, headers=None):
        with contextlib.suppress(StreamBroken):
            return await super().send(message, headers)
        return await super().send(message, headers)


@defect("lost-stream-is-an-empty-result", proves=["http/call-ends-when-the-stream-*"], on=HttpSse)
class LostStreamIsAnEmptyResult:
    def on_end(self, error):
        for request_id in list(self.session.pending):
            self.session.receive({"id": request_id, "result": {"content": []}})
        super().on_end(error)


@defect("any-error-is-an-expiry", on=StreamableHttp)
class AnyErrorIsAnExpiry:
    def is_expired(self, response):
        return response.is_error and "mcp-session-id" in response.request.headers


@defect("needs-a-length", proves=["http/reads-response-with-no-length"], on=StreamableHttp)
class NeedsALength:
    async def read_json(self, request, response):
        if "content-length" in response.headers:
            await super().read_json(request, response)


@defect(
    "refused-answer-is-fatal", proves=["http/survives-a-refused-answer"], on=StreamableHttp, also=STAYS_DOWN
)
class RefusedAnswerIsFatal:
    async def send(self, message, headers=None):
        try:
            await super().send(message, headers)
        except HttpError as error:
            self.session.lost(error)


@defect("only-calls-hear-of-a-failure", proves=["http/connect-ends-when-*"], on=Session)
class OnlyCallsHearOfAFailure:
    async def deliver(self, request, headers):
        if request["method"] in ("tools/call", "server/discover"):
            return await super().deliver(request, headers)
        return await self.transport.send(request, headers)


@defect(
    "error-with-a-status-is-fatal",
    proves=["http/survives-status-with-an-error"],
    on=StreamableHttp,
    also=STAYS_DOWN,
)
class ErrorWithAStatusIsFatal:
    async def refusal(self, response):
        error = await super().refusal(response)
        if isinstance(error, RpcError) and self.session.capabilities:
            self.session.lost(error)
        return error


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
    "recurses-to-skip-an-event", proves=["http/reads-stream-with-thousands-of-other-events"], on=HttpTransport
)
class RecursesToSkipAnEvent:
    def on_chunk(self, parser, chunk):
        self._take(parser.feed(chunk))

    def _take(self, events):
        if event := next(events, None):
            self.on_event(*event)
            self._take(events)


@defect("blank-line-ends-the-stream", proves=["http/reads-stream-with-empty-events"], on=EventParser)
class BlankLineEndsTheStream:
    def dispatch(self):
        if not self.data:
            raise ClientError("an event has no data")
        return super().dispatch()


@defect("label-decides-before-status", proves=["http/takes-a-202-labelled-*"], on=StreamableHttp)
class LabelDecidesBeforeStatus:
    async def on_accepted(self, response):
        await response.aclose()
        if kind := media_type(response):
            raise ClientError("the body is empty" if kind in (JSON, EVENTS) else f"unexpected type {kind}")


@defect(
    "only-202-will-do",
    proves=["http/notification-gets-*"],
    policies={"notification-status": "taken"},
    on=StreamableHttp,
)
class Only202WillDo:
    async def on_accepted(self, response):
        await super().on_accepted(response)
        if response.status_code != 202:
            raise HttpError(response.status_code)
