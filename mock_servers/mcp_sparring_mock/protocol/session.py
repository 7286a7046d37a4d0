"""What a server remembers of one client."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.revisions import Revision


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
    capabilities: Json = field(default_factory=dict)
    log_level: str = "info"
    watched: set[str] = field(default_factory=set)
    running: dict[str, asyncio.Task[Any]] = field(default_factory=dict)
    asked: dict[str, tuple[Message | None, asyncio.Future[Message]]] = field(default_factory=dict)
    ended: bool = False


@dataclass(eq=False)
class Subscription:
    """A pending `subscriptions/listen`."""

    id: Any
    wanted: Json
    channel: Channel
    over: asyncio.Event = field(default_factory=asyncio.Event)
