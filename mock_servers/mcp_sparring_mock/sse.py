"""Reads an event stream, and keeps its bytes.

httpx-sse and its kin give only the fields of finished events. In front of a real server, comments, unknown
fields, line ends and half an event must all be passed on as they came.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass

_LINE_END = rb"(?:\r\n|\r(?!\n)|\n)"
#: An empty line. The first way to match is for the LF of a CRLF that came apart.
_EVENT_END = re.compile(rb"\A%s|%s{2}" % (_LINE_END, _LINE_END))


@dataclass(frozen=True)
class StreamEvent:
    #: As it came, with its empty line.
    raw: bytes
    kind: str
    id: str | None
    data: bytes
    retry_ms: int | None = None


def _event(raw: bytes) -> StreamEvent:
    fields: dict[bytes, bytes] = {}
    data = []
    for line in raw.removeprefix(BOM_UTF8).splitlines():
        name, _, value = line.partition(b":")
        fields[name] = value.removeprefix(b" ")
        if name == b"data":
            data.append(fields[name])
    event_id = fields[b"id"].decode(errors="replace") if b"id" in fields else None
    kind, retry = fields.get(b"event", b"").decode(errors="replace") or "message", fields.get(b"retry", b"")
    retry_ms = int(retry) if retry.isdigit() and len(retry) < 16 else None
    return StreamEvent(raw, kind, event_id, b"\n".join(data), retry_ms)


class EventReader:
    def __init__(self) -> None:
        #: The bytes of the event that has not ended yet.
        self.rest = bytearray()

    def feed(self, chunk: bytes) -> Iterator[StreamEvent]:
        unsearched = max(0, len(self.rest) - 3)
        self.rest += chunk
        while found := _EVENT_END.search(self.rest, unsearched):
            raw, unsearched = bytes(self.rest[: found.end()]), 0
            del self.rest[: len(raw)]
            yield _event(raw)
