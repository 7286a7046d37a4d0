"""The entries of a journal and the acts of a caller, in words for someone who has not read our code."""

import json
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import Headers

from mcp_sparring.bench.markers import unmarked
from mcp_sparring.bench.story import Act, Told
from mcp_sparring_mock import Event, Exchange, Message
from mcp_sparring_mock.entries import FORM, KEPT_BYTES
from mcp_sparring_mock.revisions import META
from mcp_sparring_mock.script import Action

#: No more of a text is ever shown.
_READ = 4_000
_DULL = {"host", "connection", "content-length", "date", "user-agent", "cache-control", "transfer-encoding"}
_DULL |= {"accept-encoding", "accept-language", "sec-fetch-mode", "vary", "pragma"}
#: Shown with every request or response that has them. Others are shown where the step is the point.
_TELLING = {"www-authenticate", "location", "last-event-id"}
_USUAL_META = {META + key for key in ("protocolVersion", "clientInfo", "clientCapabilities", "serverInfo")}
_USUAL_META |= {"traceparent"}

#: The actions that no message shows: those that come before the reply or shape it, and those that end things.
_BEFORE = {
    "delay": "waits {} s",
    "gate": "holds its reply back",
    "overtaken": "holds its reply until a later request has had its own",
    "silence": "never replies",
    "ignore": "takes no notice",
    "stderr": "writes to stderr",
    "pad": "pads its reply to {:,} bytes",
    "truncate": "cuts its reply short",
    "split": "sends its reply in pieces, cut at the bytes {}",
    "drip": "sends its reply a few bytes at a time",
    "twice": "sends its reply twice",
    "wrong_id": "replies under another id",
}
_AFTER = {
    "interrupt": "ends the response",
    "end_session": "ends the session",
}
_CLOSES = {
    "connection": "closes the connection",
    "reset": "resets the connection",
    "stream": "ends the stream",
}
_LOGINS = {
    "expired": "The access tokens expire.",
    "revoked": "All tokens are revoked.",
    "forgot": "The authorization server forgets its clients and their tokens.",
    "renewed": "DPoP proofs need a new nonce from now on.",
    "swapped": "The server now names another issuer.",
}


def compact(value: Any) -> str:
    return unmarked(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)[:_READ])


def message_text(message: Message, called: Collection[str], *, whole: bool) -> str:
    """Unless it is wanted `whole`, without what every message has."""
    body = message.body
    if not isinstance(body, dict) or message.size > KEPT_BYTES:
        return bytes_text(message.raw, message.size)
    if isinstance(tools := message.result.get("tools"), list) and len(tools) > 2:
        used = [tool for tool in tools if isinstance(tool, dict) and tool.get("name") in called]
        rest = [f"and {len(tools) - len(used)} more"] if len(used) < len(tools) else []
        body = body | {"result": message.result | {"tools": [*used, *rest]}} if used else body
    for key in ("params", "result"):
        if isinstance(part := body.get(key), dict):
            # What tells most comes first, since the end may be cut.
            part = dict(
                sorted(part.items(), key=lambda item: (item[0] == "_meta", isinstance(item[1], list)))
            )
            if not whole and isinstance(part.get("_meta"), dict):
                meta = {name: value for name, value in part.pop("_meta").items() if name not in _USUAL_META}
                part |= {"_meta": meta} if meta else {}
            body = body | {key: part}
    return compact({key: value for key, value in body.items() if whole or (key, value) != ("jsonrpc", "2.0")})


def bytes_text(data: bytes, size: int) -> str:
    """Exactly, on one line."""
    text = data[:_READ].decode(errors="backslashreplace").replace("\r", "\\r").replace("\n", "\\n")
    return unmarked(text) + (f"… ({size:,} bytes)" if size > _READ else "")


