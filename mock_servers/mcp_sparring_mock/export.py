"""The journal's entries as JSON, and the secrets in them."""

from mcp_sparring_mock.entries import KEPT_BYTES, Entry, Event, Exchange, Json, Message
from mcp_sparring_mock.redaction import Secrets


def learn_from(entry: Entry, secrets: Secrets) -> None:
    exchange = (
        entry if isinstance(entry, Exchange) else entry.exchange if isinstance(entry, Message) else None
    )
    if exchange:
        for name, value in [
            *exchange.headers.items(),
            *exchange.response_headers.items(),
            *exchange.form.items(),
        ]:
            secrets.learn_settings({name: value})
        secrets.learn_url(exchange.url)
        secrets.learn_message("" if exchange.messages else _text(exchange.body))
    if isinstance(entry, Message):
        secrets.learn_message(_text(entry.raw) if entry.body is None else entry.body)
    elif isinstance(entry, Event):
        secrets.learn_message(entry.detail)


def as_json(entry: Entry, secrets: Secrets | None) -> Json:
    """Without `secrets`, it has the real values."""
    if secrets:
        learn_from(entry, secrets)
    shown = secrets.settings if secrets else dict
    facts: Json = {"index": entry.index, "time": round(entry.time, 6), "server": entry.server}
    if isinstance(entry, Message):
        facts |= {"type": "message", "sender": entry.sender, "session": entry.session, "size": entry.size}
        facts |= {"text": _text(entry.raw)} if entry.body is None else {"body": entry.body}
    elif isinstance(entry, Exchange):
        facts |= {"type": "exchange", "verb": entry.verb, "url": entry.url}
        facts |= {"headers": shown(entry.headers)}
        facts |= {} if entry.messages else {"text": _text(entry.body)}
        facts |= {"status": entry.status, "response_headers": shown(entry.response_headers)}
    elif isinstance(entry, Event):
        facts |= {"type": "event", "kind": entry.kind, "detail": entry.detail}
    return secrets.data(facts) if secrets else facts


def _text(data: bytes) -> str:
    return data[:KEPT_BYTES].decode(errors="backslashreplace")
