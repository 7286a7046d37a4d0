"""A program that logs in with a JWT and no browser: its own, its enterprise's, or its workload's."""

import base64
import contextlib
import json
import re
from functools import cache
from typing import Any, Literal

from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.leaks import text_of
from mcp_sparring.bench.logins import User, handed_out, steps, token_requests
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import Exchange, Journal, MockServer, load_script

Kind = Literal["jwt", "enterprise", "workload"]
CLIENT_ID, SECRET, SIGN_ON_SECRET = "app", "app-secret", "sign-on-secret"
#: The one algorithm that RFC 7523 makes every party have.
_ALGORITHM = "RS256"
_JWT = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]+")


@cache
def _key() -> tuple[str, Json]:
    """The private key in PEM, and the public one as a key set."""
    from joserfc.jwk import RSAKey

    key = RSAKey.generate_key(2048)
    return key.as_pem(private=True).decode(), {"keys": [key.as_dict(private=False)]}


def claims_in(text: str) -> list[Json]:
    """Those of each JWT in the text, unverified."""
    found = []
    for payload in _JWT.findall(text):
        with contextlib.suppress(ValueError):
            found.append(json.loads(base64.urlsafe_b64decode(payload + "==")))
    return found


def serve_changed(bench: Bench, fixture: str, oauth: Json | None = None, **issuers: Json) -> MockServer:
    """A fixture with further settings for its MCP endpoint, and for the issuers of those names."""
    script: Any = load_script(fixture).model_dump(exclude_unset=True)
    script["auth"]["oauth"] |= oauth or {}
    for name, settings in issuers.items():
        script["servers"][name]["auth"]["issuer"] |= settings
    return bench.serve(fixture, auth=script["auth"], servers=script["servers"])


def expect_no_breach(journal: Journal, *topics: str) -> None:
    """The authorization server and the MCP endpoint found nothing wrong of these kinds."""
    for breach in journal.events("breach"):
        if breach.detail.get("topic") in topics:
            request = next(x for x in journal.exchanges() if x.index == breach.detail["exchange"])
            expect(
                False,
                f"{breach.detail['problem']}, in {request.verb} {request.path}.",
                expected="a request that the server takes",
                entry=request,
            )


def expect_logged_in(journal: Journal, error: Exception | None) -> None:
    """Where a login has ended in an error, the issuer's last refusal tells more than the client does."""
    for refusal in steps(journal, "refused")[-1:] if error else ():
        message = f"The client's request is refused: {refusal.detail['error_description']}."
        expect(False, message, expected="a request that gets a token", entry=refusal)
    if error:
        raise error


class Machine(User):
    """It serves the fixture of its kind, in which `login` issues the tokens and `signer` vouches for it."""

    def __init__(self, bench: Bench, kind: Kind, **issuers: Json) -> None:
        self.server = serve_changed(bench, f"oauth/{kind}", **issuers)
        self.kind, self.login = kind, self.server.servers["login"]
        super().__init__(bench, issuer=self.server.oauth.issuer, **self._credentials())
        #: What the client has asked its caller for an assertion with.
        self.asked: list[Json] = []
        self.handlers["assertion"] = self._vouch

    @property
    def signer(self) -> MockServer:
        return self.server.servers["signer"]

    def secrets(self) -> list[str]:
        """All that would let another party log in as this one."""
        given = [self.oauth.get("client_secret"), *self.sign_on_secrets()]
        signed = [x.form.get("client_assertion") for x in token_requests(self._bench.journal)]
        signed += handed_out(self._bench.journal, "assertion")
        return [*filter(None, given + signed), *self.key_parts()]

    def sign_on_secrets(self) -> list[str]:
        """What only the identity provider may see."""
        provider = self.oauth.get("identity_provider")
        return [provider["id_token"], provider["client_secret"]] if provider else []

    def key_parts(self) -> list[str]:
        """Pieces of the private key, with no `+`, which a form would spell otherwise."""
        lines = self.oauth.get("private_key", "").splitlines()[8:-2]
        return [part for line in lines for part in line.split("+") if len(part) > 20]

    def could_log_in_with(self, exchange: Exchange) -> bool:
        """Whether whoever gets this request can use it at `login` or `signer`."""
        text, names = text_of(exchange), {self.server.oauth.issuer, self.server.oauth.token_endpoint}
        audiences = [claims.get("aud") for claims in claims_in(text)]
        flat = [
            str(one).rstrip("/") for aud in audiences for one in (aud if isinstance(aud, list) else [aud])
        ]
        fixed = [SECRET, *self.sign_on_secrets(), *self.key_parts()]
        return not names.isdisjoint(flat) or any(secret in text for secret in fixed)

    def needs_own_exchange(self) -> None:
        if self.asked:
            self._bench.skip("The client leaves the exchange at the identity provider to its caller.")

    def _credentials(self) -> Json:
        if self.kind == "workload":
            return {"grant": "workload"}
        if self.kind == "jwt":
            private_key, public_keys = _key()
            self.server.oauth.add_client(CLIENT_ID, jwks=public_keys)
            signing = {"private_key": private_key, "signing_algorithm": _ALGORITHM}
            return {"grant": "client_credentials", "client_id": CLIENT_ID, **signing}
        provider = {
            "issuer": self.signer.oauth.issuer,
            "token_endpoint": self.signer.oauth.token_endpoint,
            "client_id": CLIENT_ID,
            "client_secret": SIGN_ON_SECRET,
            "id_token": self.signer.oauth.id_token(CLIENT_ID),
        }
        own = {"client_id": CLIENT_ID, "client_secret": SECRET}
        return {"grant": "enterprise", **own, "identity_provider": provider}

    def _vouch(self, params: Json) -> Json:
        self.asked.append(params)
        audience = params.get("audience")
        if self.kind == "workload":
            return {
                "assertion": self.signer.oauth.workload_token(audience or self.server.oauth.token_endpoint)
            }
        self._bench.left_to_caller("the exchange at the identity provider")
        audience = audience or self.server.oauth.issuer
        return {"assertion": self.signer.oauth.identity_grant(CLIENT_ID, audience, params.get("resource"))}
