"""Carries out a rule's actions around the default reply."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.host import Host
from mcp_sparring_mock.protocol.answers import Answer, response
from mcp_sparring_mock.protocol.faults import Fault
from mcp_sparring_mock.protocol.session import Session, id_key
from mcp_sparring_mock.reply import Reply, Run
from mcp_sparring_mock.revisions import META, MODERN
from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.script.rules import Action, Bytes, as_actions

Default = Callable[[], Awaitable[Reply]]

_HTTP_ONLY = {"status", "headers", "redirect", "raw_http", "reply_as"}
_ON_BYTES = {"pad", "twice", "batch", "spell", "truncate", "split", "drip", "reply_as", "status"}
_ON_REPLY = _HTTP_ONLY | _ON_BYTES | {"result", "merge", "omit", "error", "wrong_id", "raw"}


async def nothing() -> Reply:
    """The default where a server does nothing."""
    return Reply()


async def play_message(host: Host, session: Session, message: Message, channel: Channel) -> None:
    """Answer a message that is in the journal and has passed the auth guard."""
    message.accepted = not message.probe and message.kind != "malformed"
    host.record.touch()
    key, task = id_key(message.id), asyncio.current_task()
    if message.kind == "request" and task:
        session.running[key] = task
    try:
        trigger = Trigger(message, host.transport, message.revision)
        await Play(host, trigger, session, channel, Answer(host, session, message, channel)).by_the_rules()
    finally:
        if session.running.get(key) is task:
            del session.running[key]


class Play:
    """What the server does about one trigger. The default is worked out only when the reply goes out."""

    def __init__(
        self, host: Host, trigger: Trigger, session: Session | None, channel: Channel, default: Default
    ) -> None:
        self._host, self._trigger, self._session = host, trigger, session
        self._channel, self._default = channel, default
        self._message = trigger.message
        self._changes: list[Action] = []
        self._replied = False

    async def by_the_rules(self) -> None:
        try:
            tally = await self._host.run_handler(self._host.rulebook.find, self._trigger)  # it calls `where`
        except Fault as fault:
            return await self.perform(as_actions({"error": fault.error}))
        if tally:
            self._host.note("rule", number=tally.number, actions=[action.kind for action in tally.rule.do])
        return await self.perform(tally.rule.do if tally else [])

    async def perform(self, actions: Sequence[Action]) -> None:
        if not any(action.kind in _HTTP_ONLY or action.call for action in actions):
            await self._channel.acknowledge()
        pending = deque(actions)
        while pending:
            action = pending.popleft()
            if action.call:
                pending.extendleft(reversed(await self._call(action.call)))
            elif action.kind not in _ON_REPLY:
                await getattr(self, f"_{action.kind}")(action.value)
            elif self._channel.is_http or action.kind not in _HTTP_ONLY:
                self._changes.append(action)
        await self._reply()

    async def _call(self, handler: Callable[..., Any]) -> list[Action]:
        try:
            return as_actions(await self._host.run_handler(handler, self._trigger.entry) or [])
        except Fault as fault:
            return as_actions({"error": fault.error})

    async def _reply(self, _: bool = True, *, dying: bool = False) -> None:
        if self._replied:
            return
        self._replied = True
        replaced = any(_replaces(action) for action in self._changes)
        if isinstance(self._default, Answer):
            self._default.overruled = any(action.kind in ("result", "raw") for action in self._changes)
        reply = Reply(rpc=self._message is not None) if replaced else await self._default()
        for action in self._changes:
            self._change_reply(reply, action.kind, action.value)
        is_request = self._message is not None and self._message.kind == "request"
        reply.answers = self._message if is_request else None
        await self._channel.reply(reply, dying=dying)
        if is_request:
            self._host.replies += 1
            self._host.record.touch()

    def _change_reply(self, reply: Reply, kind: str, value: Any) -> None:
        request = self._message
        if kind in _ON_BYTES:
            setattr(reply, kind, value)
        elif kind in ("raw", "raw_http"):
            setattr(reply, kind, self._runs(value))
        elif kind == "headers":
            reply.headers |= {name.lower(): self._expand(text) for name, text in value.items()}
        elif kind == "redirect":
            reply.status, reply.headers["location"] = value.status, self._expand(value.to)
        elif kind == "result":
            reply.body = (
                response(self._host, request, self._expand(value)) if request else self._expand(value)
            )
            if not any(action.status for action in self._changes):
                reply.status = None
        elif kind == "error" and request:
            reply.body = Fault(value.code, value.message, data=self._expand(value.data)).response(request.id)
        elif kind == "error":
            reply.body, reply.status = {"error": value.message}, reply.status or 400
        elif kind == "wrong_id" and request and isinstance(reply.body, dict):
            reply.body = {**reply.body, "id": _another(request.id) if value is True else value}
        elif kind in ("merge", "omit") and isinstance(reply.body, dict):
            old = reply.body.get("result") if request else reply.body
            if isinstance(old, dict):
                new = (
                    old | self._expand(value)
                    if kind == "merge"
                    else {k: old[k] for k in old if k not in value}
                )
                reply.body = {**reply.body, "result": new} if request else new

    def _expand(self, value: Any) -> Any:
        return self._host.expand(value, self._message)

    def _runs(self, blob: list[Bytes]) -> list[Run]:
        runs = []
        for part in blob:
            # Within text the id is always JSON, also where it stands alone.
            text = self._expand(f"{part.text} ")[:-1]
            pattern = text.encode(errors="backslashreplace") + bytes.fromhex(part.hex)
            runs.append((pattern or b"x", part.size) if part.size is not None else (pattern, len(pattern)))
        return runs

    async def _send(self, method: str, params: Json | None) -> None:
        body = {"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params})
        await self._open_with_changes()
        await self._channel.send(Reply(body))

    async def _open_with_changes(self) -> None:
        if any(action.headers for action in self._changes):
            await self._open(True)

    # The steps, each named after its action.

    async def _delay(self, seconds: float) -> None:
        shared = self._host.shared
        shared.delays += 1
        began = shared.record.now()
        try:
            await asyncio.sleep(seconds)
        finally:
            shared.delays -= 1
            shared.delayed += shared.record.now() - began

    async def _gate(self, name: str) -> None:
        self._host.note("gate", name=name)
        await self._host.shared.gate(name).hold()

    async def _overtaken(self, count: int) -> None:
        target = self._host.replies + count
        await self._host.record.changes.until(lambda: self._host.replies >= target, None)

    async def _notify(self, notification: Any) -> None:
        await self._send(notification.method, self._expand(notification.params))

    async def _progress(self, progress: Any) -> None:
        if self._message and (token := self._message.meta.get("progressToken")) is not None:
            await self._send(
                "notifications/progress", {"progressToken": token, **progress.model_dump(exclude_none=True)}
            )

    async def _log(self, text: str) -> None:
        if self._message and self._message.revision == MODERN:
            level = self._message.meta.get(f"{META}logLevel")
        else:
            level = self._session.log_level if self._session and self._session.revision else None
        if level in ("debug", "info"):
            await self._send("notifications/message", {"level": "info", "data": self._expand(text)})

    async def _request(self, request: Any) -> None:
        if self._session:
            body = self._expand(request.model_dump(exclude_none=True, exclude={"wait"}))
            await self._open_with_changes()
            answered = await self._host.ask(self._session, self._channel, body)
            if request.wait:
                await answered

    async def _change(self, change: Any) -> None:
        await self._host.change(change)

    async def _write(self, blob: list[Bytes]) -> None:
        await self._open_with_changes()
        await self._channel.send(Reply(raw=self._runs(blob)))

    async def _stderr(self, blob: list[Bytes]) -> None:
        await self._channel.stderr(self._runs(blob))

    async def _reading(self, reads: bool) -> None:
        self._channel.set_reading(reads)

    async def _open(self, _: bool) -> None:
        head = Reply()
        for action in self._changes:
            if action.kind in ("status", "headers"):
                self._change_reply(head, action.kind, action.value)
        await self._channel.open(head)

    async def _interrupt(self, _: bool) -> None:
        await self._channel.interrupt()

    async def _end_session(self, _: bool) -> None:
        for subscription in self._host.subscriptions:
            subscription.over.set()
        if self._session and self._channel.is_http:
            self._host.end_session(self._session)

    async def _oauth(self, control: Any) -> None:
        if self._host.guard:
            self._host.guard.controls.perform(control)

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


def _replaces(action: Action) -> bool:
    """Whether the request is not carried out."""
    refused = action.status is not None and (action.status >= 300 or action.status in (202, 204))
    return refused or action.kind in ("error", "redirect", "raw_http")


def _another(request_id: Any) -> Any:
    return request_id + 1_000_000 if type(request_id) is int else f"not-{request_id}"