def request_text(exchange: Exchange) -> str:
    """Without the messages that it carries."""
    target = exchange.path + unquote("".join(exchange.url.partition("?")[1:]))
    body = "" if exchange.messages else bytes_text(exchange.body, len(exchange.body))
    return f"{exchange.verb} {target} {unquote(body) if exchange.media_type == FORM else body}".strip()


def header_lines(headers: Headers, *, whole: bool) -> list[str]:
    wanted = (pair for pair in headers.items() if pair[0] in _TELLING or (whole and pair[0] not in _DULL))
    return [f"{name}: {value}" for name, value in wanted]


def rule_notes(actions: Iterable[Action], *, stdio: bool) -> tuple[str, str]:
    """What the server does before its reply, and what after it."""
    before, after = [], []
    for action in actions:
        kind, value = action.kind, action.value
        if kind in _BEFORE:
            before.append(_BEFORE[kind].format(value))
        elif kind == "spell":
            before.append(f"writes its reply with {compact(value.model_dump(exclude_defaults=True))}")
        elif kind == "reading":
            before.append("reads stdin again" if value else "stops reading stdin")
        elif kind == "raw_http":
            sent = "".join(part.text + part.hex for part in value).encode(errors="backslashreplace")
            after.append(f"writes {bytes_text(sent, len(sent))} to the socket, and closes it")
        elif kind == "close":
            after.append(
                f"closes {'stdin' if value == 'stdin' else 'stdout'}" if stdio else _CLOSES.get(value, "")
            )
        elif kind == "exit":
            after.append(f"exits with status {value}" if stdio else "drops every connection")
        elif kind in _AFTER:
            after.append(_AFTER[kind])
    return _sentence(before), _sentence(after)


def _sentence(deeds: list[str]) -> str:
    return f"The server {' and '.join(list(dict.fromkeys(deeds))[:3])}." if any(deeds) else ""


def client_deed(event: Event) -> str | None:
    """For an event that the client brought about."""
    detail = event.detail
    match event.kind:
        case "launch":
            canaries = f", with {compact(detail['canaries'])}" if detail.get("canaries") else ""
            return f"(launches process {detail['pid']}{canaries})"
        case "eof":
            return f"(closes the stdin of process {detail['pid']})"
        case "stdout-closed":
            return f"(closes the stdout of process {detail['pid']})"
        case "signal":
            return f"(sends {detail['name']} to process {detail['pid']})"
        case "hang-up":
            return f"(closes the response to {detail['request']})"
    return None


def event_note(event: Event) -> str | None:
    if event.kind == "exit":
        return f"Process {event.detail['pid']} ends."
    if event.kind == "breach":
        return f"A strict server would refuse that: {event.detail['problem']}"
    return _LOGINS.get(event.detail["step"]) if event.kind == "oauth" else None


def act_text(act: Act) -> str:
    if act.op != "connect":
        return f"{act.op} {compact(act.params)}" if act.params else act.op
    timeouts = act.client.timeouts.model_dump(exclude_defaults=True)
    given = {"timeouts": timeouts, "handlers": act.client.handlers}
    for server in act.client.servers:
        plain = {"name", "transport", "command", "args", "url"}
        settings = server.model_dump(exclude_defaults=True, exclude=plain)
        settings.get("oauth", {}).pop("redirect_uri", None)
        given[server.name] = {key: value for key, value in settings.items() if value}
    given = {key: value for key, value in given.items() if value}
    return f"connect {compact(given)}" if given else "connect"


def outcome_text(act: Act) -> str:
    if act.reply and (error := act.reply.error):
        kind = f"{error.type}: " if error.type not in error.message else ""
        return f"{act.op} fails: {kind}" + " ".join(error.message[:_READ].split())
    result = act.reply and act.reply.result
    return f"{act.op} returns {compact(result)}" if result else f"{act.op} returns"


def told_text(told: Told) -> str:
    notice = told.notice
    return f"{'tells of' if notice.ask is None else 'asks for'} {notice.event} {compact(notice.params)}"
