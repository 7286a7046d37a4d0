"""The JWTs that an identity provider or a workload platform signs."""

import secrets
import time
from functools import cached_property
from typing import Any

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.ledger import Credential, Grant, Kind, Ledger
from mcp_sparring_mock.protocol.log import ServerLog
from mcp_sparring_mock.script.auth import Issuer

ALGORITHM = "ES256"
_USER, _WORKLOAD = "sparring-user", "spiffe://sparring.test/workload"
#: A JWT must have an end.
_LONGEST_LIFE = 365 * 24 * 3600


class Signer:
    """Each JWT also goes into the ledger, so that it can be expired and revoked like any token."""

    def __init__(self, identifier: str, settings: Issuer, ledger: Ledger, log: ServerLog) -> None:
        self.identifier, self.settings, self.ledger, self._log = identifier, settings, ledger, log

    @cached_property
    def _key(self) -> Any:
        from joserfc.jwk import ECKey

        return ECKey.generate_key("P-256", {"alg": ALGORITHM, "use": "sig"}, auto_kid=True)

    @property
    def public_keys(self) -> list[Json]:
        return [self._key.as_dict(private=False)] if self.settings.provides else []

    def id_token(self, grant: Grant) -> str:
        claims = {"sub": _USER, "nonce": grant.nonce}
        return self._sign("id", grant, str(grant.client_id), "JWT", claims, None).value

    def identity_grant(self, grant: Grant, audience: str) -> str:
        """An ID-JAG. The client has one id here and at the audience."""
        claims = {"sub": _USER, "client_id": grant.client_id, "scope": " ".join(grant.scopes)}
        claims["resource"] = next(iter(grant.resources), None)
        return self._sign("assertion", grant, audience, "oauth-id-jag+jwt", claims, self.settings).value

    def workload_token(self, audience: str) -> str:
        return self._sign(
            "assertion", Grant(None, [], []), audience, "JWT", {"sub": _WORKLOAD}, self.settings
        ).value

    def _sign(
        self, kind: Kind, grant: Grant, audience: str, typ: str, claims: Json, timed_by: Issuer | None
    ) -> Credential:
        from joserfc import jwt

        now = int(time.time())
        life = _LONGEST_LIFE if timed_by is None or timed_by.expires_in is None else timed_by.expires_in
        usual = {"iss": self.identifier, "aud": audience, "iat": now, "exp": now + life}
        claims = (
            usual | {"jti": secrets.token_hex(12)} | {name: value for name, value in claims.items() if value}
        )
        value = jwt.encode({"alg": ALGORITHM, "typ": typ, "kid": self._key.kid}, claims, self._key)
        signed = self.ledger.issue(kind, grant, timed_by.token_life if timed_by else None, value)
        signed.audience = audience
        self._log.note(
            "oauth", step="signed", audience=audience, **{"id_token" if kind == "id" else kind: value}
        )
        return signed
