import asyncio
import contextlib

from reference.calls import Results
from reference.connection import Connection
from reference.defects import defect
from reference.errors import (
    ClientError,
    RpcError,
    TimedOut,
)
from reference.events import EventParser
from reference.handshake import LEGACY, META, MODERN, DiedOnProbe, Handshake
from reference.http import StreamableHttp
from reference.session import Session

FALLBACKS = ("silent-probe", "fatal-probe", "empty-probe", "older-version")


@defect("loses-the-content", proves=["handshake/connects"], on=Results)
class LosesTheContent:
    def present(self, result):
        return {"content": []}


@defect("skips-initialize", proves=["handshake/initialize-comes-first"], on=Handshake)
class SkipsInitialize:
    async def initialize(self):
        self.adopt(LEGACY[0], {"capabilities": {"tools": {}}})


@defect("no-client-version", proves=["handshake/initialize-has-its-fields"], on=Handshake)
class NoClientVersion:
    def client_info(self):
        return {"name": "reference"}


@defect("never-announces", proves=["handshake/initialized-follows"], on=Handshake)
class NeverAnnounces:
    async def announce(self):
        pass


@defect("always-claims-the-newest", proves=["handshake/keeps-to-the-version"], on=Session)
class AlwaysClaimsTheNewest:
    def build_request(self, method, params):
        claim = {"_meta": {META + "protocolVersion": MODERN[0]}} if self.revision in LEGACY else {}
        return super().build_request(method, {**(params or {}), **claim})


@defect(
    "introduces-itself-once",
    proves=["handshake/request-names-version-and-capabilities", "handshake/request-names-the-client"],
    on=Handshake,
)
class IntroducesItselfOnce:
    def request_meta(self, method):
        meta = super().request_meta(method)
        return meta if method == "server/discover" else {META + "protocolVersion": self.session.revision}


@defect("bare-extension-id", proves=["handshake/extension-ids-have-a-prefix"], on=Handshake)
class BareExtensionId:
    def extensions(self):
        return {"ui": {}}


@defect("assumes-its-extension", proves=["handshake/keeps-to-the-core-without-extensions"], on=Handshake)
class AssumesItsExtension:
    async def run(self, probe):
        await super().run(probe)
        with contextlib.suppress(RpcError):
            await self.session.request("reference/prepare")


@defect("pong", proves=["handshake/answers-ping"], on=Session)
class Pong:
    async def answer(self, method, params):
        return {"pong": True} if method == "ping" else await super().answer(method, params)


@defect("deaf-until-initialized", proves=["handshake/answers-ping-before-the-result"], on=Session)
class DeafUntilInitialized:
    def answers_requests(self):
        return self.revision in LEGACY


@defect("lists-at-once", proves=["handshake/waits-for-the-result"], on=Handshake)
class ListsAtOnce:
    async def initialize(self):
        await asyncio.gather(super().initialize(), self.session.request("tools/list"))


@defect("offers-a-draft", proves=["handshake/supports-the-version-it-offers"], on=Handshake)
class OffersADraft:
    def initialize_params(self):
        return {**super().initialize_params(), "protocolVersion": "2026-01-01"}


@defect("agrees-to-any-version", proves=["handshake/leaves-at-version-*"], on=Handshake)
class AgreesToAnyVersion:
    def agree(self, version):
        return version


@defect("ignores-a-refusal", proves=["handshake/refused-handshake-ends"], on=Handshake)
class IgnoresARefusal:
    async def initialize(self):
        try:
            await super().initialize()
        except RpcError:
            self.adopt(LEGACY[0], {"capabilities": {"tools": {}}})


@defect("lists-everything", proves=["handshake/uses-only-declared-capabilities"], on=Handshake)
class ListsEverything:
    async def run(self, probe):
        await super().run(probe)
        with contextlib.suppress(RpcError):
            await self.session.request("prompts/list")


@defect(
    "auto-means-http",
    proves=["handshake/auto-transport", "handshake/transport-detection"],
    on=Connection,
    transports=["sse"],
    policies={"auto-transport": "works", "transport-detection": "asks"},
)
class AutoMeansHttp:
    def suggests_sse(self, error):
        return False


@defect(
    "wants-exactly-its-version",
    proves=["handshake/works-with-both-eras", "handshake/picks-a-shared-version"],
    on=Handshake,
)
class WantsExactlyItsVersion:
    def adopt_discovery(self, result):
        if result.get("supportedVersions") != [*MODERN]:
            raise ClientError("the server has other versions")
        return super().adopt_discovery(result)


@defect("initializes-first", proves=["handshake/probes-first-on-stdio"], on=Handshake)
class InitializesFirst:
    async def run(self, probe):
        try:
            await self.initialize()
        except RpcError:
            await self.probe()


@defect(
    "never-falls-back",
    proves=[f"handshake/{name}" for name in ("falls-back-on-stdio", *FALLBACKS)],
    on=Handshake,
    policies=dict.fromkeys(FALLBACKS, "falls-back"),
)
class NeverFallsBack:
    async def run(self, probe):
        try:
            if await self.probe():
                return
        except DiedOnProbe:
            pass
        raise ClientError("the server is too old")


@defect(
    "falls-back-at-one-code",
    proves=["handshake/falls-back-at-invalid-*", "handshake/falls-back-at-own-code"],
    on=Handshake,
)
class FallsBackAtOneCode:
    def means_legacy(self, error):
        return getattr(error, "code", None) == -32601


@defect(
    "falls-back-only-at-json",
    proves=["handshake/falls-back-at-400-empty", "handshake/falls-back-at-400-text"],
    on=Handshake,
)
class FallsBackOnlyAtJson:
    def means_legacy(self, error):
        return isinstance(error, RpcError) and super().means_legacy(error)


@defect("takes-any-json-for-modern", proves=["handshake/falls-back-at-400-error"], on=Handshake)
class TakesAnyJsonForModern:
    def is_modern_error(self, error):
        return True


@defect("falls-back-at-any-error", proves=["handshake/stays-modern-*"], on=Handshake)
class FallsBackAtAnyError:
    def means_legacy(self, error):
        return True


@defect(
    "claims-the-first-version",
    proves=["handshake/gives-up-without-a-shared-version", "handshake/retries-only-a-shared-version"],
    on=Handshake,
)
class ClaimsTheFirstVersion:
    _claimed = MODERN[0]

    def retries_version(self, error):
        self._claimed = next(iter(self.versions_in(error)), None)
        return self._claimed

    def request_meta(self, method):
        return {**super().request_meta(method), META + "protocolVersion": self._claimed}


@defect("connects-for-each-call", proves=["handshake/remembers-the-era"], on=Connection, transports=["http"])
class ConnectsForEachCall:
    async def request(self, method, params, headers=None):
        await self.open()
        return await super().request(method, params, headers)


@defect("probes-header-stays", proves=["handshake/fallback-drops-the-refused-version"], on=StreamableHttp)
class ProbesHeaderStays:
    def version_header(self):
        return super().version_header() or {"MCP-Protocol-Version": "2026-07-28"}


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


@defect("probes-again-and-again", proves=["handshake/gives-up-without-a-shared-version"], on=Handshake)
class ProbesAgainAndAgain:
    async def discover(self):
        for _ in range(60):
            with contextlib.suppress(RpcError):
                return await super().discover()
        return await super().discover()


@defect("hasty-probe", proves=["handshake/slow-discovery-is-awaited"], on=Handshake)
class HastyProbe:
    async def discover(self):
        try:
            return await asyncio.wait_for(super().discover(), 0.5)
        except TimeoutError:
            raise TimedOut("no answer to the probe") from None
