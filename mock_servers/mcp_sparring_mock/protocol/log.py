"""Puts what one server does into the journal."""

from typing import Any

from mcp_sparring_mock.entries import Entry, Event, Exchange, Message
from mcp_sparring_mock.journal import Record
from mcp_sparring_mock.protocol.session import Session, id_key
from mcp_sparring_mock.reply import Encoded
from mcp_sparring_mock.revisions import Transport


class ServerLog:
    def __init__(self, record: Record, server: str, transport: Transport) -> None:
        self._record, self._server, self._transport = record, server, transport

    def note(self, kind: str, cause: Entry | None = None, /, **detail: Any) -> Event:
        return self._record.add(Event(server=self._server, kind=kind, detail=detail, cause=cause))

    def sent(self, encoded: Encoded, session: Session | None, exchange: Exchange | None = None) -> Message:
        reply, request = encoded.reply, encoded.reply.answers
        message = Message(
            server=self._server,
            sender="server",
            transport=self._transport,
            body=reply.body if reply.raw is None else None,
            raw=encoded.head,
            size=encoded.message_size,
            session=session.id if session else "",
            revision=request.revision if request else session.revision if session else None,
            exchange=exchange,
            relayed=reply.source is not None,
        )
        if request and request.reply is None:
            request.reply = message
        if message.kind == "request" and session and (asked := session.asked.get(id_key(message.id))):
            session.asked[id_key(message.id)] = message, asked[1]
        return self._record.add(message)
