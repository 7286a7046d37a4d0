"""Passes HTTP on to a real server, and shows a transcript the messages."""

import asyncio
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable, Mapping

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.recording.transcript import Transcript
from mcp_sparring_mock.transports.hosts import foreign, is_loopback
from mcp_sparring_mock.transports.intake import Intake

#: These describe one hop, or a body as it was before httpx decoded it.
_NOT_PASSED = {"host", "origin", "connection", "keep-alive", "upgrade", "te", "expect", "transfer-encoding"}
_NOT_PASSED |= {"content-length", "content-encoding", "accept-encoding"}


class Proxy:
    """An ASGI application. Every path of `origin` stands for the same path at the server."""

    def __init__(
        self, url: str, origin: str, headers: Mapping[str, str], into: Transcript, warn: Callable[[str], None]
    ) -> None:
        self._server, self._origin, self._headers = httpx.URL(url), origin, headers
        self._theirs = f"{self._server.scheme}://{self._server.netloc.decode()}"
        self._transcript, self._warn = into, warn
        self._path = self._server.raw_path.partition(b"?")[0]
        # The path may hold a key, and this is printed.
        public = into.secrets.text(self._path.decode()) == self._path.decode()
        self._shown = self._path if public else b"/mcp"
        self.url = origin + self._shown.decode()
        self._intake = Intake()
        self._web = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=30),
            limits=httpx.Limits(max_connections=None),
            trust_env=not is_loopback(self._server.host) or self._server.scheme == "https",
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            async with self._intake.body(request) as body:
                answer = await self._ask(request, body)
            if isinstance(answer, Response):
                return await answer(scope, receive, send)
            try:
                await self._response(answer, request)(scope, receive, send)
            finally:
                await answer.aclose()
        except (ClientDisconnect, asyncio.CancelledError, httpx.HTTPError):
            scope["state"]["connection"].drop()
        return None

    async def _ask(self, request: Request, body: bytes | RpcError) -> httpx.Response | Response:
        # The proxy may add credentials, so no web page may use it.
        if foreign(request.headers):
            return PlainTextResponse("The recorder takes requests from this machine only.", 403)
        if isinstance(body, RpcError):
            return PlainTextResponse(f"{body}.", body.status or 400)
        path, query = request.scope["raw_path"], request.scope["query_string"]
        path = self._path if path == self._shown else path
        query = b"&".join(filter(None, [self._server.query if path == self._path else b"", query]))
        headers = httpx.Headers([pair for pair in request.headers.raw if pair[0].decode() not in _NOT_PASSED])
        headers.update(self._headers)
        self._learn(headers, str(request.url))
        self._transcript.client_sent(body, request)
        try:
            url = self._server.copy_with(raw_path=path + (b"?" + query if query else b""))
            passed_on = httpx.Request(request.method, url, headers=headers, content=body)
            return await self._web.send(passed_on, stream=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            with self._transcript.lock:
                problem = self._transcript.secrets.text(f"Cannot reach {self._theirs}: {error!r}")
            self._warn(problem)
            return PlainTextResponse(problem, 502)

    def _response(self, answer: httpx.Response, request: Request) -> Response:
        self._learn(answer.headers, "")
        if answer.status_code == 401:
            self._warn("The server wants credentials. Give them with --header 'Authorization: Bearer ...'.")
        response = StreamingResponse(self._body(answer, request), answer.status_code)
        response.raw_headers = [
            (name, self._through_here(value) if name.lower() == b"location" else value)
            for name, value in answer.headers.raw
            if name.decode().lower() not in _NOT_PASSED
        ]
        return response

    async def _body(self, answer: httpx.Response, request: Request) -> AsyncIterator[bytes]:
        if "text/event-stream" not in answer.headers.get("content-type", ""):
            self._transcript.server_sent(body := await answer.aread(), request)
            yield body
            return
        lines: list[bytes] = []
        async for line in _lines(answer.aiter_bytes()):
            lines.append(line)
            if not line:
                fields = (each.removeprefix(BOM_UTF8) for each in lines)
                data = b"\n".join(each[5:] for each in fields if each.startswith(b"data:"))
                self._transcript.server_sent(data, request)
                event, lines = b"\n".join(lines) + b"\n", []
                yield self._through_here(event) if re.search(rb"(?m)^event: ?endpoint$", event) else event

    def _through_here(self, text: bytes) -> bytes:
        return text.replace(f"{self._theirs}/".encode(), f"{self._origin}/".encode())

    def _learn(self, headers: httpx.Headers, url: str) -> None:
        with self._transcript.lock:
            for name, value in headers.multi_items():
                self._transcript.secrets.learn_settings({name: value})
            self._transcript.secrets.learn_url(url)


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """httpx's own would also break a line at U+2028, which JSON text may hold.

    httpx-sse gives only finished events, and a proxy must pass on comments and unknown fields as they come.
    """
    begun: list[bytes] = []
    after_cr = False
    async for chunk in chunks:
        *ends, rest = re.split(rb"\r\n|\r|\n", chunk.removeprefix(b"\n") if after_cr else chunk)
        for end in ends:
            yield b"".join([*begun, end])
            begun = []
        begun.append(rest)
        after_cr = chunk.endswith(b"\r")
