"""The JWTs that a client logs in with where nobody uses a browser."""

import functools
import secrets
import time

import httpx
from joserfc import jwk, jwt

from reference.auth.discovery import fetch_json
from reference.errors import AuthError
from reference.parts import Part

URN = "urn:ietf:params:oauth:"
ID_JAG = URN + "token-type:id-jag"


@functools.cache
def _key(pem):
    return jwk.RSAKey.import_key(pem)


class Assertions(Part):
    def __init__(self, settings, web):
        self.settings, self.web = settings, web

    def claims(self, authority):
        now, name = int(time.time()), self.settings["client_id"]
        return {
            "iss": name,
            "sub": name,
            "aud": authority.issuer,
            "exp": now + 60,
            "jti": secrets.token_hex(12),
        }

    def authentication(self, authority):
        """The form fields of a client that has a key."""
        header, key = {"alg": self.settings["signing_algorithm"]}, _key(self.settings["private_key"])
        return {
            "client_assertion_type": URN + "client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode(header, self.claims(authority), key),
        }

    async def form(self, authority):
        return {"grant_type": URN + "grant-type:jwt-bearer", "assertion": await self.obtain(authority)}

    async def obtain(self, authority):
        if self.settings["grant"] == "enterprise":
            return await self.exchange(authority)
        return (await self.caller.ask("assertion", {"audience": authority.metadata["token_endpoint"]}))[
            "assertion"
        ]

    def audience(self, authority):
        return authority.issuer

    async def exchange(self, authority):
        provider = self.settings["identity_provider"]
        form = {
            "grant_type": URN + "grant-type:token-exchange",
            "requested_token_type": ID_JAG,
            "subject_token_type": URN + "token-type:id_token",
            "subject_token": provider["id_token"],
            "audience": self.audience(authority),
            "resource": authority.resource,
            "client_id": provider["client_id"],
            "client_secret": provider["client_secret"],
        }
        _, body = await fetch_json(self.web, httpx.Request("POST", provider["token_endpoint"], data=form))
        return self.grant_in(body)

    def grant_in(self, body):
        if body.get("issued_token_type") != ID_JAG:
            raise AuthError(f"the identity provider gave no grant: {body.get('error')}")
        return body["access_token"]
