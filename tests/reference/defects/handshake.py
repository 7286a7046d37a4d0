import contextlib

from reference.calls import Results
from reference.defects import defect
from reference.errors import RpcError
from reference.handshake import LEGACY, META, MODERN, Handshake
from reference.session import Session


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
