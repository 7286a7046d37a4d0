"""HTTP to a real server. It follows no redirect and keeps no cookie, so credentials go there alone."""

import asyncio
import base64
import os
import ssl
import urllib.request
from collections.abc import AsyncGenerator, Iterable
from dataclasses import replace

import httpx

from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply, Source, once
from mcp_sparring_mock.sse import EventReader, StreamEvent
from mcp_sparring_mock.transports.hosts import is_loopback
from mcp_sparring_mock.upstream.connections import CONNECT_TIMEOUT, IDLE, Connections
from mcp_sparring_mock.upstream.forward import REPLY_LIMIT, UpstreamError, relayed
from mcp_sparring_mock.upstream.login import Login
from mcp_sparring_mock.upstream.target import Upstream

#: These describe one hop, or a body as it was before httpx decoded it.
_NOT_PASSED = {b"host", b"connection", b"keep-alive", b"upgrade", b"te", b"expect", b"transfer-encoding"}
_NOT_PASSED |= {b"content-length", b"content-encoding", b"accept-encoding", b"http2-settings", b"alt-svc"}


class Web:
    def __init__(self, state: ServerState, upstream: Upstream) -> None:
        self._state, self.url = state, httpx.URL(upstream.url)
        self.origin = f"{self.url.scheme}://{self.url.netloc.decode()}"
        self._added = httpx.Headers(upstream.headers)
        if self.url.userinfo:
            pair = base64.b64encode(f"{self.url.username}:{self.url.password}".encode()).decode()
            self._added.setdefault("authorization", f"Basic {pair}")
        self.url = self.url.copy_with(userinfo=b"", fragment=None)
        self._login = Login(state, upstream) if upstream.login else None
        self._transport: httpx.AsyncBaseTransport = Connections(self.url)
        if proxy := _proxy_for(self.url):
            limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE)
            self._transport = httpx.AsyncHTTPTransport(limits=limits, proxy=proxy)
        self._closed = asyncio.Event()
        self._closing: asyncio.Task[None] | None = None

    async def send(
        self, verb: str, url: httpx.URL, headers: Iterable[tuple[bytes, bytes]], body: bytes
    ) -> httpx.Response:
        """Returns at the head of the response, which the caller must close."""
        self._closing = self._closing or self._state.shared.spawn(self._close_at_the_end())
        passed = httpx.Headers([pair for pair in headers if pair[0].lower() not in _NOT_PASSED])
        passed.update(self._added)
        request = httpx.Request(verb, url, headers=passed, content=body)
        request.extensions["timeout"] = {"connect": CONNECT_TIMEOUT}
        login = None if "authorization" in passed else self._login
        tried: set[int] = set()
        while True:
            if token := login.header if login else None:
                request.headers["authorization"] = token
            answer = await self._send(request)
            status, challenge = answer.status_code, answer.headers.get("www-authenticate", "")
            if login is None or status not in {401, 403} - tried or (status == 403 and not challenge):
                return answer
            tried.add(status)
            refusal = await self.body_of(answer)
            if not await login.renew(token, status, challenge):
                headers = [pair for pair in answer.headers.raw if pair[0].lower() not in _NOT_PASSED]
                return httpx.Response(status, headers=headers, content=refusal)

    def close(self) -> None:
        self._closed.set()

    async def _close_at_the_end(self) -> None:
        try:
            await self._closed.wait()
        finally:
            await self._transport.aclose()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            answer = await self._transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UpstreamError("down", f"at {self.origin} cannot be reached: {_cause(error)}") from None
        except httpx.TransportError as error:
            raise _dropped(error) from None
        if answer.status_code > 599:
            await answer.aclose()
            raise UpstreamError("dropped", f"has answered with {answer.status_code}, which is no HTTP status")
        return answer

    async def body_of(self, answer: httpx.Response) -> bytes:
        body = bytearray()
        try:
            async for chunk in answer.aiter_bytes():
                body += chunk
                if len(body) > REPLY_LIMIT:
                    raise UpstreamError.endless()
        except httpx.RequestError as error:
            raise _dropped(error, replace(head_of(answer), raw=[once(bytes(body))])) from None
        finally:
            await answer.aclose()
        return bytes(body)

    async def document(self, answer: httpx.Response) -> Reply:
        head, body = head_of(answer), await self.body_of(answer)
        head.headers.setdefault("content-type", None)
        return replace(relayed(body), status=head.status, headers=head.headers) if body else head

    async def events(self, answer: httpx.Response) -> AsyncGenerator[StreamEvent]:
        """The last may be unfinished, and then has the kind `cut`."""
        reader, broken = EventReader(), None
        try:
            async for chunk in answer.aiter_bytes():
                for event in reader.feed(chunk):
                    yield event
                if len(reader.rest) > REPLY_LIMIT:
                    raise UpstreamError.endless()
        except httpx.RequestError as error:
            broken = _dropped(error)
        if rest := bytes(reader.rest):
            yield StreamEvent(rest, "cut", None, rest)
        if broken:
            raise broken


def is_stream(answer: httpx.Response) -> bool:
    kind = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
    return kind == "text/event-stream" and answer.status_code not in (202, 204, 304)


def head_of(answer: httpx.Response) -> Reply:
    """Without its CORS headers: which pages may use the mock is the script's to say."""
    headers: dict[str, str | None] = {}
    for raw_name, raw_value in answer.headers.raw:
        name, value = raw_name.decode().lower(), raw_value.decode(errors="surrogateescape")
        if raw_name.lower() not in _NOT_PASSED and not name.startswith("access-control-"):
            headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return Reply(status=answer.status_code, headers=headers, source=Source(None, b""))


def _proxy_for(url: httpx.URL) -> str | None:
    if is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"


def _dropped(error: Exception, part: Reply | None = None) -> UpstreamError:
    return UpstreamError("dropped", f"has broken off its response: {_cause(error)}", part)


def _cause(error: BaseException) -> str:
    """httpx wraps the system's error in several that say nothing."""
    while inner := (
        error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    ):
        if isinstance(error, ssl.SSLError | TimeoutError | httpx.RemoteProtocolError):
            break
        error = inner
    if isinstance(error, TimeoutError):
        return f"no connection in {CONNECT_TIMEOUT} s"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__
