"""Carries out a rule's actions around the default reply."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp_sparring_mock.backend import Answering
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.history import Turn
from mcp_sparring_mock.protocol.answers import response
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.session import Session, id_key
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.protocol.subscriptions import apply_change, publish_to_all
from mcp_sparring_mock.reply import Reply, Run
from mcp_sparring_mock.revisions import META, is_modern
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.script.actions import (
    Action,
    Bytes,
    Change,
    Error,
    Notification,
    Progress,
    Redirect,
    Request,
)
from mcp_sparring_mock.script.auth import OAuthControl
from mcp_sparring_mock.script.rules import as_actions

Default = Callable[[], Awaitable[Reply]]


async def nothing() -> Reply:
    """The default where a server does nothing."""
    return Reply()


async def play_message(
    state: ServerState,
    session: Session,
    message: Message,
    channel: Channel,
    answering: Answering | None = None,
) -> None:
    """Answer a message that is in the journal and has passed the auth guard."""
    message.accepted = not message.probe and message.kind != "malformed"
    state.record.touch()
    key, task = id_key(message.id), asyncio.current_task()
    if message.kind == "request" and task:
        session.running[key] = task
    try:
        trigger = Trigger(message, state.transport, message.revision)
        answering = answering or state.backend.answer(session, message, channel)
        await Play(state, trigger, session, channel, answering).by_the_rules()
    finally:
        if session.running.get(key) is task:
            del session.running[key]


class Play:
    """What the server does about one trigger. The default is worked out only when the reply goes out."""

    def __init__(
        self,
        state: ServerState,
        trigger: Trigger,
        session: Session | None,
        channel: Channel,
        default: Default,
    ) -> None:
        self._state, self._trigger, self._session = state, trigger, session
        self._channel, self._default = channel, default
        self._message = trigger.message
        self._changes: list[Action] = []
        self._replied = False
        self._turn: Turn | None = None

    async def by_the_rules(self) -> None:
        try:
            count = await self._state.run_handler(
                self._state.rulebook.find, self._trigger
            )  # it calls `where`
        except RpcError as error:
            return await self.perform(as_actions({"error": error.error}))
        if history := self._state.shared.history:
            self._turn = history.turn(self._trigger, count.rule if count else None)
        if count:
            kinds = [action.kind for action in count.rule.do]
            self._state.log.note("rule", self._trigger.entry, number=count.number, actions=kinds)
        return await self.perform(count.rule.do if count else [])

    async def perform(self, actions: Sequence[Action]) -> None:
        left_to_another = not actions and isinstance(self._default, Answering) and self._default.remote
        if not (left_to_another or any(action.played.http_only or action.call for action in actions)):
            await self._channel.acknowledge()
        pending = deque(actions)
        while pending:
            action = pending.popleft()
            if action.call:
                pending.extendleft(reversed(given := await self._call(action.call)))
                if self._turn:
                    self._turn.handled(action, given)
            elif action.played.how == "step":
                await getattr(self, f"_{action.kind}")(action.value)
            elif self._channel.is_http or not action.played.http_only:
                self._changes.append(action)
        await self._reply()

    async def _call(self, handler: Callable[..., Any]) -> list[Action]:
        try:
            return as_actions(await self._state.run_handler(handler, self._trigger.entry) or [])
        except RpcError as error:
            return as_actions({"error": error.error})

    async def _reply(self, _: bool = True, *, dying: bool = False) -> None:
        if self._replied:
            return
        self._replied = True
        replaced = any(action.refuses for action in self._changes)
        if self._changes and isinstance(self._default, Answering):
            self._default.overruled = any(action.played.supplies_result for action in self._changes)
            self._default.head = self._head()
        reply = Reply(rpc=self._message is not None) if replaced else await self._default()
        for action in self._changes:
            self._edit(reply, action)
        is_request = self._message is not None and self._message.kind == "request"
        reply.answers = self._message if is_request else None
        await self._channel.reply(reply, dying=dying)
        if is_request:
            self._state.replies += 1
            self._state.record.touch()

    def _edit(self, reply: Reply, action: Action) -> None:
        if action.played.how == "setting":
            setattr(reply, action.kind, action.value)
        else:
            getattr(self, f"_{action.kind}")(reply, action.value)

    def _expand(self, value: Any) -> Any:
        return self._state.expand(value, self._message)

    def _runs(self, blob: list[Bytes]) -> list[Run]:
        runs = []
        for part in blob:
            # Within text the id is always JSON, also where it stands alone.
            text = self._expand(f"{part.text} ")[:-1]
            pattern = text.encode(errors="backslashreplace") + bytes.fromhex(part.hex)
            runs.append((pattern or b"x", part.size) if part.size is not None else (pattern, len(pattern)))
        return runs

    async def _send(self, method: str, params: Json | None) -> None:
        await self._open_with_changes()
        await self._channel.send(_notification(method, params))

    async def _open_with_changes(self) -> None:
        if any(action.headers for action in self._changes):
            await self._open(True)

    def _head(self) -> Reply:
        head = Reply()
        for action in self._changes:
            if action.kind in ("status", "headers", "reply_as"):
                self._edit(head, action)
        return head

    def _edit_result(self, reply: Reply, edit: Callable[[Json], Json]) -> None:
        """With no request, as at an OAuth endpoint, the whole body is the result."""
        if isinstance(reply.body, dict):
            old = reply.body.get("result") if self._message else reply.body
            if isinstance(old, dict):
                reply.body = {**reply.body, "result": edit(old)} if self._message else edit(old)

    # The edits, each named after its action.

    def _result(self, reply: Reply, written: Any) -> None:
        result = self._expand(written)
        reply.body = response(self._state, self._message, result) if self._message else result
        if not any(action.status for action in self._changes):
            reply.status = None

    def _merge(self, reply: Reply, fields: Json) -> None:
        self._edit_result(reply, lambda old: old | self._expand(fields))

    def _omit(self, reply: Reply, keys: list[str]) -> None:
        self._edit_result(reply, lambda old: {key: old[key] for key in old if key not in keys})

    def _error(self, reply: Reply, error: Error) -> None:
        if self._message:
            scripted = RpcError(error.code, error.message, data=self._expand(error.data))
            reply.body = scripted.response(self._message.id)
        else:
            reply.body, reply.status = {"error": error.message}, reply.status or 400

    def _wrong_id(self, reply: Reply, given: Any) -> None:
        if self._message and isinstance(reply.body, dict):
            reply.body = {**reply.body, "id": _another(self._message.id) if given is True else given}

    def _raw(self, reply: Reply, blob: list[Bytes]) -> None:
        reply.raw = self._runs(blob)

    def _raw_http(self, reply: Reply, blob: list[Bytes]) -> None:
        reply.raw_http = self._runs(blob)

    def _headers(self, reply: Reply, headers: dict[str, str | None]) -> None:
        reply.headers |= {name.lower(): self._expand(text) for name, text in headers.items()}

    def _redirect(self, reply: Reply, redirect: Redirect) -> None:
        reply.status, reply.headers["location"] = redirect.status, self._expand(redirect.to)

    # The steps, each named after its action.

    async def _delay(self, seconds: float) -> None:
        shared = self._state.shared
        shared.delays += 1
        began = shared.record.now()
        try:
            await asyncio.sleep(seconds)
        finally:
            shared.delays -= 1
            shared.delayed += shared.record.now() - began

    async def _gate(self, name: str) -> None:
        self._state.log.note("gate", name=name)
        await self._state.shared.gate(name).hold()

    async def _overtaken(self, count: int) -> None:
        target = self._state.replies + count
        await self._state.record.changes.until(lambda: self._state.replies >= target, None)

    async def _notify(self, notification: Notification) -> None:
        params = self._expand(notification.params)
        if not notification.aside:
            await self._send(notification.method, params)
        elif is_modern(self._trigger.revision):
            await publish_to_all(self._state, notification.method, params or {})
        elif self._session:
            await self._session.channel.send(_notification(notification.method, params))

    async def _progress(self, progress: Progress) -> None:
        if self._message and (token := self._message.meta.get("progressToken")) is not None:
            await self._send(
                "notifications/progress", {"progressToken": token, **progress.model_dump(exclude_none=True)}
            )

    async def _log(self, text: str) -> None:
        if self._message and is_modern(self._message.revision):
            level = self._message.meta.get(f"{META}logLevel")
        else:
            level = self._session.log_level if self._session and self._session.revision else None
        if level in ("debug", "info"):
            await self._send("notifications/message", {"level": "info", "data": self._expand(text)})

    async def _request(self, request: Request) -> None:
        if self._session:
            body = self._expand(request.model_dump(exclude_none=True, exclude={"wait", "aside"}))
            if not request.aside:
                await self._open_with_changes()
            channel = self._session.channel if request.aside else self._channel
            answered = await self._state.ask(self._session, channel, body)
            if request.wait:
                await answered

    async def _change(self, change: Change) -> None:
        await apply_change(self._state, change)

    async def _write(self, blob: list[Bytes]) -> None:
        await self._open_with_changes()
        await self._channel.send(Reply(raw=self._runs(blob)))

    async def _stderr(self, blob: list[Bytes]) -> None:
        await self._channel.stderr(self._runs(blob))

    async def _reading(self, reads: bool) -> None:
        self._channel.set_reading(reads)

    async def _open(self, _: bool) -> None:
        await self._channel.open(self._head())

    async def _interrupt(self, _: bool) -> None:
        await self._channel.interrupt()

    async def _end_session(self, _: bool) -> None:
        for subscription in self._state.subscriptions:
            subscription.over.set()
        if self._session and self._channel.is_http:
            self._state.end_session(self._session)

    async def _oauth(self, control: OAuthControl) -> None:
        if self._state.control_oauth:
            self._state.control_oauth(control)

    async def _silence(self, _: bool) -> None:
        self._replied = True
        await self._channel.hold()

    async def _ignore(self, _: bool) -> None:
        self._replied = True
        await self._channel.reply(Reply(status=202))

    async def _close(self, what: str) -> None:
        if what != "stdin":
            await self._last_words(dying=what != "stream")
        await self._channel.close(what)

    async def _exit(self, status: int) -> None:
        await self._last_words(dying=True)
        await self._channel.exit(status)

    async def _last_words(self, *, dying: bool) -> None:
        if self._changes:
            await self._reply(dying=dying)
        self._replied = True


def _notification(method: str, params: Json | None) -> Reply:
    return Reply({"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params}))


def _another(request_id: Any) -> Any:
    return request_id + 1_000_000 if type(request_id) is int else f"not-{request_id}"
