"""JSON-RPC messages as bytes, and the bound on their size."""

import json

from reference.errors import TooLarge
from reference.parts import Part, log


class Codec(Part):
    def encode(self, message):
        return json.dumps(message, separators=(",", ":"), allow_nan=False).encode()

    def text_of(self, data):
        return data.decode(errors="replace")

    def decode(self, data):
        """The messages in a line, a body or an event: none for rubbish, several for a batch."""
        try:
            value = json.loads(self.text_of(data))
        except (ValueError, RecursionError):
            return self.on_rubbish(data)
        return [message for message in self.unbatch(value) if isinstance(message, dict)]

    def unbatch(self, value):
        return value if isinstance(value, list) else [value]

    def on_rubbish(self, data):
        log.debug("skipped %d bytes that are not JSON", len(data))
        return []


class Bound(Part):
    """Bounds a stdio line, an HTTP body and an event."""

    limit = 10 * 1024 * 1024

    def check(self, size):
        if size > self.limit:
            raise TooLarge(f"the server sent a message of more than {self.limit} bytes")
