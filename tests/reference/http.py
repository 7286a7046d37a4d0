"""The Streamable HTTP transport, and what it shares with HTTP+SSE."""

import asyncio
import contextlib

import httpx

from reference.deadlines import within
from reference.errors import ClientError, ConnectionLost, HttpError, RpcError, SessionExpired, StreamBroken
from reference.events import EventParser
from reference.headers import McpHeaders
from reference.transport import Transport
from reference.web import media_type

JSON = "application/json"
EVENTS = "text/event-stream"


def is_request(message):
    return "id" in message and "method" in message


class HttpTransport(Transport):
    def __init__(self, session, web, credentials):
        super().__init__(session)
        self.web, self.credentials = web, credentials

    async def call(self, verb, url, headers, body=None):
        """An authorised exchange. The response's body is unread."""
        tried = []
        while True:
            sent = await self.credentials.headers(verb)
            response = await self.web.send(self.build(verb, url, self.merge(sent, headers), body))
            if response.status_code not in (401, 403):
                return response
            await response.aclose()
            if not await self.credentials.recover(response, tried):
                raise HttpError(response.status_code)

    def merge(self, configured, own):
        merged = {**configured, **own}
        if "Accept" in configured and "Accept" in own:
            merged["Accept"] = f"{own['Accept']}, {configured['Accept']}"
        return merged

    def build(self, verb, url, headers, body):
        return httpx.Request(verb, url, headers=headers, content=body)

    async def refusal(self, response):
        """The error that a response which is no success stands for."""
        for message in self.codec.decode(await self.web.read(response)):
            if isinstance(message.get("error"), dict) and "code" in message["error"]:
                error = RpcError.parse(message["error"])
                error.status = response.status_code
                return error
        return HttpError(response.status_code)

    async def read_events(self, response, parser, silence=None):
        parser.restart()
        try:
            async with within(silence, "the event stream") as timer:
                async for chunk in self.web.chunks(response):
                    if silence:
                        timer.reschedule(asyncio.get_running_loop().time() + silence)
                    self.on_chunk(parser, chunk)
        finally:
            await response.aclose()

    def on_chunk(self, parser, chunk):
        for name, data in parser.feed(chunk):
            self.on_event(name, data)

    def on_event(self, name, data):
        if name == "message":
            self.deliver(data)

    async def open_stream(self, headers):
        response = await self.call("GET", self.server.url, headers)
        if not (response.is_success and media_type(response) == EVENTS):
            await response.aclose()
            raise HttpError(response.status_code)
        return response


class StreamableHttp(HttpTransport):
    kind = "http"
    default_retry = 0.05
    fruitless_reconnects = 3

    def __init__(self, session, web, credentials):
        super().__init__(session, web, credentials)
        self.mcp_headers = self.parts.make(McpHeaders)
        self.session_id = None
        self.listening = None

    def version_header(self):
        return {"MCP-Protocol-Version": self.session.revision} if self.session.revision else {}

    def session_header(self):
        return {"Mcp-Session-Id": self.session_id} if self.session_id else {}

    def base_headers(self, verb):
        return {**self.version_header(), **self.session_header()}

    def post_headers(self, message):
        routing = self.mcp_headers.for_message(message) if self.session.modern else {}
        return {"Accept": f"{JSON}, {EVENTS}", "Content-Type": JSON, **self.base_headers("POST"), **routing}

    def get_headers(self, parser):
        resume = {"Last-Event-ID": parser.last_id} if parser.last_id else {}
        return {"Accept": EVENTS, **self.base_headers("GET"), **resume}

    async def send(self, message, headers=None):
        headers = {**self.post_headers(message), **(headers or {})}
        response = await self.call("POST", self.server.url, headers, self.codec.encode(message))
        if self.is_expired(response):
            await response.aclose()
            raise SessionExpired("the server has ended the session (HTTP 404)")
        if not response.is_success:
            raise await self.refusal(response)
        self.take_session_id(message, response)
        if is_request(message):
            await self.read_reply(message, response)
        else:
            await self.on_accepted(response)

    def is_expired(self, response):
        return response.status_code == 404 and "mcp-session-id" in response.request.headers

    def take_session_id(self, message, response):
        if message.get("method") == "initialize":
            self.session_id = response.headers.get("mcp-session-id")

    def forget_session(self):
        self.session_id = None
        if self.listening:
            self.listening.cancel()

    async def on_accepted(self, response):
        await (self.web.read(response) if response.status_code == 202 else response.aclose())

    async def read_reply(self, request, response):
        if media_type(response) == EVENTS:
            await self.read_stream(request, response)
        else:
            await self.read_json(request, response)
        if self.session.awaits(request["id"]):
            self.on_no_reply(request)

    def on_no_reply(self, request):
        raise StreamBroken(f"the response to {request['method']} ended without a reply")

    async def read_json(self, request, response):
        self.deliver(await self.web.read(response))

    async def read_stream(self, request, response):
        parser = self.parts.make(EventParser)
        silence = self.session.deadlines.silence_for(request["method"])
        with contextlib.suppress(StreamBroken):
            await self.read_events(response, parser, silence)
        if self.can_resume(parser):
            await self.reconnect(parser, lambda: self.session.awaits(request["id"]), silence)

    def can_resume(self, parser):
        return not self.session.modern and parser.last_id is not None

    def retry_delay(self, parser, failures):
        return self.default_retry * 2**failures if parser.retry is None else parser.retry

    async def reconnect(self, parser, wanted, silence=None):
        failures = 0
        while wanted() and failures < self.fruitless_reconnects:
            await asyncio.sleep(self.retry_delay(parser, failures))
            before = parser.last_id
            await self.read_get(parser, silence)
            failures = failures + 1 if parser.last_id == before else 0

    async def read_get(self, parser, silence=None):
        with contextlib.suppress(ConnectionLost):
            await self.read_events(await self.open_stream(self.get_headers(parser)), parser, silence)

    def on_initialized(self):
        self.listening = self.session.tasks.spawn(self.listen())

    async def listen(self):
        """The stream for what the server starts. A server need not offer one."""
        parser = self.parts.make(EventParser)
        with contextlib.suppress(HttpError):
            await self.read_get(parser)
            await self.reconnect(parser, lambda: True)

    async def close(self):
        if self.session_id:
            with contextlib.suppress(ClientError):
                async with within(min(2, self.caller.timeouts["request"]), "ending the session"):
                    await self.end_session()
            self.session_id = None

    async def end_session(self):
        await self.web.read(await self.call("DELETE", self.server.url, self.base_headers("DELETE")))
