"""Parses one stream of server-sent events."""

from reference.messages import Bound
from reference.parts import Part


class EventParser(Part):
    """`last_id` and `retry` outlive a connection, for resuming."""

    def __init__(self):
        self.bound = self.parts.make(Bound)
        self.last_id = None
        self.retry = None
        self.restart()

    def restart(self):
        self.buffer = bytearray()
        self.name, self.data, self.size, self.id = "", [], 0, self.last_id
        self.first, self.after_cr = True, False

    def feed(self, chunk):
        """Yields (name, data) for each event that the chunk completes."""
        for line in self.lines(chunk):
            if line:
                self.on_line(line)
            elif event := self.dispatch():
                yield event

    def lines(self, chunk):
        if self.after_cr:
            chunk = chunk.removeprefix(b"\n")
        self.after_cr = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            self.buffer += piece.rstrip(b"\r\n")
            self.bound.check(self.size + len(self.buffer) - len(b"data: "))
            if piece.endswith((b"\r", b"\n")):
                line, self.buffer = bytes(self.buffer), bytearray()
                first, self.first = self.first, False
                yield line.removeprefix(b"\xef\xbb\xbf") if first else line

    def on_line(self, line):
        name, _, value = line.partition(b":")
        self.on_field(name, value.removeprefix(b" "))

    def on_field(self, name, value):
        if name == b"data":
            self.data.append(value)
            self.size += len(value) + 1
        elif name == b"event":
            self.name = value.decode(errors="replace")
        elif name == b"id" and b"\0" not in value:
            self.id = value or None
        elif name == b"retry" and value.isdigit():
            self.retry = int(value) / 1000

    def join(self, data):
        return b"\n".join(data)

    def dispatch(self):
        name, data = self.name or "message", self.join(self.data)
        self.name, self.data, self.size, self.last_id = "", [], 0, self.id
        return (name, data) if data else None
