"""A message on its way out, and the bytes that it becomes."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_sparring_mock.entries import KEPT_BYTES, Message
from mcp_sparring_mock.script.actions import Drip, Spelling

Framing = Literal["line", "event", "body"]
#: A pattern, and the size that it is repeated to. Large output is never held in memory.
Run = tuple[bytes, int]

_PIECE = 64 * 1024
_SPLIT_PAUSE = 0.01
_NEWLINES = {"lf": "\n", "crlf": "\r\n", "cr": "\r"}
_PADDING = "@mcp-sparring-padding@"
_PLAIN = Spelling.model_construct()


@dataclass(frozen=True)
class Source:
    """How a real server wrote a message. Unless a rule changes the message, these bytes go out."""

    body: Any
    data: bytes
    #: The whole event, if it came in a stream, and that event's id.
    event: bytes | None = None
    event_id: str | None = None


@dataclass
class Reply:
    """With no `body` and no `raw` it is an HTTP status alone, and nothing at all over stdio."""

    body: Any = None
    status: int | None = None
    headers: dict[str, str | None] = field(default_factory=dict)
    #: Whether `body` is a JSON-RPC message, and not a document such as OAuth metadata.
    rpc: bool = True
    answers: Message | None = None
    raw: list[Run] | None = None
    raw_http: list[Run] | None = None
    reply_as: Literal["json", "sse"] | None = None
    spell: Spelling = _PLAIN
    pad: int | None = None
    twice: bool = False
    batch: bool = False
    truncate: int | None = None
    split: list[int] = field(default_factory=list)
    drip: Drip | None = None
    source: Source | None = None

    @property
    def empty(self) -> bool:
        return self.body is None and self.raw is None


def once(data: bytes) -> Run:
    return data, len(data)


def pieces(runs: list[Run]) -> Iterator[bytes]:
    for pattern, size in runs:
        if not pattern:
            continue
        block = pattern * max(1, min(size, _PIECE) // len(pattern))
        for start in range(0, size, len(block)):
            part = block[: size - start]
            yield from (part[at : at + _PIECE] for at in range(0, len(part), _PIECE))


class Encoded:
    """The bytes of a reply in one framing."""

    def __init__(self, reply: Reply, framing: Framing, event_id: str | None = None) -> None:
        self.reply = reply
        source = reply.source if reply.source and _is_as_it_came(reply, reply.source) else None
        if reply.raw is not None:
            message = reply.raw
        elif source and (
            framing == "body" or (source.event and framing == "event") or _one_line(source.data)
        ):
            message = [once(source.data)]
        else:
            message = _json(reply)
        self.message_size = sum(size for _, size in message)
        self.head = b"".join(next(pieces([run]), b"") for run in message)[:KEPT_BYTES]
        if reply.raw is not None:
            framed = message
        elif source and source.event and framing == "event":
            framed = [once(source.event)]
        else:
            framed = _framed(
                message, framing, reply.spell, event_id or (reply.source.event_id if reply.source else None)
            )
        self._runs = framed * 2 if reply.twice else framed
        if all(len(pattern) == size for pattern, size in self._runs):
            self._runs = [once(b"".join(pattern for pattern, _ in self._runs))]
        self.whole_size = sum(size for _, size in self._runs)
        self.size = self.whole_size if reply.truncate is None else self._offset(reply.truncate)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        cuts = sorted({self._offset(offset) for offset in self.reply.split})
        drip, sent = self.reply.drip, 0
        for piece in pieces(self._runs):
            while piece and sent < self.size:
                if sent and (drip or sent in cuts):
                    await asyncio.sleep(drip.every if drip else _SPLIT_PAUSE)
                stop = min([self.size, *(cut for cut in cuts if cut > sent)])
                length = min(stop - sent, drip.bytes if drip else _PIECE, len(piece))
                yield piece[:length]
                piece, sent = piece[length:], sent + length
            if sent >= self.size:
                return

    def _offset(self, offset: int) -> int:
        return min(offset, self.whole_size) if offset >= 0 else max(0, self.whole_size + offset)


def _is_as_it_came(reply: Reply, source: Source) -> bool:
    return reply.body is source.body and reply.spell is _PLAIN and reply.pad is None and not reply.batch


def _one_line(data: bytes) -> bool:
    return b"\n" not in data and b"\r" not in data[:-1]


def _json(reply: Reply) -> list[Run]:
    if reply.body is None:
        return []
    body, spell = reply.body if reply.pad is None else _with_padding(reply.body), reply.spell
    separators = (" , ", " : ") if spell.spaces else (",", ":")
    text = json.dumps([body] if reply.batch else body, ensure_ascii=spell.ascii, separators=separators)
    # A lone surrogate becomes its JSON escape.
    data = (f" \t{text} " if spell.spaces else text).encode(errors="backslashreplace")
    if reply.pad is None:
        return [once(data)]
    before, _, after = data.partition(_PADDING.encode())
    return [once(before), (b"x", max(0, reply.pad - len(before) - len(after))), once(after)]


def _with_padding(body: Any) -> Any:
    if not isinstance(body, dict):
        return [body, _PADDING]
    result = body.get("result")
    if not (isinstance(result, dict) and isinstance(result.get("_meta", {}), dict)):
        return {**body, "padding": _PADDING}
    match result.get("content"):
        case [{"text": str(text)} as first, *rest]:
            padded: dict[str, Any] = {"content": [{**first, "text": _PADDING + text}, *rest]}
        case _:
            padded = {"_meta": {**result.get("_meta", {}), "padding": _PADDING}}
    return {**body, "result": result | padded}


def spelled_event(name: str, data: str, spell: Spelling) -> bytes:
    """An event that holds one line of text, and no message."""
    spell = spell.model_copy(update={"event": name, "multiline": False})
    return b"".join(pieces(_framed([once(data.encode())], "event", spell, None)))


def _framed(message: list[Run], framing: Framing, spell: Spelling, event_id: str | None) -> list[Run]:
    newline = _NEWLINES[spell.newline]
    start = [once(b"\xef\xbb\xbf")] if spell.bom else []
    if framing != "event":
        return [*start, *message, once(newline.encode() if framing == "line" else b"")]
    colon = ":" if spell.tight else ": "
    comment = f": a comment{newline}" if spell.comments else ""

    def lines(fields: dict[str, str | None]) -> str:
        return "".join(
            f"{name}{colon}{value}{newline}" for name, value in fields.items() if value is not None
        )

    if spell.multiline:
        # After the first brace and before the last, a line break cannot fall inside a string.
        gap = f"{newline}{comment}data{colon}".encode()
        message = [once(message[0][0].replace(b"{", b"{" + gap, 1)), *message[1:]]
        message[-1] = once((gap + b"}").join(message[-1][0].rsplit(b"}", 1)))
    before = comment + lines({"event": spell.event, "id": event_id}) + f"data{colon}"
    after = newline + comment + lines(dict(spell.fields)) + newline + comment
    return [*start, once(before.encode()), *message, once(after.encode())]
