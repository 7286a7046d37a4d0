"""The codes and tokens that an authorization server has handed out."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Literal, TypeVar, get_args

#: A client that logs in for ever must not fill the memory. The oldest are forgotten.
_MOST_KEPT = 10_000
Kept = TypeVar("Kept")
Kind = Literal["code", "access", "refresh", "id", "assertion"]


def keep(table: dict[str, Kept], key: str, value: Kept) -> Kept:
    table[key] = value
    if len(table) > _MOST_KEPT:
        del table[next(iter(table))]
    return value


def new_secret(kind: str) -> str:
    """Its prefix makes it easy to find where it does not belong."""
    return f"sparring-{kind}-{secrets.token_hex(12)}"


@dataclass
class Grant:
    """One login. All that stems from it is revoked together."""

    client_id: str | None
    scopes: list[str]
    #: With none, its tokens are for every endpoint of the audience.
    resources: list[str]
    #: The client asked for scopes, though it may have been given none.
    scoped: bool = False
    redirect_uri: str | None = None
    challenge: str | None = None
    challenge_method: str | None = None
    #: The thumbprint of the DPoP key that its code or refresh token is bound to.
    key: str | None = None
    #: What an OpenID login wants to find in its ID token.
    nonce: str | None = None
    revoked: bool = False


@dataclass
class Credential:
    value: str
    grant: Grant
    scopes: list[str]
    resources: list[str]
    expires: float
    used: bool = False
    #: The thumbprint of the DPoP key that an access token is bound to.
    key: str | None = None
    #: Whom a JWT is addressed to.
    audience: str | None = None

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.expires


@dataclass
class Ledger:
    suffix: str = ""
    _tables: dict[Kind, dict[str, Credential]] = field(
        default_factory=lambda: {kind: {} for kind in get_args(Kind)}
    )

    def issue(self, kind: Kind, grant: Grant, life: float | None = None, value: str = "") -> Credential:
        expires = float("inf") if life is None else time.monotonic() + life
        value = value or new_secret(kind) + self.suffix
        credential = Credential(value, grant, grant.scopes, grant.resources, expires)
        return keep(self._tables[kind], credential.value, credential)

    def find(self, kind: Kind, value: str) -> Credential | None:
        return self._tables[kind].get(value)

    def expire_access(self) -> None:
        for token in [*self._tables["access"].values(), *self._tables["assertion"].values()]:
            token.expires = 0

    def revoke_all(self) -> None:
        for table in self._tables.values():
            for credential in list(table.values()):
                credential.grant.revoked = True
