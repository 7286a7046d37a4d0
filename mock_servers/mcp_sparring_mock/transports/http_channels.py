"""The ways back to a client over HTTP."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Encoded, Reply
from mcp_sparring_mock.transports.response import EventStream, HttpResponse


class StreamChannel(Channel):
    """A session's GET stream."""

    is_http = True

    def __init__(self, stream: EventStream) -> None:
        self.stream = stream

    async def send(self, message: Reply) -> None:
        await self.stream.emit(message)

    async def interrupt(self) -> None:
        if self.stream.response:
            await self.stream.response.end()

    async def close(self, what: str) -> None:
        if what == "stream":
            await self.interrupt()
        elif what != "stdin" and self.stream.response:
            self.stream.response.drop(reset=what == "reset")

    async def exit(self, status: int) -> None:
        if self.stream.response:
            self.stream.response.drop()
            self.stream.response.connection.drop_all()


class DocumentChannel(Channel):
    """A response that holds one body at most. Other messages take the session's own stream."""

    is_http = True

    def __init__(self, state: ServerState, response: HttpResponse, session: Session | None = None) -> None:
        self._state, self._response, self._session = state, response, session
        #: Sent with whatever response comes of it.
        self.headers: dict[str, str | None] = {}

    async def send(self, message: Reply) -> None:
        if self._session:
            await self._session.channel.send(message)

    async def reply(self, reply: Reply, *, dying: bool = False) -> None:
        response = self._response
        if reply.raw_http is not None:
            return await response.write_instead(reply.raw_http)
        if response.started:
            return None
        status = reply.status or 200
        bodiless = status in (204, 304)
        encoded = Encoded(Reply() if bodiless else reply, "body")
        headers: dict[str, str | None] = {} if reply.empty else {"content-type": "application/json"}
        size = None if bodiless else str(encoded.whole_size if dying else encoded.size)
        headers |= {"content-length": size, **(self.headers if status < 300 else {}), **reply.headers}
        if headers["content-length"] not in (None, size):
            # uvicorn will not send a length that is not true.
            lines = b"".join(b"%s: %s\r\n" % each for each in response.head(headers))
            response.exchange.status = status
            await response.connection.write_raw(b"HTTP/1.1 %d \r\n%s\r\n" % (status, lines))
            async for piece in encoded:
                await response.connection.write_raw(piece)
            return response.drop()
        await response.start(status, headers)
        if encoded.size:
            await response.write_message(encoded, self._session)
        return None if dying else await response.end()

    async def open(self, reply: Reply) -> None:
        await self._response.start(
            reply.status or 200, {"content-type": "text/event-stream", **reply.headers}
        )

    async def interrupt(self) -> None:
        await self.open(Reply())
        await self._response.end()

    async def hold(self) -> None:
        await self._response.over.wait()

    async def close(self, what: str) -> None:
        if what == "stream":
            await self.interrupt()
        elif what != "stdin":
            self._response.drop(reset=what == "reset")

    async def exit(self, status: int) -> None:
        self._response.drop()
        self._response.connection.drop_all()

    async def finish(self) -> None:
        """The rule has run, or the request was cancelled."""
        await self.interrupt()


class GetChannel(DocumentChannel):
    """The response to a GET. It carries an event stream, unless a rule gives it a status or a body."""

    def __init__(
        self,
        state: ServerState,
        response: HttpResponse,
        session: Session | None,
        carry: Callable[[Reply], Awaitable[None]],
    ) -> None:
        super().__init__(state, response, session)
        self._carry = carry

    async def reply(self, reply: Reply, *, dying: bool = False) -> None:
        untouched = reply.status in (None, 200) and reply.raw_http is None and reply.empty
        await (self._carry(reply) if untouched and not dying else super().reply(reply, dying=dying))


class PostChannel(DocumentChannel):
    """The response to a request over Streamable HTTP: a JSON body, or an event stream once it needs one."""

    def __init__(
        self,
        state: ServerState,
        response: HttpResponse,
        session: Session,
        new_stream: Callable[[], EventStream],
    ) -> None:
        super().__init__(state, response, session)
        self._new_stream = new_stream
        self._stream: EventStream | None = None

    async def open(self, reply: Reply) -> None:
        if self._stream is None and self._response.exchange.status is None:
            self._stream = self._new_stream()
            await self._stream.attach(self._response, replace(reply, headers=self.headers | reply.headers))

    async def send(self, message: Reply) -> None:
        await self.open(Reply())
        await (self._stream.emit(message) if self._stream else super().send(message))

    async def reply(self, reply: Reply, *, dying: bool = False) -> None:
        form = reply.reply_as or ("sse" if reply.twice else self._state.script.http.reply)
        if form == "sse" and (reply.reply_as or (reply.status in (None, 200) and not reply.empty)):
            await self.open(reply)
        if self._stream is None or reply.raw_http is not None:
            await super().reply(reply, dying=dying)
        elif not reply.empty:
            await self._stream.emit(reply)

    async def interrupt(self) -> None:
        await self.open(Reply())
        await ((self._stream and self._stream.response) or self._response).end()

    async def finish(self) -> None:
        await self.open(Reply())
        if self._stream:
            await self._stream.finish()


class RelayedChannel(DocumentChannel):
    """A POST of HTTP+SSE. It gets 202, and the reply takes the session's stream."""

    def __init__(self, state: ServerState, response: HttpResponse, session: Session) -> None:
        super().__init__(state, response, session)
        self._stream = session.channel

    async def acknowledge(self) -> None:
        await super().reply(Reply(status=202))

    async def reply(self, reply: Reply, *, dying: bool = False) -> None:
        if reply.raw_http is not None or ((reply.status or 200) >= 300 and not self._response.started):
            return await super().reply(reply, dying=dying)
        await super().reply(Reply(status=reply.status or 202, headers=reply.headers))
        return await self._stream.reply(reply)

    async def open(self, reply: Reply) -> None:
        await self.acknowledge()

    async def interrupt(self) -> None:
        await self.acknowledge()
        await self._stream.interrupt()

    async def hold(self) -> None:
        await self.acknowledge()

    async def close(self, what: str) -> None:
        await self.acknowledge()
        await self._stream.close(what)

    async def finish(self) -> None:
        await self.acknowledge()
