"""For a connection on which all that a real server says comes in one stream: stdout, or HTTP+SSE."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from mcp_sparring_mock.comparing import same
from mcp_sparring_mock.protocol.session import Session, id_key
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import META
from mcp_sparring_mock.upstream.forward import Forward, UpstreamError, is_response, pass_to_client

_OF_NO_REQUEST = ("/list_changed", "/updated")


class Switchboard:
    """Hands each response to the request that waits for it, and all else to the client."""

    def __init__(self, session: Session | None) -> None:
        """Without a session it serves requests that stand alone, and what belongs to none of them is lost."""
        self._session = session
        self._waiting: dict[str, list[tuple[Forward, asyncio.Future[Reply]]]] = {}
        self._replying: set[asyncio.Task[Any]] = set()

    def could_mistake(self, forward: Forward) -> bool:
        """Whether a pending request has the same id or progress token."""
        token = forward.message.meta.get("progressToken")
        return id_key(forward.message.id) in self._waiting or (
            token is not None
            and any(same(each.message.meta.get("progressToken"), token) for each in self._all())
        )

    async def exchange(self, forward: Forward, sending: Awaitable[Reply | None]) -> Reply:
        """The reply to a message, unless `sending` gives a refusal."""
        if forward.message.kind != "request":
            return await sending or Reply(status=202)
        key, waiter = id_key(forward.message.id), (forward, asyncio.Future[Reply]())
        self._waiting.setdefault(key, []).append(waiter)
        try:
            return await sending or await waiter[1]
        finally:
            self._waiting[key].remove(waiter)
            if not self._waiting[key]:
                del self._waiting[key]
            if task := asyncio.current_task():
                self._replying.add(task)
                task.add_done_callback(self._replying.discard)

    async def take(self, reply: Reply) -> None:
        waiters = self._waiting.get(id_key(reply.body.get("id")), []) if is_response(reply) else []
        if answered := next((future for _, future in waiters if not future.done()), None):
            answered.set_result(reply)
            await asyncio.sleep(0)  # so that it goes out before the next
        elif cause := self._cause(reply):
            cause.heard()
            await pass_to_client(cause.session, cause.channel, reply)
        elif self._session:
            await pass_to_client(self._session, self._session.channel, reply)

    async def flush(self) -> None:
        """Wait until the replies that have come have gone out."""
        if self._replying:
            await asyncio.wait(self._replying)

    def fail(self, error: UpstreamError) -> None:
        for _, future in (waiter for waiters in self._waiting.values() for waiter in waiters):
            if not future.done():
                future.set_exception(error)

    def _all(self) -> list[Forward]:
        return [forward for waiters in self._waiting.values() for forward, _ in waiters]

    def _cause(self, reply: Reply) -> Forward | None:
        """The pending request that a notification or a request most likely belongs to."""
        pending = self._all()
        match reply.body:
            case {"params": {"_meta": dict(meta)}} if f"{META}subscriptionId" in meta:
                pending = [each for each in pending if same(each.message.id, meta[f"{META}subscriptionId"])]
            case {"method": "notifications/progress", "params": {"progressToken": token}}:
                pending = [each for each in pending if same(each.message.meta.get("progressToken"), token)]
            case {"method": str(method)} if not method.endswith(_OF_NO_REQUEST):
                pending = [each for each in pending if each.message.method != "subscriptions/listen"]
            case _:
                return None
        return pending[-1] if pending else None
