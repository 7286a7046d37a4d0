"""What a client may choose in its messages and its HTTP requests."""

import contextlib
import json
import uuid

from reference.auth.discovery import Discovery
from reference.callbacks import Callbacks
from reference.calls import Arguments, Call
from reference.connection import Connection
from reference.errors import ClientError, HttpError, RpcError
from reference.handshake import LEGACY, MODERN, Handshake
from reference.http import HttpTransport, StreamableHttp
from reference.manners import manner
from reference.messages import Codec
from reference.redirects import Redirects
from reference.session import Session


@manner("string-ids", on=Session, instead_of="ids")
class StringIds:
    def next_id(self):
        return str(uuid.uuid4())


@manner("ids-count-down-from-zero", on=Session, instead_of="ids")
class IdsCountDownFromZero:
    def next_id(self):
        return 1 - super().next_id()


@manner("spells-json-differently", on=Codec)
class SpellsJsonDifferently:
    def encode(self, message):
        text = json.dumps(dict(reversed(message.items())), allow_nan=False, ensure_ascii=False)
        return text.replace("/", "\\/").encode(errors="backslashreplace")


@manner("refuses-a-configured-accept", on=HttpTransport)
class RefusesAConfiguredAccept:
    def merge(self, configured, own):
        if "Accept" in configured:
            raise ClientError("the header Accept is the client's own")
        return super().merge(configured, own)


@manner("always-sends-params", on=Session)
class AlwaysSendsParams:
    def build_notification(self, method, params):
        return {"params": {}, **super().build_notification(method, params)}


@manner("always-sends-params", on=Call)
class AlwaysSendsArguments:
    def params(self, arguments):
        return super().params(arguments or {})


@manner("always-asks-for-progress", on=Call)
class AlwaysAsksForProgress:
    async def run(self, arguments, on_progress=None):
        return await super().run(arguments, on_progress or (lambda update: None))


@manner("sets-a-log-level", on=Handshake)
class SetsALogLevel:
    async def announce(self):
        await super().announce()
        if self.session.offers("logging"):
            with contextlib.suppress(RpcError):
                await self.session.exchange(self.session.build_request("logging/setLevel", {"level": "info"}))


@manner("weighs-media-types", on=StreamableHttp)
class WeighsMediaTypes:
    def post_headers(self, message):
        return super().post_headers(message) | {
            "Accept": "text/event-stream,application/json;q=0.9",
            "Content-Type": "application/json; charset=UTF-8",
        }


@manner("opens-no-stream", on=StreamableHttp)
class OpensNoStream:
    def on_initialized(self):
        pass


@manner("never-probes", on=Handshake, instead_of="era", without=MODERN)
class NeverProbes:
    async def probe(self):
        return False


@manner("does-not-detect-the-era", on=Handshake, instead_of="era", without=LEGACY)
class DoesNotDetectTheEra:
    def means_legacy(self, error):
        return False


@manner("has-a-client-for-each-era", on=Handshake, instead_of="era", lacks=["era-fallback"])
class HasAClientForEachEra(DoesNotDetectTheEra):
    async def probe(self):
        return self.caller.revision in MODERN and await super().probe()


@manner("drops-deprecated-features", on=Callbacks, features_not_in={MODERN[0]: ["sampling", "roots"]})
class DropsDeprecatedFeatures:
    def capabilities(self, revision):
        gone = ("sampling", "roots") if revision in MODERN else ()
        return {name: value for name, value in super().capabilities(revision).items() if name not in gone}


@manner("reorders-roots", on=Callbacks)
class ReordersRoots:
    async def roots(self, params):
        answer = await super().roots(params)
        return {**answer, "roots": answer["roots"][::-1]}


@manner("initializes-with-its-newest-version", on=Handshake, instead_of="version")
class InitializesWithItsNewestVersion:
    def initialize_params(self):
        return {**super().initialize_params(), "protocolVersion": MODERN[0]}

    def agree(self, version):
        return version if version in MODERN else super().agree(version)


@manner("keeps-sse-to-its-revision", on=Handshake, instead_of="version")
class KeepsSseToItsRevision:
    def initialize_params(self):
        offer = {"protocolVersion": LEGACY[-1]} if self.session.transport.kind == "sse" else {}
        return super().initialize_params() | offer

    def agree(self, version):
        return super().agree(
            None if self.session.transport.kind == "sse" and version != LEGACY[-1] else version
        )


@manner("falls-back-late", on=Session, instead_of="era")
class FallsBackLate:
    async def request(self, method, params=None, headers=None):
        try:
            return await super().request(method, params, headers)
        except (HttpError, RpcError) as error:
            if self.modern and getattr(error, "status", None) == 400 and self.handshake.means_legacy(error):
                await self._fall_back()
            raise

    async def _fall_back(self):
        revision = self.revision
        try:
            await self.handshake.initialize()
        except ClientError:
            # The server is modern after all.
            self.revision = revision
            raise


@manner("tries-sse-after-any-failure", on=Connection)
class TriesSseAfterAnyFailure:
    async def open(self):
        try:
            await super().open()
        except ClientError as error:
            if self.server.transport != "http" or self.server.oauth or self.closed:
                raise
            with contextlib.suppress(ClientError):
                return await self.open_session("sse", probe=False)
            raise error


@manner("is-persistent", on=Redirects)
class FollowsManyRedirects:
    limit = 127


@manner("is-persistent", on=Discovery)
class AsksThreeTimes:
    async def first(self, urls):
        for _ in range(2):
            with contextlib.suppress(ClientError):
                if found := await super().first(urls):
                    return found
        return await super().first(urls)


@manner("refuses-proto", on=Arguments)
class RefusesProto:
    def prepare(self, tool, arguments):
        if isinstance(arguments, dict) and "__proto__" in arguments:
            raise ClientError("the arguments hold a forbidden property")
        return super().prepare(tool, arguments)
