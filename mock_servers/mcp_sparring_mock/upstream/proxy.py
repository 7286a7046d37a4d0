"""A real HTTP server as the backend. Sessions, statuses, headers and streams are its own."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

import httpx

from mcp_sparring_mock.actions import Play, nothing, play_message
from mcp_sparring_mock.backend import Backend
from mcp_sparring_mock.entries import Exchange, Message
from mcp_sparring_mock.oauth.guard import Guard
from mcp_sparring_mock.protocol.errors import INVALID_REQUEST, RpcError
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import BEFORE_MODERN, is_modern
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.sse import StreamEvent
from mcp_sparring_mock.transports.http_channels import (
    DocumentChannel,
    GetChannel,
    PostChannel,
    RelayedChannel,
    StreamChannel,
)
from mcp_sparring_mock.transports.http_front import MOST_SESSIONS, HttpFront, ready
from mcp_sparring_mock.transports.intake import Intake
from mcp_sparring_mock.transports.response import EventStream, HttpResponse
from mcp_sparring_mock.upstream.forward import UpstreamError, pass_to_client, relayed
from mcp_sparring_mock.upstream.proxied import Proxied, failed
from mcp_sparring_mock.upstream.switchboard import Switchboard
from mcp_sparring_mock.upstream.target import Upstream
from mcp_sparring_mock.upstream.web import Web, head_of, is_stream

_SESSION = "mcp-session-id"


class HttpProxy(HttpFront, Backend):
    """Every path of the mock stands for the same path at the real server."""

    def __init__(
        self,
        state: ServerState,
        origin: str,
        guards: dict[str, Guard],
        intake: Intake,
        upstream: Upstream,
        *,
        public: bool,
    ) -> None:
        super().__init__(state, origin, guards, intake, public=public)
        self.web, self._timeout = Web(state, upstream), upstream.timeout
        #: The real server's sessions by their ids. The latest that has no id is under "".
        self._sessions: dict[str, Session] = {}
        #: Those of HTTP+SSE, by the URL that their messages go to.
        self._old: dict[object, tuple[Session, Switchboard]] = {}
        self._numbers = itertools.count(1)
        # The real server sees neither what the mock's own guard has taken, nor a page that the mock allows.
        auth = state.script.auth
        self._withheld = {b"origin"} if self._cors else set()
        self._withheld |= {b"authorization"} if auth and (auth.bearer or auth.oauth) else set()
        self._withheld |= {auth.api_key.header.lower().encode()} if auth and auth.api_key else set()

    def stop(self) -> None:
        self.web.close()

    async def send(self, exchange: Exchange, body: bytes) -> httpx.Response:
        url, query = self.web.url, exchange.url.partition("?")[2].encode()
        if exchange.path not in (self._path, *self._settings.aliases):
            url = url.copy_with(path=quote(exchange.path), query=query or None)
        elif query:
            url = url.copy_with(query=b"&".join(filter(None, [url.query, query])))
        headers = [pair for pair in exchange.headers.raw if pair[0] not in self._withheld]
        answer = await self.web.send(exchange.verb, url, headers, body)
        exchange.relayed = True
        if location := answer.headers.get("location"):
            answer.headers["location"] = self._through_here(location, exchange)
        return answer

    def adopt(self, session: Session, message: Message | None, answer: httpx.Response) -> None:
        """Keep the sessions in step with the real server's."""
        if answer.is_success and message and message.method == "initialize":
            message.session = session.id = answer.headers.get(_SESSION, "")
            self._state.transport = "http"
        elif answer.status_code == 404 and session.id:
            return self._forget(session)
        elif not (answer.is_success and session.id) or session.id in self._sessions:
            return None
        if earlier := self._sessions.get(session.id):
            self._forget(earlier)
        self._sessions[session.id] = session
        self._state.sessions.append(session)
        if len(self._sessions) > MOST_SESSIONS:
            self._forget(next(iter(self._sessions.values())))
        return None

    def _forget(self, session: Session) -> None:
        self._state.end_session(session)
        self._sessions.pop(session.id, None)

    def _through_here(self, url: str, exchange: Exchange) -> str:
        """Where the real server sends the client on, within its own origin."""
        if url.startswith(f"{self.web.origin}/"):
            url = self._state.address.origin + url.removeprefix(self.web.origin)
        with contextlib.suppress(ValueError):
            target = urljoin(exchange.url, url)
            is_ours = target.startswith(f"{self._state.address.origin}/")
            if is_ours and exchange.endpoint == "mcp" and len(self._paths) < MOST_SESSIONS:
                self._paths.add(unquote(urlsplit(target).path))
        return url

    def _named_session(self, exchange: Exchange) -> Session | None:
        if self._old and (old := self._old.get(_place(exchange.url))):
            return old[0]
        name = exchange.headers.get(_SESSION, "")
        if name in self._sessions or not name:
            return self._sessions.get(name)
        session = self._new_session(name)  # It began before the mock did.
        version = exchange.headers.get("mcp-protocol-version")
        session.revision = next((each for each in BEFORE_MODERN if each == version), None)
        return session

    def _new_session(self, name: str = "") -> Session:
        stream = EventStream(self._state, "", resumable=False)
        session = stream.session = Session(name, StreamChannel(stream))
        return session

    def _new_stream(self, session: Session) -> EventStream:
        stream = EventStream(self._state, "", resumable=False)
        stream.session = session
        return stream

    async def _route(self, response: HttpResponse, session: Session | None) -> None:
        exchange = response.exchange
        if exchange.endpoint not in ("mcp", "other"):
            return await self._document(response, lambda: self.guard.respond(exchange))
        if challenge := self.guard.admit(exchange):
            return await self._document(response, ready(challenge))
        first = next(iter(exchange.messages), None)
        old = self._old.get(_place(exchange.url)) if self._old else None
        if first and not old and (first.method == "initialize" or is_modern(first.revision)):
            session = None
        if session and session.ended and session.id:
            gone = RpcError(INVALID_REQUEST, "Session not found").response(first and first.id)
            return await self._document(response, ready(Reply(gone, 404)))
        session = session or self._new_session()
        work = self._post(response, session, old and old[1]) if first else self._other(response, session)
        task = self._state.shared.spawn(work)
        # The real server learns of a hang-up, as it would have. A rule that ends the response goes on.
        response.when_over = lambda: (exchange.ended_by == "client" or not first) and task.cancel()
        await asyncio.wait([task])
        return None

    async def _post(self, response: HttpResponse, session: Session, board: Switchboard | None) -> None:
        state, messages = self._state, response.exchange.messages
        channel: DocumentChannel
        if board:
            channel = RelayedChannel(state, response, session)
        elif any(message.kind == "request" for message in messages):
            channel = PostChannel(state, response, session, lambda: self._new_stream(session))
            if messages[0].batched:
                await channel.open(Reply())
        else:
            channel = DocumentChannel(state, response, session)

        async def play(message: Message) -> None:
            post = Proxied(self, response, board, state, session, message, channel, self._timeout)
            try:
                await play_message(state, session, message, channel, post)
                await post.relay_the_rest()
            finally:
                await post.close()

        async with asyncio.TaskGroup() as plays:
            for message in messages:
                plays.create_task(play(message))
        await channel.finish()

    async def _other(self, response: HttpResponse, session: Session) -> None:
        """A GET, a DELETE, or any request to another path."""
        exchange, stream = response.exchange, None

        async def ask() -> Reply:
            nonlocal stream
            try:
                # Some servers send the head of a stream only with its first event.
                async with asyncio.timeout(None if is_get else self._timeout):
                    answer = await self.send(exchange, exchange.body)
                    closing.push_async_callback(answer.aclose)
                    self.adopt(session, None, answer)
                    if exchange.verb == "DELETE" and answer.is_success:
                        self._forget(session)
                    if is_get and is_stream(answer):
                        stream = answer
                        return head_of(answer)
                    return replace(await self.web.document(answer), rpc=False)
            except TimeoutError:
                return await failed(
                    self._state, UpstreamError.slow(exchange.verb, self._timeout), response, None
                )
            except UpstreamError as error:
                return await failed(self._state, error, response, None)

        async def carry(head: Reply) -> None:
            if stream is None:
                return await DocumentChannel(self._state, response).reply(head)
            try:
                return await self._carry(stream, response, head, session)
            except UpstreamError as error:
                await failed(self._state, error, response, None)
                return response.drop()

        is_get = (exchange.verb, exchange.endpoint) == ("GET", "mcp")
        channel = GetChannel(self._state, response, session, carry)
        async with AsyncExitStack() as closing:
            trigger = Trigger(exchange, self._state.transport, session.revision)
            await Play(self._state, trigger, session, channel, ask).by_the_rules()
            await channel.finish()

    async def _carry(
        self, answer: httpx.Response, response: HttpResponse, head: Reply, session: Session
    ) -> None:
        exchange = response.exchange
        assert isinstance(session.channel, StreamChannel)
        stream, resumes = session.channel.stream, "last-event-id" in exchange.headers
        stream = self._new_stream(session) if stream.connected else stream
        await stream.attach(response, head)
        if session.revision and not resumes:
            self._opened(session, stream)
        async with aclosing(self.web.events(answer)) as events:
            async for event in events:
                if event.kind == "endpoint":
                    return await self._carry_session(event, events, stream, response)
                await pass_to_client(session, StreamChannel(stream), relayed(event.data, event))
        return None

    async def _carry_session(
        self,
        first: StreamEvent,
        events: AsyncIterator[StreamEvent],
        stream: EventStream,
        response: HttpResponse,
    ) -> None:
        """The real server speaks HTTP+SSE, and this stream is a session."""
        state = self._state
        session = stream.session = Session(f"stream-{next(self._numbers)}", StreamChannel(stream))
        board, target = (
            Switchboard(session),
            self._through_here(first.data.decode(errors="replace"), response.exchange),
        )
        place = _place(response.exchange.url, target)
        self._old[place], state.transport = (session, board), "sse"
        state.sessions.append(session)
        try:
            await response.write(first.raw.replace(first.data, target.encode(), 1))
            self._opened(session, stream)
            async for event in events:
                await board.take(relayed(event.data, event))
            await board.flush()
            UpstreamError("dropped", "has ended its stream").note(state, session=session.id, orderly=True)
        except UpstreamError as error:
            await board.flush()
            error.note(state, session=session.id)
            response.drop()
        finally:
            self._old.pop(place, None)
            state.end_session(session)
            for task in session.running.values():
                task.cancel()

    def _opened(self, session: Session, stream: EventStream) -> None:
        state = self._state
        opened = Trigger(state.log.note("stream", session=session.id), state.transport, session.revision)
        state.shared.spawn(Play(state, opened, session, StreamChannel(stream), nothing).by_the_rules())


def _place(base: str, url: str = "") -> object:
    """The same however a client spells the URL."""
    try:
        parts = urlsplit(urljoin(base, url))
    except ValueError:
        return None
    return unquote(parts.path), frozenset(parse_qsl(parts.query))
