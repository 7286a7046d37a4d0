"""The actions that replay what a real server did about one message: what it sent, how, and when."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp_sparring_mock.comparing import same
from mcp_sparring_mock.entries import Event, Exchange, Json, Message
from mcp_sparring_mock.recording.calls import Call
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import META

#: Seconds. A shorter wait is the machine's noise.
SHORTEST_DELAY = 0.05
#: The response headers that a client acts on.
_MATTERS = re.compile(r"retry-after|www-authenticate|location|allow|(x-)?rate-?limit.*|mcp-(?!session-id).*")
_USUAL_TYPES = ("application/json", "text/event-stream")
_ID = "@mcp-sparring-id@"


def media_type(exchange: Exchange | None) -> str:
    return exchange.response_headers.get("content-type", "").partition(";")[0].strip() if exchange else ""


def is_streamed(exchange: Exchange | None) -> bool:
    return media_type(exchange) == "text/event-stream"


def delay(seconds: float) -> list[Json]:
    return [{"delay": round(seconds, 2)}] if seconds >= SHORTEST_DELAY else []


def is_well_formed(call: Call) -> bool:
    """Whether the reply is one that `result` or `error` gives."""
    if not (call.message and call.reply and same(call.reply.id, call.message.id)):
        return False
    match call.reply.body:
        case {"jsonrpc": "2.0", "id": _, "result": _, **others}:
            return not others
    return _is_error(call.reply.body)


def _is_error(body: Any) -> bool:
    match body:
        case {"jsonrpc": "2.0", "id": _, "error": {"code": code, "message": str(), **more}, **others}:
            return type(code) is int and not others and more.keys() <= {"data"}
    return False


@dataclass
class Writer:
    secrets: Secrets
    #: The real server's and the recorder's, for which the replay's own stands.
    origins: Sequence[str]
    #: The messages hold `{{`, so the script can have no placeholders.
    literal: bool
    #: The script's `http.reply` is `sse`.
    streams: bool

    def steps(self, call: Call, answer: list[Json] | None, not_before: float = 0) -> list[Json]:
        """`answer` stands in for the recorded reply, which goes out `not_before` that time."""
        exchange, replied = call.exchange, _replied_at(call)
        head = self._head(call, exchange) if exchange and not (answer == [] and _is_probe(call)) else []
        before = [each for each in call.sequel if replied is None or each.time <= replied]
        steps, clock = self._sequel(call, before, call.began, waits=True)
        if replied is None:
            steps += [] if _ends(steps) else self._no_reply(call, clock)
            # Before `close`, a reply whose head a rule has changed would go out.
            steps = [*([{"ignore": True}] if head and _ends(steps) else []), *steps]
            return [*head, *([{"open": True}] if is_streamed(exchange) else []), *steps]
        if call.reply and exchange and is_streamed(exchange) and call.reply.exchange is not exchange:
            return [*head, {"open": True}, *self._resumed(call, exchange, before, answer)]
        steps += delay(max(replied, not_before) - clock)
        if is_streamed(exchange) and steps and "delay" in steps[0]:
            steps.insert(0, {"open": True})
        steps = [*head, *steps, *(self._reply(call) if answer is None else answer)]
        later, _ = self._sequel(call, call.sequel[len(before) :], replied, waits=False)
        if (
            exchange
            and not is_streamed(exchange)
            and call.message
            and call.message.transport == "http"
            and later[-1:] == [{"close": "connection"}]
        ):
            return [{"headers": {"content-length": None}}, *steps, *later]  # The body broke off.
        return [*steps, *([{"reply": True}, *later] if later else [])]

    def _resumed(
        self, call: Call, first: Exchange, before: list[Message | Event], answer: list[Json] | None
    ) -> list[Json]:
        """The first response ended, and the reply came when the client asked for the rest."""
        messages: list[Message | Event] = [each for each in before if isinstance(each, Message)]
        steps, clock = self._sequel(call, messages, call.began, waits=True)
        steps += [*delay((first.ended or clock) - clock), {"interrupt": True}]
        return steps + (self._reply(call) if answer is None else answer)

    def refusal(self, exchange: Exchange) -> list[Json]:
        """For a request that carries no message."""
        body = [{"raw": self._bytes(exchange.response_body)}] if exchange.response_body else []
        return [{"status": exchange.status}, *self._headers(exchange), *body]

    def _head(self, call: Call, exchange: Exchange) -> list[Json]:
        if exchange.status is None or _is_accepted(exchange, call):
            return []
        head: list[Json] = [] if exchange.status == 200 and call.reply else [{"status": exchange.status}]
        if is_streamed(exchange):
            head = head if exchange.status != 200 else []
            head += [{"reply_as": "sse"}] if call.reply and (head or not self.streams) else []
        elif call.reply and self.streams and exchange.status == 200:
            head.append({"reply_as": "json"})
        return head + self._headers(exchange)

    def _headers(self, exchange: Exchange) -> list[Json]:
        given = exchange.response_headers
        kept: dict[str, str | None] = {
            name: self._header(", ".join(given.getlist(name))) for name in given if _MATTERS.fullmatch(name)
        }
        if exchange.response_body and media_type(exchange) not in _USUAL_TYPES:
            kept["content-type"] = given.get("content-type")
        return [{"headers": kept}] if kept else []

    def _header(self, value: str) -> str:
        for origin in self.origins:
            value = re.sub(
                rf"{re.escape(origin)}(?![\w.:-])", "" if self.literal else "{{mock.origin}}", value
            )
        return self.secrets.text(value).strip()

    def _no_reply(self, call: Call, clock: float) -> list[Json]:
        exchange = None if call.timed_out else call.exchange
        if exchange and exchange.ended and exchange.ended_by == "server" and is_streamed(exchange):
            return [*delay(exchange.ended - clock), {"close": "stream"}]
        return [{"silence": True}]

    def _reply(self, call: Call) -> list[Json]:
        message, reply = call.message, call.reply
        if not (message and reply):
            empty = (
                message and message.exchange and message.exchange.status == 200 and message.kind == "request"
            )
            return [{"raw": ""}] if empty and message and not is_streamed(message.exchange) else []
        if is_well_formed(call):
            key = "result" if "result" in reply.body else "error"
            return [{key: self.secrets.data(reply.body[key])}]
        if _is_error(reply.body):
            return [{"error": self.secrets.data(reply.error)}, {"wrong_id": reply.id}]
        return [{"raw": self._as_sent(reply, message)}]

    def _sequel(
        self, call: Call, entries: list[Message | Event], clock: float, *, waits: bool
    ) -> tuple[list[Json], float]:
        steps: list[Json] = []
        for entry in entries:
            if pause := delay(entry.time - clock):
                steps, clock = [*steps, *pause], entry.time
            if isinstance(entry, Event):
                status = entry.detail.get("status")
                closed = "stream" if entry.detail.get("orderly") else "connection"
                steps.append({"close": closed} if status is None else {"exit": status})
            elif entry.method is None or not isinstance(entry.body.get("params", {}), dict):
                steps.append({"write": self._as_sent(entry, None)})
            else:
                # The time that the client takes to answer is not the server's.
                answer = entry.reply if waits and entry.reply else None
                answer = (
                    answer if answer and (call.reply is None or answer.index < call.reply.index) else None
                )
                steps.append(self._sent(entry, aside=entry in call.aside, awaited=answer is not None))
                clock = answer.time if answer else clock
        return steps, clock

    def _sent(self, message: Message, *, aside: bool, awaited: bool) -> Json:
        params = self.secrets.data(message.params)
        if message.method == "notifications/progress" and not aside and _is_number(params.get("progress")):
            kinds: dict[str, Any] = {"progress": int | float, "total": int | float, "message": str}
            return {
                "progress": {k: params[k] for k, kind in kinds.items() if isinstance(params.get(k), kind)}
            }
        if meta := params.get("_meta") if message.meta else None:
            meta.pop(f"{META}subscriptionId", None)
            params = {key: value for key, value in params.items() if key != "_meta" or value}
        sent = (
            {"method": message.method}
            | ({"params": params} if "params" in message.body else {})
            | ({"aside": True} if aside else {})
        )
        if message.kind == "request":
            return {"request": sent | ({} if awaited else {"wait": False})}
        return {"notify": sent}

    def _as_sent(self, message: Message, request: Message | None) -> Any:
        """Its bytes with their framing, for a message that no other action can give."""
        if message.body is None:
            return self._bytes(message.raw)
        body = self.secrets.data(message.body)
        if request and "id" in body and same(message.id, request.id) and not self.literal:
            body["id"] = _ID
        text = json.dumps(body).replace(f'"{_ID}"', "{{request.id}}")
        return f"data: {text}\n\n" if is_streamed(message.exchange) else text + "\n" * (not message.exchange)

    def _bytes(self, data: bytes) -> Any:
        text = data.decode(errors="replace")
        self.secrets.learn_message(text)
        clean = self.secrets.text(text)
        return {"hex": data.hex()} if clean == text and text.encode() != data else clean


def _replied_at(call: Call) -> float | None:
    exchange = call.exchange
    if call.reply:
        return call.reply.time
    if (
        exchange
        and exchange.status
        and not (is_streamed(exchange) or _is_accepted(exchange, call) or call.timed_out)
    ):
        return exchange.ended or call.began
    return None if call.message and call.message.kind == "request" else call.began


def _is_probe(call: Call) -> bool:
    return call.message is not None and call.message.probe


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_accepted(exchange: Exchange, call: Call) -> bool:
    """202 is the usual end of a POST whose reply, if it has one, comes elsewhere."""
    assert call.message
    return exchange.status == 202 and (call.message.kind != "request" or call.message.transport == "sse")


def _ends(steps: list[Json]) -> bool:
    return any(step.keys() & {"close", "exit"} for step in steps)
