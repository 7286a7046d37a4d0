"""What a traffic rule works with."""

import codecs
import re
from functools import cached_property

from mcp_sparring_mock import Entry, Event, Exchange, Message, MockServer
from mcp_sparring_mock.revisions import META, MODERN, Revision


class Traffic:
    """What one server and its client exchanged in one revision. Probes for another era are left out."""

    def __init__(
        self, server: MockServer, revision: Revision, entries: list[Entry], calls: int | None = None
    ) -> None:
        self.server, self.transport = server, server.transport
        self.revision, self.modern = revision, revision >= MODERN
        #: In order, both sides'.
        self.entries = entries
        #: How many tool calls the client's caller made in the whole case, where that is known.
        self.calls = calls

    @cached_property
    def messages(self) -> list[Message]:
        """All that the client sent, also what met a redirect or a challenge and is not `accepted`."""
        return [entry for entry in self.entries if isinstance(entry, Message) and entry.sender == "client"]

    @cached_property
    def requests(self) -> list[Message]:
        return [message for message in self.messages if message.kind == "request"]

    @cached_property
    def sessions(self) -> list[list[Message]]:
        """The client's messages in each launch or session. Those that show no session are left out."""
        found: dict[str, list[Message]] = {}
        for message in self.messages:
            named = message.exchange and message.exchange.headers.get("mcp-session-id") == message.session
            if message.session and (self.transport != "http" or named or message.method == "initialize"):
                found.setdefault(message.session, []).append(message)
        return list(found.values())

    @cached_property
    def sent(self) -> list[Message]:
        """What the server sent."""
        return [entry for entry in self.entries if isinstance(entry, Message) and entry.sender == "server"]

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """HTTP requests, to every endpoint."""
        return [entry for entry in self.entries if isinstance(entry, Exchange)]

    @cached_property
    def events(self) -> list[Event]:
        return [entry for entry in self.entries if isinstance(entry, Event)]


#: The key of `_meta` that holds the version.
VERSION_KEY = f"{META}protocolVersion"
_LABEL = r"[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?"
META_KEY = re.compile(rf"(?P<prefix>{_LABEL}(\.{_LABEL})*/)?([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?")


def encoding_problem(message: Message) -> str | None:
    try:
        # The journal may have cut the bytes inside a character.
        codecs.getincrementaldecoder("utf-8")().decode(message.raw)
    except UnicodeDecodeError as error:
        return (
            f"The client sent the bytes {message.raw[error.start : error.end].hex(' ')}, which are not UTF-8."
        )
    return None


def is_rubbish(message: Message) -> bool:
    """It is no message, for a reason other than its encoding or the mock's limits."""
    beyond_limits = message.body is None and message.raw.count(b"[") + message.raw.count(b"{") > 100
    return message.kind == "malformed" and not beyond_limits and not encoding_problem(message)
