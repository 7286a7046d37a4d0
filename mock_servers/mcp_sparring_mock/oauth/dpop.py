"""Verifies DPoP proofs (RFC 9449), for a token endpoint and an MCP endpoint alike."""

import base64
import hashlib
import json
import secrets
import time
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.ledger import keep
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.script.auth import Dpop

ALGORITHMS = ["ES256", "ES384", "ES512", "RS256", "PS256", "Ed25519", "EdDSA"]
INVALID, NEEDS_NONCE = "invalid_dpop_proof", "use_dpop_nonce"
#: How many seconds `iat` may be off, by the profile for MCP.
_WINDOW = 300


def digest(text: str) -> str:
    """SHA-256 in base64url, as PKCE and DPoP write it."""
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def read_proof(proof: str) -> tuple[Json, Json, str]:
    """Its header, its claims, and the thumbprint of the key that signed it."""
    from joserfc import jwk, jws
    from joserfc.errors import JoseError

    try:
        header: Any = jws.extract_compact(proof.encode()).headers()
        key = jwk.import_key(header["jwk"])
        registry = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
        # An RSA key alone is longer than the library expects a header to be.
        registry.max_header_length = 8192
        claims = json.loads(jws.deserialize_compact(proof, key, registry=registry).payload)
        return header, {**claims}, key.thumbprint()
    except (JoseError, LookupError, ValueError, TypeError, RecursionError) as error:
        raise OAuthError(INVALID, f"The DPoP proof is no JWT signed with its own jwk: {error!r}") from None


class Proofs:
    """Those that one endpoint gets."""

    def __init__(self, settings: Dpop, origin: str) -> None:
        self.settings, self._origin = settings, origin
        self._seen: dict[str, None] = {}
        self.renew_nonce()

    def renew_nonce(self) -> None:
        self.nonce = f"nonce-{secrets.token_hex(8)}"

    def key_of(self, request: OAuthRequest, token: str | None = None) -> str | None:
        """The thumbprint of the key that the request proves. None if it has no proof."""
        proofs = request.exchange.headers.getlist("dpop")
        if not proofs:
            return None
        header, claims, key = read_proof(proofs[0])
        if problem := self._problem(request, header, claims, token):
            request.breach("dpop-proof", INVALID, f"The DPoP proof {problem}")
        if "d" in header["jwk"]:
            request.breach("dpop-key", INVALID, "The DPoP proof holds the private key")
        if (number := f"{key} {claims.get('jti')}") in self._seen and "jti" in claims:
            request.breach("dpop-replay", INVALID, "The DPoP proof has the jti of an earlier one")
        keep(self._seen, number, None)
        if self.settings.nonce == "endless":
            self.renew_nonce()
        if self.settings.nonce != "none" and claims.get("nonce") != self.nonce:
            raise OAuthError(NEEDS_NONCE, "The DPoP proof needs the nonce of this response")
        return key

    def _problem(self, request: OAuthRequest, header: Json, claims: Json, token: str | None) -> str | None:
        exchange, issued = request.exchange, claims.get("iat")
        url = self._origin + exchange.path
        if len(exchange.headers.getlist("dpop")) > 1:
            return "comes more than once"
        if header.get("typ") != "dpop+jwt":
            return f"has the typ {header.get('typ')}, not dpop+jwt"
        if not (isinstance(claims.get("jti"), str) and claims["jti"]):
            return "has no jti"
        if claims.get("htm") != exchange.verb:
            return f"has the htm {claims.get('htm')}, not {exchange.verb}"
        if not _is_same_url(claims.get("htu"), url):
            return f"has the htu {claims.get('htu')}, not {url}"
        if not (isinstance(issued, int | float) and time.time() - _WINDOW <= issued <= time.time() + _WINDOW):
            return f"has the iat {issued}, which is not within {_WINDOW} s of now"
        if token is not None and claims.get("ath") != digest(token):
            return "lacks the hash of the access token as its ath"
        return None


def _is_same_url(claimed: Any, url: str) -> bool:
    def normal(text: str) -> tuple[str, ...]:
        parts = urlsplit(text)
        return parts.scheme, parts.netloc.lower(), unquote(parts.path) or "/", parts.query, parts.fragment

    try:
        return isinstance(claimed, str) and normal(claimed) == normal(url)
    except ValueError:
        return False
