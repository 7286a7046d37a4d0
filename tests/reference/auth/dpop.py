"""Proves with each request that the client holds the key that its tokens are bound to."""

import base64
import hashlib
import secrets
import time

from joserfc import jwk, jwt

from reference.parts import Part
from reference.redirects import origin


class Proofs(Part):
    def __init__(self):
        self.key = jwk.ECKey.generate_key("P-256")
        self.nonces = {}

    def token_in(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return token if scheme == "DPoP" else None

    def is_due(self, request):
        return bool(self.token_in(request)) or request.content.startswith(b"grant_type=")

    def claims(self, request):
        claims = {
            "jti": secrets.token_urlsafe(16),
            "htm": request.method,
            "htu": str(request.url.copy_with(query=None)),
            "iat": int(time.time()),
        }
        if token := self.token_in(request):
            claims["ath"] = (
                base64.urlsafe_b64encode(hashlib.sha256(token.encode()).digest()).decode().rstrip("=")
            )
        nonce = self.nonces.get(origin(request.url))
        return {**claims, "nonce": nonce} if nonce else claims

    def sign(self, request):
        header = {"typ": "dpop+jwt", "alg": "ES256", "jwk": self.key.as_dict(private=False)}
        request.headers["DPoP"] = jwt.encode(header, self.claims(request), self.key)

    def note_nonce(self, response):
        if "dpop-nonce" in response.headers:
            self.nonces[origin(response.request.url)] = response.headers["dpop-nonce"]

    def tries_again(self, response, tries):
        return response.status_code in (400, 401) and "dpop-nonce" in response.headers and tries < 2

    async def send(self, request, transmit, tries=0):
        if not self.is_due(request):
            return await transmit(request)
        self.sign(request)
        response = await transmit(request)
        self.note_nonce(response)
        if not self.tries_again(response, tries):
            return response
        await response.aclose()
        return await self.send(request, transmit, tries + 1)
