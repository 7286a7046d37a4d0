"""The HTTP headers that carry credentials, and those that a refusal must have."""

from collections.abc import Sequence

from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.reply import Reply

#: The verbs that a document takes.
READING = ("GET", "HEAD")


def bearer_token(exchange: Exchange, scheme: str = "bearer") -> str | None:
    named, _, token = exchange.headers.get("authorization", "").partition(" ")
    return token.strip() if named.lower() == scheme else None


def challenge(scheme: str, **fields: str | None) -> str:
    """A value for `WWW-Authenticate`. It needs a parameter, so with no other it has a realm."""
    given = {name: value for name, value in fields.items() if value} or {"realm": "mcp-sparring"}
    return f"{scheme} " + ", ".join(f'{name}="{value}"' for name, value in given.items())


def challenged(status: int, scheme: str, **fields: str | None) -> Reply:
    return Reply(status=status, headers={"www-authenticate": challenge(scheme, **fields)}, rpc=False)


def wrong_verb(exchange: Exchange, verbs: Sequence[str]) -> Reply | None:
    if exchange.verb in verbs:
        return None
    return Reply(status=405, headers={"allow": ", ".join(verbs)}, rpc=False)
