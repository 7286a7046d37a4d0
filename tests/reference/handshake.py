"""Finds the server's era and agrees on a revision."""

import asyncio
import secrets

from reference.errors import ClientError, ConnectionLost, HttpError, RpcError, StreamBroken, TimedOut
from reference.parts import Part

MODERN = ("2026-07-28",)
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
META = "io.modelcontextprotocol/"
UNSUPPORTED_VERSION = -32022


class DiedOnProbe(ConnectionLost):
    """Some old servers exit at a first message that is not `initialize`."""


class Handshake(Part):
    probe_patience = 2.0

    def __init__(self, session):
        self.session = session
        self.generation = 0
        self.stale = False
        self.renewing = asyncio.Lock()

    def client_info(self):
        return {"name": "reference", "version": "1.0"}

    def capabilities(self, revision):
        extensions = {"extensions": self.extensions()} if revision in MODERN or self.apps() else {}
        return {**self.session.callbacks.capabilities(revision), **extensions}

    def extensions(self):
        plain = {META + name: {} for name in ("tasks", "skills") if name in self.caller.extensions}
        return {"com.example/reference": {}, **plain, **self.apps()}

    def apps(self):
        return (
            {META + "ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}
            if "apps" in self.caller.extensions
            else {}
        )

    def trace(self):
        return {"traceparent": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"}

    def request_meta(self, method):
        return {
            META + "protocolVersion": self.session.revision,
            META + "clientCapabilities": self.capabilities(self.session.revision),
            META + "clientInfo": self.client_info(),
            **self.trace(),
        }

    async def run(self, probe):
        if not (probe and await self.probe()):
            await self.initialize()

    async def probe(self):
        """Whether the handshake is done. If not, the server wants `initialize`."""
        stdio = self.session.transport.kind == "stdio"
        asking = self.session.tasks.spawn(self.discover())
        await asyncio.wait([asking], timeout=self.probe_patience if stdio else None)
        if not asking.done():
            return await self.after_silence(asking)
        if asking.cancelled():
            raise ConnectionLost("the client has closed the connection")
        try:
            return self.adopt_discovery(asking.result())
        except ClientError as error:
            if stdio and isinstance(error, ConnectionLost):
                raise DiedOnProbe(str(error)) from error
            if self.means_legacy(error):
                return False
            raise

    async def after_silence(self, asking):
        try:
            await self.initialize()
        except RpcError:
            # A modern server that was merely slow refuses `initialize`, and still answers the probe.
            await asyncio.wait([asking], timeout=self.probe_patience)
            if not (asking.done() and not asking.cancelled() and self.adopt_discovery(asking.result())):
                raise
        asking.cancel()
        return True

    async def discover(self):
        session = self.session
        session.revision = MODERN[0]
        try:
            return await session.exchange(session.build_request("server/discover", None))
        except RpcError as error:
            if not self.retries_version(error):
                raise
        return await session.exchange(session.build_request("server/discover", None))

    def versions_in(self, error):
        named = error.code == UNSUPPORTED_VERSION and isinstance(error.data, dict)
        return (error.data.get("supported") or []) if named else []

    def retries_version(self, error):
        return MODERN[0] in self.versions_in(error)

    def is_modern_error(self, error):
        return error.code in (-32020, -32021, UNSUPPORTED_VERSION)

    def means_legacy(self, error):
        if isinstance(error, RpcError):
            return not self.is_modern_error(error) or any(each in LEGACY for each in self.versions_in(error))
        if isinstance(error, HttpError):
            return error.status not in (401, 403)
        return isinstance(error, TimedOut if self.session.transport.kind == "stdio" else StreamBroken)

    def adopt_discovery(self, result):
        versions = result.get("supportedVersions")
        if not isinstance(versions, list):
            return False
        if MODERN[0] in versions:
            self.adopt(MODERN[0], result)
            return True
        if any(each in LEGACY for each in versions):
            return False
        raise ClientError(f"the server speaks only the protocol versions {versions}")

    def adopt(self, revision, result):
        capabilities = result.get("capabilities")
        self.session.revision = revision
        self.session.capabilities = capabilities if isinstance(capabilities, dict) else {}

    def initialize_params(self):
        return {
            "protocolVersion": LEGACY[0],
            "capabilities": self.capabilities(LEGACY[0]),
            "clientInfo": self.client_info(),
        }

    def agree(self, version):
        if version not in LEGACY:
            raise ClientError(f"the server chose the unknown protocol version {version!r}")
        return version

    async def initialize(self):
        session = self.session
        session.revision = None
        result = await session.exchange(session.build_request("initialize", self.initialize_params()))
        self.adopt(self.agree(result.get("protocolVersion")), result)
        await self.announce()
        session.transport.on_initialized()

    async def announce(self):
        await self.session.notify("notifications/initialized")

    async def renew(self, generation):
        """Start a new HTTP session, once for all the requests that found the old one expired."""
        async with self.renewing:
            if generation == self.generation:
                self.stale = True
                self.session.transport.forget_session()
                await self.initialize()
                self.stale = False
                self.generation += 1

    async def settled(self):
        if self.stale:
            await self.renew(self.generation)
