"""One message as a POST to a real server of Streamable HTTP."""

from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Any

import httpx

from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.sse import StreamEvent
from mcp_sparring_mock.upstream.forward import Forward, answers, pass_to_client, relayed
from mcp_sparring_mock.upstream.web import Web, head_of, is_stream


class Post(Forward):
    def __init__(self, web: Web, *settings: Any) -> None:
        super().__init__(*settings)
        self._web = web
        self._answer: httpx.Response | None = None
        self._events: AsyncGenerator[StreamEvent] | None = None

    async def close(self) -> None:
        if self._events:
            await self._events.aclose()
        if self._answer:
            await self._answer.aclose()

    async def _reply_in(self, answer: httpx.Response) -> Reply:
        """All that a stream has before the reply goes to the client. An empty reply means that none came."""
        self._answer = answer
        self.heard()
        if not (is_stream(answer) and self.message.kind == "request"):
            return await self._web.document(answer)
        head = head_of(answer)
        await self._begin_stream(head)
        self._events = self._web.events(answer)
        async for event in self._events:
            reply = relayed(event.data, event)
            if answers(reply, self.message):
                return replace(reply, status=head.status)
            if reply.rpc:
                self.heard()
            if not await self._relay(reply):
                break
        return Reply()

    async def _begin_stream(self, head: Reply) -> None:
        """The response is an event stream."""

    async def _relay(self, reply: Reply) -> bool:
        """False if the client can be told no more."""
        await pass_to_client(self.session, self.channel, reply)
        return True
