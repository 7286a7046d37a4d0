"""HTTP exchanges, for the MCP endpoint and for OAuth alike."""

import functools
import importlib.util
import itertools
import os
import ssl
import sys

import httpx

from reference.errors import ConnectionLost, StreamBroken
from reference.messages import Bound
from reference.parts import Part
from reference.redirects import Redirects

# httpcore tries this optional import several times a request, and each miss searches the whole path.
if importlib.util.find_spec("sniffio") is None:
    sys.modules["sniffio"] = None


@functools.cache
def _tls(authority):
    return ssl.create_default_context(cafile=authority)


def new_pool():
    limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
    return httpx.AsyncHTTPTransport(verify=_tls(os.environ.get("SSL_CERT_FILE")), limits=limits)


def media_type(response):
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()


class Web(Part):
    def __init__(self):
        self.pool = new_pool()
        self.redirects = self.parts.make(Redirects)
        self.bound = self.parts.make(Bound)
        self.proofs = None

    async def send(self, request):
        """The response after any redirects, with its body unread. The caller closes it."""
        request.read()
        for hops in itertools.count():
            response = await self.send_once(request)
            if response.status_code not in (301, 302, 303, 307, 308):
                break
            await response.aclose()
            request = self.redirects.follow(request, response, hops)
        return response

    async def send_once(self, request):
        return await (self.proofs.send(request, self.transmit) if self.proofs else self.transmit(request))

    async def transmit(self, request):
        try:
            response = await self.pool.handle_async_request(request)
        except (httpx.HTTPError, OSError) as error:
            raise ConnectionLost(f"the HTTP request failed: {error!r}") from error
        response.request = request
        return response

    async def chunks(self, response):
        try:
            async for chunk in response.aiter_bytes():
                yield chunk
        except (httpx.HTTPError, OSError) as error:
            raise StreamBroken(f"the response broke off: {error!r}") from error

    async def read(self, response):
        body = bytearray()
        try:
            async for chunk in self.chunks(response):
                body += chunk
                self.bound.check(len(body))
        finally:
            await response.aclose()
        return bytes(body)

    async def close(self):
        await self.pool.aclose()
