import asyncio
import contextlib
import ssl

import httpx

from reference.connection import Connection
from reference.defects import defect
from reference.errors import (
    ClientError,
    HttpError,
    SessionExpired,
)
from reference.events import EventParser
from reference.http import HttpTransport, StreamableHttp
from reference.http_sse import HttpSse
from reference.manager import Manager
from reference.session import Session
from reference.web import Web, new_pool


@defect(
    "reopens-the-get-at-once",
    proves=[*(f"http/works-when-get-{how}" for how in ("405", "ends", "breaks")), "http/stays-calm-*"],
    on=StreamableHttp,
)
class ReopensTheGetAtOnce:
    async def listen(self):
        while True:
            with contextlib.suppress(HttpError):
                await self.read_get(self.parts.make(EventParser))


@defect("waits-for-the-get", proves=["http/works-when-get-unanswered"], on=StreamableHttp)
class WaitsForTheGet:
    async def on_accepted(self, response):
        await super().on_accepted(response)
        await self.open_stream(self.get_headers(self.parts.make(EventParser)))


@defect("waits-for-202", proves=["http/goes-on-when-notification-*"], on=StreamableHttp)
class WaitsFor202:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if b"notifications/initialized" in (body or b"") and response.status_code != 202:
            await asyncio.Event().wait()
        return response


@defect("session-id-ends-at-a-semicolon", proves=["http/session-id-is-opaque"], on=StreamableHttp)
class SessionIdEndsAtASemicolon:
    def session_header(self):
        return {name: value.partition(";")[0] for name, value in super().session_header().items()}


@defect("sends-session-none", proves=["http/works-without-a-session-id"], on=StreamableHttp)
class SendsSessionNone:
    def session_header(self):
        return {"Mcp-Session-Id": str(self.session_id)} if self.session.capabilities else {}


@defect("keeps-the-dead-session", proves=["http/expired-session-is-replaced"], on=StreamableHttp)
class KeepsTheDeadSession:
    def is_expired(self, response):
        return False


@defect("renews-without-end", proves=["http/gives-up-when-every-session-expires"], on=Session)
class RenewsWithoutEnd:
    async def request(self, method, params=None, headers=None):
        while True:
            with contextlib.suppress(SessionExpired):
                return await super().request(method, params, headers)


@defect("never-deletes", proves=["http/session-is-deleted"], on=StreamableHttp)
class NeverDeletes:
    async def end_session(self):
        pass


@defect("refused-delete-fails-close", proves=["http/delete-may-be-refused"], on=StreamableHttp)
class RefusedDeleteFailsClose:
    async def end_session(self):
        self.parts.deletion = await self.call("DELETE", self.server.url, self.base_headers("DELETE"))


@defect("refused-delete-fails-close", on=Manager)
class RaisesAtClose:
    async def close(self):
        await super().close()
        self.parts.deletion.raise_for_status()


@defect("never-resumes", proves=["http/interrupted-stream-is-resumed"], on=StreamableHttp)
class NeverResumes:
    def can_resume(self, parser):
        return False


@defect("ignores-retry", proves=["http/*waits-for-retry"], on=StreamableHttp)
class IgnoresRetry:
    def retry_delay(self, parser, failures):
        return 0.05


@defect("first-retry-stays", proves=["http/waits-for-a-new-retry"], on=EventParser)
class FirstRetryStays:
    def on_field(self, name, value):
        if name != b"retry" or self.retry is None:
            super().on_field(name, value)


@defect("resumes-for-ever", proves=["http/stops-resuming-after-the-reply"], on=StreamableHttp)
class ResumesForEver:
    fruitless_reconnects = 1000

    async def reconnect(self, parser, wanted, silence=None):
        await super().reconnect(parser, wanted, silence)
        self.session.tasks.spawn(super().reconnect(parser, lambda: True))


@defect("listens-afresh", proves=["http/listening-is-resumed"], on=StreamableHttp)
class ListensAfresh:
    async def listen(self):
        for _ in range(2):
            await self.read_get(self.parts.make(EventParser))


@defect("resumes-from-the-first-event", proves=["http/resumes-from-the-last-event"], on=EventParser)
class ResumesFromTheFirstEvent:
    def on_field(self, name, value):
        if name != b"id" or self.id is None:
            super().on_field(name, value)


@defect(
    "dead-server-has-no-tools", proves=["http/*connect*-is-told*", "http/missing-endpoint-*"], on=Connection
)
class DeadServerHasNoTools:
    async def open(self):
        with contextlib.suppress(ClientError):
            await super().open()

    async def list(self, method):
        return await super().list(method) if self.session.capabilities else []


@defect("dead-server-has-no-tools", on=Manager)
class DeadServerSeemsConnected:
    def state_of(self, name):
        return "connected"


@defect("verifies-no-certificate", proves=["http/refuses-certificate-*"], on=Web)
class VerifiesNoCertificate:
    def __init__(self):
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        self.pool = httpx.AsyncHTTPTransport(verify=context)


@defect("endpoint-is-always-http", proves=["http/works-over-tls"], on=HttpSse, transports=["sse"])
class EndpointIsAlwaysHttp:
    def resolve_endpoint(self, text):
        return super().resolve_endpoint(text).copy_with(scheme="http")


@defect(
    "endpoint-is-beside-the-stream",
    proves=[f"http/follows-endpoint-{form}" for form in ("absolute", "from-the-root", "query-only")],
    on=HttpSse,
)
class EndpointIsBesideTheStream:
    def resolve_endpoint(self, text):
        return httpx.URL(f"{self.stream_url.join('.')}{text.lstrip('/')}")


@defect("endpoint-is-under-the-root", proves=["http/follows-endpoint-relative"], on=HttpSse)
class EndpointIsUnderTheRoot:
    def resolve_endpoint(self, text):
        return self.stream_url.join("/").join(text)


@defect("trusts-any-endpoint", proves=["http/endpoint-elsewhere-*"], on=HttpSse)
class TrustsAnyEndpoint:
    def allows_endpoint(self, endpoint):
        return True


@defect("post-must-get-202", proves=["http/post-may-get-200"], on=HttpSse)
class PostMustGet202:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if verb == "POST" and response.status_code != 202:
            raise HttpError(response.status_code)
        return response


@defect("web-page-is-never-released", proves=["http/keeps-no-connection-*-web-pages"], on=StreamableHttp)
class WebPageIsNeverReleased:
    async def read_json(self, request, response):
        if "json" in response.headers["content-type"]:
            return await super().read_json(request, response)
        return vars(self).setdefault("_unread", []).append(response)


@defect(
    "refusal-is-never-released",
    proves=["http/keeps-no-connection-for-each-of-its-refusals"],
    on=HttpTransport,
)
class RefusalIsNeverReleased:
    async def refusal(self, response):
        vars(self).setdefault("_unread", []).append(response)
        return HttpError(response.status_code)


@defect(
    "a-pool-for-each-call", proves=["http/keeps-no-connection-for-each-of-its-results"], on=StreamableHttp
)
class APoolForEachCall:
    async def read_stream(self, request, response):
        await super().read_stream(request, response)
        vars(self).setdefault("_pools", []).append(self.web.pool)
        self.web.pool = new_pool()
