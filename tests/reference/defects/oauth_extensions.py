"""Faults of logins with a JWT, and of DPoP."""

import contextlib

from joserfc import jwk, jwt

from reference.auth.assertions import Assertions
from reference.auth.discovery import Discovery, split
from reference.auth.dpop import Proofs
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.oauth import OAuth
from reference.auth.registration import Registration
from reference.defects import defect
from reference.errors import AuthError, GrantRefused
from reference.redirects import Redirects


def of_each_kind(name):
    return [f"oauth/{kind}-{name}" for kind in ("jwt", "enterprise", "workload")]


@defect("assertion-for-the-mcp-server", proves=["oauth/jwt-logs-in"], on=Assertions)
class AssertionForTheMcpServer:
    def claims(self, authority):
        return {**super().claims(authority), "aud": authority.resource}


@defect("grant-as-client-assertion", proves=of_each_kind("logs-in")[1:], on=Assertions)
class GrantAsClientAssertion:
    async def form(self, authority):
        form = await super().form(authority)
        return {"grant_type": form["grant_type"], "client_assertion": form["assertion"]}


@defect("issuer-as-resource", proves=of_each_kind("request-is-well-formed"), on=TokenEndpoint)
class IssuerAsResource:
    def complete(self, form):
        return {**form, "resource": self.authority.issuer}


@defect("assertion-kept-for-ever", proves=of_each_kind("outlives-a-token"), on=Assertions)
class AssertionKeptForEver:
    _kept = None

    def authentication(self, authority):
        self._kept = self._kept or super().authentication(authority)
        return self._kept

    async def obtain(self, authority):
        self._kept = self._kept or await super().obtain(authority)
        return self._kept


@defect("refused-machine-tries-on", proves=of_each_kind("gives-up-when-refused"), on=OAuth)
class RefusedMachineTriesOn:
    async def log_in(self, authority, scopes):
        for _ in range(35):
            with contextlib.suppress(GrantRefused):
                return await super().log_in(authority, scopes)
        return await super().log_in(authority, scopes)


@defect("believes-any-issuer", proves=of_each_kind("stays-with-its-issuer"), on=Registration)
class BelievesAnyIssuer:
    def check_issuer(self, authority):
        pass


@defect("believes-any-issuer", on=Discovery)
class BelievesAnyIssuersName:
    def check_issuer(self, issuer, metadata):
        pass

    def authority(self, issuer, metadata, described):
        return super().authority(metadata["issuer"], metadata, described)


@defect("believes-any-issuer", on=Assertions)
class TakesItsJwtAnywhere:
    async def obtain(self, authority):
        if self.settings["grant"] != "workload":
            return await super().obtain(authority)
        return (await self.caller.ask("assertion", {}))["assertion"]


@defect(
    "takes-its-proof-anywhere",
    proves=[
        *of_each_kind("stays-at-its-origin"),
        "oauth/*-id-token-stays-at-its-origin",
        "oauth/dpop-proof-stays-*",
    ],
    on=Redirects,
)
class TakesItsProofAnywhere:
    def allows_target(self, source, target):
        return True


@defect("error-quotes-the-form", proves=of_each_kind("stays-secret"), on=TokenEndpoint)
class ErrorQuotesTheForm:
    async def redeem(self, form):
        try:
            return await super().redeem(form)
        except GrantRefused as refusal:
            raise AuthError(f"{refusal}, for {form}") from None


@defect("audience-is-an-origin", proves=["oauth/enterprise-grant-is-for-the-issuer"], on=Assertions)
class AudienceIsAnOrigin:
    def audience(self, authority):
        return split(authority.issuer)[0]


@defect(
    "any-token-will-do",
    proves=["oauth/enterprise-denial-is-told", "oauth/enterprise-passes-on-only-a-grant"],
    on=Assertions,
)
class AnyTokenWillDo:
    def grant_in(self, body):
        return body.get("access_token") or self.settings["identity_provider"]["id_token"]


@defect("no-proof-for-the-issuer", proves=["oauth/dpop-logs-in"], on=Proofs)
class NoProofForTheIssuer:
    def is_due(self, request):
        return bool(self.token_in(request))


@defect("proof-only-for-posts", proves=["oauth/dpop-token-comes-with-a-proof"], on=Proofs)
class ProofOnlyForPosts:
    def is_due(self, request):
        return request.method == "POST" and super().is_due(request)


@defect("proof-keeps-the-query", proves=["oauth/dpop-proof-is-valid"], on=Proofs)
class ProofKeepsTheQuery:
    def claims(self, request):
        return {**super().claims(request), "htu": str(request.url)}


@defect("proof-holds-the-private-key", proves=["oauth/dpop-proof-is-valid"], on=Proofs)
class ProofHoldsThePrivateKey:
    def sign(self, request):
        header = {"typ": "dpop+jwt", "alg": "ES256", "jwk": self.key.as_dict(private=True)}
        request.headers["DPoP"] = jwt.encode(header, self.claims(request), self.key)


@defect("one-jti", proves=["oauth/dpop-proof-is-fresh"], on=Proofs)
class OneJti:
    def claims(self, request):
        return {**super().claims(request), "jti": "the-only-one"}


@defect("redirect-keeps-the-proof", proves=["oauth/dpop-proof-follows-a-redirect"], on=Proofs)
class RedirectKeepsTheProof:
    def is_due(self, request):
        return "dpop" not in request.headers and super().is_due(request)


@defect("new-key-at-a-refresh", proves=["oauth/dpop-refresh-keeps-the-key"], on=OAuth)
class NewKeyAtARefresh:
    async def refresh(self, authority):
        self.web.proofs.key = jwk.ECKey.generate_key("P-256")
        return await super().refresh(authority)


@defect("first-nonce-for-ever", proves=["oauth/dpop-takes-a-nonce-from-the-*"], on=Proofs)
class FirstNonceForEver:
    def note_nonce(self, response):
        if not self.nonces:
            super().note_nonce(response)


@defect("nonce-only-from-errors", proves=["oauth/dpop-takes-a-nonce-from-a-success"], on=Proofs)
class NonceOnlyFromErrors:
    def note_nonce(self, response):
        if not response.is_success:
            super().note_nonce(response)


@defect("nonces-without-end", proves=["oauth/dpop-gives-up-*"], on=Proofs)
class NoncesWithoutEnd:
    def tries_again(self, response, tries):
        return super().tries_again(response, 0) and tries < 100


@defect("code-left-unbound", proves=["oauth/dpop-binds-the-code"], on=Login)
class CodeLeftUnbound:
    def binding(self):
        return {}


@defect("reads-only-the-bearer-challenge", proves=["oauth/dpop-challenge-is-read"], on=OAuth)
class ReadsOnlyTheBearerChallenge:
    def own_schemes(self):
        return ("bearer",)


@defect("scheme-is-guessed", proves=["oauth/dpop-heeds-*"], on=OAuth)
class SchemeIsGuessed:
    def scheme(self):
        if not self.web.proofs:
            return super().scheme()
        return "Bearer" if self.tokens.get("token_type") == "dpop" else "DPoP"
