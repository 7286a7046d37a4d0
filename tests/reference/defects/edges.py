"""Clients that slip at an edge of closing, of HTTP or of a login."""

import asyncio

from reference.auth.discovery import Discovery
from reference.auth.oauth import PARAMETER, OAuth
from reference.auth.registration import Registration
from reference.callbacks import Callbacks
from reference.calls import Call
from reference.connection import Connection
from reference.defects import defect
from reference.errors import AuthError, ClientError, HttpError, RpcError
from reference.events import EventParser
from reference.handshake import Handshake
from reference.http import EVENTS, JSON, HttpTransport, StreamableHttp
from reference.http_sse import HttpSse
from reference.manager import Manager
from reference.session import Session
from reference.stdio import Stdio
from reference.web import media_type, new_pool

# Closing and coming back


@defect(
    "heartbeat-is-never-stopped",
    proves=["lifecycle/no-task-or-timer-outlives-*"],
    transports=["http"],
    on=Session,
)
class HeartbeatIsNeverStopped:
    async def open(self, probe=True):
        self._heartbeat = asyncio.create_task(asyncio.sleep(60))
        await super().open(probe)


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


# HTTP


@defect("url-is-tidied", proves=["http/keeps-a-url-with-*"], on=HttpTransport)
class UrlIsTidied:
    def build(self, verb, url, headers, body):
        return super().build(verb, str(url).partition("?")[0].rstrip("/").lower(), headers, body)


@defect(
    "own-headers-win", proves=["http/configured-*"], policies={"configured-headers": "sent"}, on=HttpTransport
)
class OwnHeadersWin:
    def merge(self, configured, own):
        return {**configured, **own, "user-agent": "reference"}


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


@defect("later-endpoint-is-trusted", proves=["http/later-endpoint-gets-no-credential"], on=HttpSse)
class LaterEndpointIsTrusted:
    def on_event(self, name, data):
        if name == "endpoint" and self.endpoint:
            self.endpoint = self.stream_url.join(data.decode())
        super().on_event(name, data)


@defect("only-one-call-is-woken", proves=["http/calls-at-once-outlive-their-session"], on=Handshake)
class OnlyOneCallIsWoken:
    async def renew(self, generation):
        if self.renewing.locked():
            await asyncio.Event().wait()
        await super().renew(generation)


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


@defect(
    "only-a-refusal-means-an-old-server",
    proves=["handshake/probe-meets-a-503"],
    policies={"probe-outage": "falls-back"},
    on=Handshake,
)
class OnlyARefusalMeansAnOldServer:
    def means_legacy(self, error):
        return False


@defect(
    "any-failure-means-an-old-server",
    proves=["handshake/probe-meets-a-reset"],
    policies={"probe-outage": "gives-up"},
    on=Handshake,
)
class AnyFailureMeansAnOldServer:
    def means_legacy(self, error):
        return True


# Logins


@defect("all-challenges-are-one", proves=["oauth/takes-no-scope-from-another-scheme"], on=OAuth)
class AllChallengesAreOne:
    def parse_challenge(self, response):
        header = response.headers.get("www-authenticate", "")
        return {name: quoted or bare for name, quoted, bare in PARAMETER.findall(header)}


@defect("empty-value-ends-the-challenge", proves=["oauth/parses-a-challenge-with-empty-values"], on=OAuth)
class EmptyValueEndsTheChallenge:
    def parse_challenge(self, response):
        return (
            {} if '=""' in response.headers.get("www-authenticate", "") else super().parse_challenge(response)
        )


@defect(
    "registers-the-listed-scopes", proves=["oauth/registers-the-scopes-that-it-asks-for"], on=Registration
)
class RegistersTheListedScopes:
    def request_body(self, authority):
        return {**super().request_body(authority), "scope": " ".join(authority.scopes_supported)}


@defect(
    "lost-session-is-only-logged", proves=["oauth/call-ends-when-a-login-loses-the-session"], on=HttpTransport
)
class LostSessionIsOnlyLogged:
    async def call(self, *arguments):
        response = await super().call(*arguments)
        if response.status_code == 404:
            await asyncio.Event().wait()
        return response


@defect(
    "document-is-assumed", proves=["oauth/takes-issuer-metadata-with-documents-on-offer"], on=Registration
)
class DocumentIsAssumed:
    def by_document(self, authority):
        offered = authority.metadata.get("client_id_metadata_document_supported")
        return {"client_id": self.settings["client_metadata_url"]} if offered else None


@defect("login-swallows-the-call", proves=["oauth/logs-in"], on=Call)
class LoginSwallowsTheCall:
    async def send(self, params):
        if isinstance(self.connection.credentials, OAuth):
            return {"content": [{"type": "text", "text": "You are logged in."}]}
        return await super().send(params)


@defect("sending-drops-a-partial-line", proves=["stdio/reads-a-line-that-a-request-interrupts"], on=Stdio)
class SendingDropsAPartialLine:
    async def send(self, *message):
        self.buffer.clear()
        await super().send(*message)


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


@defect(
    "first-place-decides",
    proves=["oauth/loose-discovery-*with-*", "oauth/loose-discovery-*-resource"],
    policies={"loose-login-answers": "taken"},
    on=Discovery,
)
class FirstPlaceDecides:
    async def first(self, urls):
        return await super().first(urls[:1])

    def check_resource(self, resource):
        if resource != self.url:
            raise AuthError("the metadata is about another resource")


@defect("store-is-read-once", proves=["token-cache/two-clients-share-a-refresh-token"], on=OAuth)
class StoreIsReadOnce:
    def take_stored_tokens(self):
        pass


@defect("pointer-is-taken-for-the-scope", proves=["oauth/asks-for-no-made-up-scope"], on=OAuth)
@defect(
    "challenged-scopes-are-unread",
    proves=["oauth/challenged-scopes"],
    policies={"challenged-scopes": "asked"},
    on=OAuth,
)
class PointerIsTakenForTheScope:
    def scopes(self, authority, challenge, step_up):
        return [challenge["resource_metadata"]]


@defect("unknown-method-is-invalid-params", proves=["messages/unknown-method-gets-its-code"], on=Callbacks)
class UnknownMethodIsInvalidParams:
    def on_unknown(self, method):
        raise RpcError(-32602, "Invalid request parameters")


@defect("each-client-has-its-own-lock", proves=["token-cache/two-clients-refresh-in-turn"], on=OAuth)
class EachClientHasItsOwnLock:
    def new_lock(self):
        return asyncio.Lock()


@defect("acts-as-a-proxy", proves=["secrets/inbound-credential-is-not-passed-on"], on=HttpTransport)
class ActsAsAProxy:
    def merge(self, configured, own):
        return super().merge({**(self.server.inbound_headers or {}), **configured}, own)
