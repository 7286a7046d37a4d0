"""A real server of Streamable HTTP as the backend of a stdio server. The mock is its HTTP client."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Any

import httpx

from mcp_sparring_mock.backend import Answering, Backend
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.protocol.headers import expected_headers
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import is_modern
from mcp_sparring_mock.upstream.forward import (
    UpstreamError,
    answers,
    bytes_of,
    error_code,
    pass_to_client,
    relayed,
)
from mcp_sparring_mock.upstream.posting import Post
from mcp_sparring_mock.upstream.target import Upstream
from mcp_sparring_mock.upstream.web import Web, is_stream

_POST = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
#: Seconds that the end of a session may take.
_FAREWELL = 1


@dataclass
class _Remote:
    """What one launch has learnt of the real server."""

    headers: dict[str, str] = field(default_factory=dict)
    #: The input schemas of its tools, which say what goes into headers.
    schemas: dict[str, Any] = field(default_factory=dict)
    #: Held while a message is under way that later ones must not overtake.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    listening: asyncio.Task[None] | None = None


class UrlBackend(Backend):
    def __init__(self, state: ServerState, upstream: Upstream) -> None:
        self._state, self._timeout, self.web = state, upstream.timeout, Web(state, upstream)
        self._remotes: dict[Session, _Remote] = {}

    def answer(self, session: Session, message: Message, channel: Channel) -> Answering:
        remote = self._remotes.setdefault(session, _Remote())
        return _Bridged(self, remote, self._state, session, message, channel, self._timeout)

    async def end_input(self, session: Session) -> None:
        if running := [task for task in session.running.values() if not task.done()]:
            await asyncio.wait(running, timeout=_FAREWELL)
        if (remote := self._remotes.get(session)) and "mcp-session-id" in remote.headers:
            with contextlib.suppress(UpstreamError, TimeoutError):
                async with asyncio.timeout(_FAREWELL):
                    await (await self.send("DELETE", remote.headers)).aclose()
        await super().end_input(session)

    def end(self, session: Session) -> None:
        if (remote := self._remotes.pop(session, None)) and remote.listening:
            remote.listening.cancel()

    def stop(self) -> None:
        self.web.close()

    async def send(self, verb: str, headers: dict[str, str], body: bytes = b"") -> httpx.Response:
        return await self.web.send(verb, self.web.url, httpx.Headers(headers).raw, body)

    async def listen(self, session: Session, remote: _Remote) -> None:
        try:
            answer = await self.send("GET", remote.headers | {"accept": "text/event-stream"})
            async with contextlib.aclosing(answer), contextlib.aclosing(self.web.events(answer)) as events:
                while is_stream(answer) and (event := await anext(events, None)):
                    if (reply := relayed(event.data, event)).body is not None:
                        await pass_to_client(session, session.channel, reply)
        except UpstreamError as error:
            error.note(self._state)


class _Bridged(Post):
    def __init__(self, backend: UrlBackend, remote: _Remote, *settings: Any) -> None:
        super().__init__(backend.web, *settings)
        self._backend, self._remote = backend, remote

    async def _pass_on(self) -> Reply:
        message = self.message
        if is_modern(message.revision) and message.method == "notifications/cancelled":
            return Reply()  # Closing the request's response has told it.
        if message.kind == "notification" or message.method == "initialize":
            async with self._remote.turn:
                return await self._post()
        if message.kind == "request":
            async with self._remote.turn:
                pass
        return await self._post()

    async def _post(self) -> Reply:
        message, remote = self.message, self._remote
        headers = _POST | ({} if message.method == "initialize" else remote.headers)
        if is_modern(message.revision):
            headers = _POST | expected_headers(message, remote.schemas.get(str(message.params.get("name"))))
        try:
            answer = await self._backend.send("POST", headers, bytes_of(message))
            reply = await self._reply_in(answer)
        finally:
            await self.close()
        self._remember(answer, reply)
        if message.kind != "request":
            return Reply()
        if answers(reply, message):
            return reply
        if error_code(reply) is not None:
            return Reply(reply.body | {"id": message.id}, reply.status)
        raise UpstreamError("dropped", f"answered with HTTP status {answer.status_code} and no reply")

    async def _relay(self, reply: Reply) -> bool:
        return reply.body is None or await super()._relay(reply)

    def _remember(self, answer: httpx.Response, reply: Reply) -> None:
        remote = self._remote
        match self.message.method, reply.body:
            case "initialize", {"result": {"protocolVersion": str(version)}}:
                session = answer.headers.get("mcp-session-id")
                remote.headers = {"mcp-protocol-version": version} | (
                    {"mcp-session-id": session} if session else {}
                )
            case "notifications/initialized", _ if not remote.listening:
                remote.listening = self._state.shared.spawn(self._backend.listen(self.session, remote))
            case "tools/list", {"result": {"tools": list(tools)}}:
                listed = (tool for tool in tools if isinstance(tool, dict))
                remote.schemas |= {str(tool.get("name")): tool.get("inputSchema") for tool in listed}
