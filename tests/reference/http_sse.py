"""The HTTP+SSE transport of 2024-11-05."""

import asyncio
import time

from reference.errors import ClientError, ConnectionLost, TimedOut
from reference.events import EventParser
from reference.http import EVENTS, JSON, HttpTransport, is_request
from reference.redirects import origin


class HttpSse(HttpTransport):
    kind = "sse"

    def __init__(self, session, web, credentials):
        super().__init__(session, web, credentials)
        self.stream_url = None
        self.endpoint = None
        self.decided = asyncio.Event()
        self.heard = time.monotonic()

    async def open(self):
        async with self.session.deadlines.limit("opening the event stream"):
            response = await self.open_stream({"Accept": EVENTS})
            self.stream_url = response.request.url
            self.session.tasks.spawn(self.listen(response))
            await self.decided.wait()
        if self.session.failure:
            raise self.session.failure

    async def listen(self, response):
        try:
            await self.read_events(response, self.parts.make(EventParser))
            raise ConnectionLost("the server has ended the event stream")
        except ClientError as error:
            self.on_end(error)
        finally:
            self.decided.set()

    def on_end(self, error):
        self.session.lost(error)

    def on_chunk(self, parser, chunk):
        self.heard = time.monotonic()
        super().on_chunk(parser, chunk)

    def on_event(self, name, data):
        if name == "endpoint" and not self.endpoint:
            self.endpoint = self.resolve_endpoint(data.decode(errors="replace"))
            self.decided.set()
        super().on_event(name, data)

    def resolve_endpoint(self, text):
        endpoint = self.stream_url.join(text)
        if not self.allows_endpoint(endpoint):
            raise ClientError("refused a message endpoint on another origin")
        return endpoint

    def allows_endpoint(self, endpoint):
        return origin(endpoint) == origin(self.stream_url)

    def post_headers(self, message):
        version = {"MCP-Protocol-Version": self.session.revision} if self.session.revision else {}
        return {"Content-Type": JSON, **version}

    async def send(self, message, headers=None):
        response = await self.call(
            "POST", self.endpoint, self.post_headers(message), self.codec.encode(message)
        )
        if not response.is_success:
            raise await self.refusal(response)
        await self.web.read(response)
        if is_request(message):
            await self.watch_silence(message)

    async def watch_silence(self, request):
        silence = self.session.deadlines.silence_for(request["method"])
        since = time.monotonic()
        while silence and self.session.awaits(request["id"]):
            left = max(since, self.heard) + silence - time.monotonic()
            if left <= 0:
                raise TimedOut(f"the event stream timed out after {silence} s")
            await asyncio.sleep(left)

    async def close(self):
        """The stream ends with the session's tasks."""
