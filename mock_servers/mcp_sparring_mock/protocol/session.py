"""What a server remembers of one client."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Exchange, Json, Message
from mcp_sparring_mock.revisions import Revision

#: At EOF, how long replies that are under way get before the process exits.
_FLUSH = 0.05


def id_key(request_id: Any) -> str:
    """Tells 1 from "1", and takes whatever a client sends as an id."""
    return json.dumps(request_id)


@dataclass(eq=False)
class Session:
    """A launch, an HTTP session or an HTTP+SSE stream. From 2026-07-28 on, over HTTP, a single request."""

    id: str
    #: For messages that belong to no request.
    channel: Channel
    #: Set by `initialize`.
    revision: Revision | None = None
    #: The POST of `notifications/initialized`.
    confirmation: Exchange | None = None
    capabilities: Json = field(default_factory=dict)
    log_level: str = "info"
    watched: set[str] = field(default_factory=set)
    running: dict[str, asyncio.Task[Any]] = field(default_factory=dict)
    #: The server's requests. One of a real server's has no future.
    asked: dict[str, tuple[Message | None, asyncio.Future[Message] | None]] = field(default_factory=dict)
    ended: bool = False

    async def finish_replies(self) -> None:
        if running := [task for task in self.running.values() if not task.done()]:
            await asyncio.wait(running, timeout=_FLUSH)

    def take_answer(self, response: Message) -> bool:
        """Pair the client's response with its request. True if the mock itself was waiting for it."""
        if (asked := self.asked.pop(id_key(response.id), None)) is None:
            return False
        request, answered = asked
        if request:
            request.reply = response
        if answered and not answered.done():
            answered.set_result(response)
        return answered is not None

    def cancel(self, notification: Message) -> None:
        if running := self.running.get(id_key(notification.params.get("requestId"))):
            running.cancel()


@dataclass(eq=False)
class Subscription:
    """A pending `subscriptions/listen`."""

    id: Any
    wanted: Json
    channel: Channel
    over: asyncio.Event = field(default_factory=asyncio.Event)
