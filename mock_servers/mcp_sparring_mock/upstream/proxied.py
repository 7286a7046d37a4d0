"""One POST of the client, on its way to a real HTTP server and back."""

from typing import TYPE_CHECKING, Any

from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.protocol.session import id_key
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.transports.http_channels import (
    DocumentChannel,
)
from mcp_sparring_mock.transports.response import HttpResponse
from mcp_sparring_mock.upstream.forward import UpstreamError, bytes_of, relayed
from mcp_sparring_mock.upstream.posting import Post
from mcp_sparring_mock.upstream.switchboard import Switchboard

if TYPE_CHECKING:
    from mcp_sparring_mock.upstream.proxy import HttpProxy


async def failed(
    state: ServerState, error: UpstreamError, response: HttpResponse, message: Message | None
) -> Reply:
    """What the real server has broken off, the mock breaks off too."""
    if (part := error.part) and not response.started:
        part.headers["content-length"], part.answers = None, message
        await DocumentChannel(state, response).reply(part, dying=True)
    error.note(state, message or response.exchange)
    if error.how != "dropped":
        return error.reply_to(message)
    response.drop()
    return Reply()


class Proxied(Post):
    def __init__(
        self, proxy: "HttpProxy", response: HttpResponse, board: Switchboard | None, *settings: Any
    ) -> None:
        """With a `board` it is a message of HTTP+SSE, whose reply comes on the session's stream."""
        super().__init__(proxy.web, *settings)
        self._proxy, self._response, self._board = proxy, response, board

    async def relay_the_rest(self) -> None:
        """A stream may go on after the reply."""
        try:
            while (
                self._events
                and not self._response.over.is_set()
                and (event := await anext(self._events, None))
            ):
                await self._relay(relayed(event.data, event))
        except UpstreamError as error:
            await self._failed(error)

    async def _pass_on(self) -> Reply:
        if self._board:
            return await self._board.exchange(self, self._hand_in())
        # From here on a cancellation is the real server's business.
        self.session.running.pop(id_key(self.message.id), None)
        answer = await self._proxy.send(self._response.exchange, bytes_of(self.message))
        self._proxy.adopt(self.session, self.message, answer)
        reply = await self._reply_in(answer)
        if self.head and reply.body is not None:
            reply.headers.pop("content-type", None)  # A rule may turn the body into a stream.
        return reply

    async def _hand_in(self) -> Reply | None:
        reply = await self._web.document(
            await self._proxy.send(self._response.exchange, bytes_of(self.message))
        )
        if (reply.status or 200) >= 300:
            return reply
        if not self.head:
            await self.channel.acknowledge()
        return None

    async def _begin_stream(self, head: Reply) -> None:
        ours = self.head or Reply()
        if ours.reply_as == "json":
            assert isinstance(self.channel, DocumentChannel)
            self.channel.headers |= {
                name: value for name, value in head.headers.items() if name != "content-type"
            }
        else:
            await self.channel.open(
                Reply(status=ours.status or head.status, headers=head.headers | ours.headers)
            )

    async def _relay(self, reply: Reply) -> bool:
        if reply.rpc or self._response.started:
            await super()._relay(reply)
        return not self._response.over.is_set()

    async def _failed(self, error: UpstreamError) -> Reply:
        return await failed(self._state, error, self._response, self.message)
