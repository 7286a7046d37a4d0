"""Passes one message of the client on, and notes what the real server's reply tells of the session."""

import asyncio
import json
from typing import Literal

from mcp_sparring_mock.backend import Answering
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.comparing import same
from mcp_sparring_mock.entries import Entry, Message
from mcp_sparring_mock.protocol import errors
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.parsing import REQUEST_LIMIT, json_of
from mcp_sparring_mock.protocol.session import Session, Subscription, id_key
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply, Source, once
from mcp_sparring_mock.revisions import REVISIONS, is_modern
from mcp_sparring_mock.sse import StreamEvent

#: The largest line, event or body that is taken from a real server.
REPLY_LIMIT = REQUEST_LIMIT
MODERN_REFUSALS = (errors.HEADER_MISMATCH, errors.MISSING_CAPABILITY, errors.UNSUPPORTED_VERSION)
#: How many of a real server's requests are remembered until the client answers them.
_MOST_ASKED = 1_000

#: The real server is `down`, `slow` or `endless`, so the mock answers in its place; or it has itself
#: `dropped` the connection or `exited`, which is passed on where the transport can show it.
Trouble = Literal["down", "slow", "endless", "dropped", "exited"]


class UpstreamError(Exception):
    def __init__(self, how: Trouble, what: str, part: Reply | None = None) -> None:
        """`part` is what came of a body before its connection dropped."""
        super().__init__(f"The upstream server {what}")
        self.how, self.part = how, part

    @staticmethod
    def endless() -> "UpstreamError":
        return UpstreamError("endless", f"sent over {REPLY_LIMIT >> 20} MiB with no end of the message")

    @staticmethod
    def slow(what: str, seconds: float) -> "UpstreamError":
        return UpstreamError(
            "slow", f"has said nothing to {what} for {seconds:g} s, the limit of --upstream-timeout"
        )

    def note(self, state: ServerState, cause: Entry | None = None, **detail: object) -> None:
        state.log.note("upstream", cause, how=self.how, problem=str(self), **detail)

    def reply_to(self, message: Message | None) -> Reply:
        error = RpcError(errors.INTERNAL_ERROR, f"mcp-sparring: {self}.")
        status = 504 if self.how == "slow" else 502
        if message is None:
            return Reply(error.response(None), status, rpc=False)
        if message.kind != "request":
            return Reply(status=status)
        return Reply(error.response(message.id), status if message.transport == "http" else None)


def relayed(data: bytes, event: StreamEvent | None = None, *, end: bytes = b"") -> Reply:
    """A line, a body or an event's data. What is no JSON object stays bytes, with `end` after them."""
    body = json_of(data) if event is None or event.kind == "message" else None
    if isinstance(body, dict):
        return Reply(body, source=Source(body, data, event.raw, event.id) if event else Source(body, data))
    whole = event.raw if event else data + end
    # A comment, or an event that only sets the id, is no entry of the journal.
    return Reply(raw=[once(whole)], source=Source(None, whole), rpc=bool(data.strip()))


def is_response(reply: Reply) -> bool:
    return isinstance(reply.body, dict) and "method" not in reply.body


def answers(reply: Reply, request: Message) -> bool:
    return is_response(reply) and "id" in reply.body and same(reply.body["id"], request.id)


def bytes_of(message: Message) -> bytes:
    """As the client wrote it, unless it was too long for the journal or came in a batch."""
    if message.exchange and not message.batched:
        return message.exchange.body
    if message.body is None or (len(message.raw) == message.size and not message.batched):
        return message.raw
    return json.dumps(message.body, separators=(",", ":")).encode()


async def pass_to_client(session: Session, channel: Channel, reply: Reply) -> None:
    """Anything but the reply that a request waits for."""
    if isinstance(reply.body, dict) and {"id", "method"} <= reply.body.keys():
        session.asked.setdefault(id_key(reply.body["id"]), (None, None))
        if len(session.asked) > _MOST_ASKED:
            del session.asked[next(iter(session.asked))]
    await channel.send(reply)


class Forward(Answering):
    remote = True

    def __init__(
        self, state: ServerState, session: Session, message: Message, channel: Channel, timeout: float
    ) -> None:
        self._state, self._timeout = state, timeout
        self.session, self.message, self.channel = session, message, channel
        self._deadline: asyncio.Timeout | None = None

    async def __call__(self) -> Reply:
        message = self.message
        if message.kind == "response" and self.session.take_answer(message):
            return Reply(status=202)  # A rule has asked, and not the real server.
        if message.method == "notifications/cancelled":
            self.session.cancel(message)
        # Whoever gives a tool's result in a rule does not want the real tool to run.
        if self.overruled and message.method != "initialize":
            return Reply()
        try:
            reply = await self._in_time()
        except UpstreamError as error:
            return await self._failed(error)
        self._learn(reply)
        return reply

    def heard(self) -> None:
        """The real server has said something about this request."""
        if self._deadline and self._deadline.when() is not None and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def _pass_on(self) -> Reply:
        raise NotImplementedError

    async def _failed(self, error: UpstreamError) -> Reply:
        error.note(self._state, self.message)
        return error.reply_to(self.message)

    async def _in_time(self) -> Reply:
        stays_open = self.message.method == "subscriptions/listen"
        # So that the mock can send there too, as it does in a session.
        subscriptions = [Subscription(self.message.id, {}, self.channel)] if stays_open else []
        self._state.subscriptions += subscriptions
        try:
            async with asyncio.timeout(None if stays_open else self._timeout) as self._deadline:
                return await self._pass_on()
        except TimeoutError:
            raise UpstreamError.slow(self.message.method or "a response", self._timeout) from None
        finally:
            self._deadline = None
            for subscription in subscriptions:
                self._state.subscriptions.remove(subscription)

    def _learn(self, reply: Reply) -> None:
        """Only the reply tells which revision was agreed, or that a request was a probe for the other era."""
        message = self.message
        if message.method not in ("initialize", "server/discover"):
            return
        match reply.body:
            case {"result": dict(result)} if message.method == "initialize":
                agreed = (each for each in REVISIONS if each == result.get("protocolVersion"))
                message.revision = self.session.revision = next(agreed, message.revision)
            case {"result": _}:
                pass
            case _ if reply.status in (None, 200, 400, 404, 405):
                if (error_code(reply) in MODERN_REFUSALS) != is_modern(message.revision):
                    message.probe, message.accepted, message.revision = True, False, None


def error_code(reply: Reply) -> object:
    match reply.body:
        case {"error": {"code": code}}:
            return code
    return None
