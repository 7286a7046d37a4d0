"""Tells progress in a journal from traffic that only keeps a connection alive."""

import json
from collections import deque

from mcp_sparring_mock import Entry, Event, Exchange, Journal, Message
from mcp_sparring_mock.revisions import LISTS

#: Clients repeat these to see whether the server is still there.
_HEALTH_CHECKS = {"server/discover", *LISTS}
#: These events only comment on a message or an exchange.
_COMMENTS = {"rule", "breach", "stream", "hang-up", "gate"}
#: How many of the server's messages may be on their way in pieces.
_IN_PIECES = 8


class Progress:
    """A keep-alive is a ping, or the repeat of a health check or of a stream's GET that had gone well."""

    def __init__(self, journal: Journal) -> None:
        #: The entries that were progress.
        self.steps = 0
        #: The client's messages and HTTP requests, without its pings.
        self.requests = 0
        #: Those of them that went to a token endpoint.
        self.token_requests = 0
        self._checks: dict[object, Message] = {}
        self._streams: dict[object, Exchange] = {}
        self._unanswered: set[object] = set()
        self._writing: deque[Message] = deque(maxlen=_IN_PIECES)
        journal.follow(self._note)

    @property
    def mark(self) -> object:
        """It changes with any progress, also within a long message."""
        return self.steps, sum(message.written for message in tuple(self._writing))

    def _note(self, entry: Entry) -> None:
        if isinstance(entry, Event):
            self.steps += entry.kind not in _COMMENTS
        elif isinstance(entry, Exchange) and (entry.verb, entry.endpoint) != ("POST", "mcp"):
            self.requests += 1
            self.token_requests += entry.endpoint == "token"
            self.steps += not self._reopens(entry)
        elif isinstance(entry, Message):
            (self._note_received if entry.sender == "client" else self._note_sent)(entry)

    def _reopens(self, exchange: Exchange) -> bool:
        if (exchange.verb, exchange.endpoint) != ("GET", "mcp"):
            return False
        key = exchange.url, exchange.headers.get("mcp-session-id"), exchange.headers.get("last-event-id")
        before, self._streams[key] = self._streams.get(key), exchange
        return before is not None and before.status in (200, 405)

    def _note_received(self, message: Message) -> None:
        self.requests += message.method != "ping"
        if message.method == "ping" or self._checks_again(message):
            self._unanswered.add(_request_key(message))
        else:
            self.steps += 1

    def _checks_again(self, message: Message) -> bool:
        if message.method not in _HEALTH_CHECKS or message.params.get("cursor") is not None:
            return False
        key = message.server, message.session, message.method
        before, self._checks[key] = self._checks.get(key), message
        return bool(before and before.reply and before.reply.result)

    def _note_sent(self, message: Message) -> None:
        if message.kind == "response" and (key := _request_key(message)) in self._unanswered:
            self._unanswered.remove(key)
        else:
            self.steps += 1
            self._writing.append(message)


def _request_key(message: Message) -> object:
    return message.server, json.dumps(message.id)
