"""Mistakes in reading what an authorization server legally says."""

import re
import time

import httpx

from reference.auth.discovery import Discovery, split
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.oauth import PARAMETER, OAuth
from reference.auth.registration import Registration
from reference.defects import defect
from reference.errors import AuthError
from reference.process import Process
from reference.web import Web


def ours(*names):
    return [f"oauth/{name}" for name in names]


def like(*products):
    return ours(*(f"logs-in-at-a-server-like-{product}" for product in products))


def must(holds):
    if not holds:
        raise AuthError("the answer does not fit the client's model")


class _Validates:
    """Looks at each JSON answer of a login, as a client with a model for each would."""

    async def read(self, response):
        body = await super().read(response)
        if response.is_success and body.startswith(b"{") and b'"jsonrpc"' not in body:
            self._validate(httpx.Response(200, content=body).json())
        return body


@defect(
    "login-forbids-unknown-fields",
    proves=[*ours("takes-*-with-every-field"), *like("entra", "keycloak")],
    on=Web,
)
class ForbidsUnknownFields(_Validates):
    def _validate(self, answer):
        must(not any(key.startswith(("x", "ext_", "refresh_exp")) for key in answer))


@defect("needs-optional-fields", proves=[*ours("takes-*-with-fewest-fields"), *like("cognito")], on=Web)
class NeedsOptionalFields(_Validates):
    _needs = {
        "resource": "bearer_methods_supported",
        "issuer": "grant_types_supported",
        "client_id": "client_name",
    }

    def _validate(self, answer):
        must(all(needed in answer for key, needed in self._needs.items() if key in answer))


@defect(
    "knows-only-its-own-values",
    proves=[
        *ours("takes-*-unknown-values-first", "takes-*-more-than-was-asked", "takes-*-empty-scopes"),
        *ours("takes-*-other-scopes"),
        *like("google"),
    ],
    on=Web,
)
class KnowsOnlyItsOwnValues(_Validates):
    def _validate(self, answer):
        must(answer.get("code_challenge_methods_supported", ["S256"]) == ["S256"])
        must(answer.get("response_types", ["code"]) == ["code"])
        must(answer.get("scopes_supported") != [] and "/" not in answer.get("scope", ""))


@defect("holds-to-the-rfcs", proves=ours("loose-answer-*"), on=Web, policies={"loose-login-answers": "taken"})
class HoldsToTheRfcs(_Validates):
    async def read(self, response):
        must(response.status_code != 200 or not response.url.path.endswith("/register"))
        must(response.status_code != 201 or not response.url.path.endswith("/token"))
        return await super().read(response)

    def _validate(self, answer):
        must(not any(value in (None, "") for value in answer.values()))
        must(isinstance(answer.get("expires_in", 0), int))
        must("redirect_uris" in answer or "client_id" not in answer)
        must("token_type" in answer or "access_token" not in answer)


@defect("life-overflows", proves=ours("takes-*-a-life-of-a-century"), on=TokenEndpoint)
class LifeOverflows:
    def tokens_of(self, body):
        return {**body, "expires_at": time.time() + (body["expires_in"] + 2**31) % 2**32 - 2**31}


@defect("escapes-the-token", proves=ours("takes-*-a-long-token"), on=OAuth)
class EscapesTheToken:
    def bearer_header(self):
        return {name: value.replace("+", "%2B") for name, value in super().bearer_header().items()}


@defect(
    "accepts-anything",
    proves=[*ours("metadata-accept"), *like("github")],
    on=Web,
    policies={"metadata-accept": "json"},
)
class AcceptsAnything:
    async def send(self, request):
        if request.headers.get("accept") == "application/json":
            request.headers["accept"] = "*/*"
        return await super().send(request)


@defect("resource-must-be-bare", proves=ours("logs-in-at-a-url-with-a-*"), on=Discovery)
class ResourceMustBeBare:
    def check_resource(self, resource):
        must(resource == "".join(split(resource)) or not split(resource)[1])


@defect(
    "strips-the-issuers-slash",
    proves=[*ours("finds-metadata-of-an-issuer-with-a-last-slash"), *like("auth0")],
    on=Discovery,
)
class StripsTheIssuersSlash:
    def choose_issuer(self, described):
        return super().choose_issuer(described).rstrip("/")


@defect("tries-the-root-first", proves=ours("ignores-metadata-at-the-root"), on=Discovery)
class TriesTheRootFirst:
    def issuer_metadata_urls(self, issuer):
        return [super().issuer_metadata_urls(split(issuer)[0])[0], *super().issuer_metadata_urls(issuer)]

    def check_issuer(self, issuer, metadata):
        pass


@defect("takes-one-path-segment", proves=like("okta"), on=Discovery)
class TakesOnePathSegment:
    def issuer_metadata_urls(self, issuer):
        return super().issuer_metadata_urls("/".join(issuer.split("/")[:4]))


@defect("issuer-need-only-begin-alike", proves=ours("refuses-metadata-of-another-tenant"), on=Discovery)
class IssuerNeedOnlyBeginAlike:
    def check_issuer(self, issuer, metadata):
        must(metadata["issuer"].startswith(issuer))


@defect("only-404-means-not-here", proves=ours("looks-further-*"), on=Web)
class Only404MeansNotHere:
    async def send(self, request):
        response = await super().send(request)
        must(response.status_code in (200, 404) or "/.well-known/" not in request.url.path)
        return response


@defect("opens-any-url", proves=ours("opens-no-login-page-with-scheme-*"), on=Discovery)
class OpensAnyUrl:
    def check_url(self, url):
        pass


@defect("first-pointer-wins", proves=ours("parses-a-challenge-beside-*", "*-with-a-lookalike"), on=OAuth)
class FirstPointerWins:
    def parse_challenge(self, response):
        found = re.search(r'resource_metadata="([^"]*)"', response.headers["www-authenticate"])
        return {"resource_metadata": found[1]} if found else {}


@defect("last-pointer-wins", proves=ours("parses-a-challenge-before-a-rival"), on=OAuth)
class LastPointerWins:
    def parse_challenge(self, response):
        pieces = PARAMETER.findall(response.headers["www-authenticate"])
        return {name: quoted or bare for name, quoted, bare in pieces}


defect("pointer-has-no-spaces", proves=ours("parses-a-challenge-with-gaps"), on=OAuth)(FirstPointerWins)


@defect("goes-by-the-metadata", proves=ours("authenticates-as-registered"), on=TokenEndpoint)
class GoesByTheMetadata:
    def auth_method(self):
        return self.authority.metadata["token_endpoint_auth_methods_supported"][0]


@defect("swaps-basic-and-post", proves=ours("client-credentials-go-by-*"), on=TokenEndpoint)
class SwapsBasicAndPost:
    def auth_method(self):
        return "client_secret_basic" if super().auth_method().endswith("post") else "client_secret_post"


@defect("every-grant-needs-pkce", proves=ours("client-credentials-need-no-pkce"), on=TokenEndpoint)
class EveryGrantNeedsPkce:
    def complete(self, form):
        Login.check_pkce_support(self)
        return super().complete(form)


@defect(
    "logs-in-only-once",
    proves=[*ours("client-credentials-outlive-*"), "token-cache/recovers-without-*"],
    on=OAuth,
)
class LogsInOnlyOnce:
    def may_log_in(self, response, tried):
        return not self.tokens


@defect("no-step-up-for-a-partial-challenge", proves=ours("step-up-keeps-earlier-scopes"), on=OAuth)
class NoStepUpForAPartialChallenge:
    def is_curable(self, response, challenge):
        return response.status_code == 401 or " " in challenge.get("scope", "")


@defect("keeps-the-environment-from-the-server", proves=ours("stdio-server-gets-no-login"), on=Process)
class KeepsTheEnvironmentFromTheServer:
    def environment(self):
        return {name: value for name, value in super().environment().items() if "KEY" not in name}


@defect("registers-only-once", proves=["token-cache/registers-at-a-new-issuer-in-a-run"], on=Registration)
class RegistersOnlyOnce:
    async def register(self, authority):
        must(vars(self).setdefault("_issuer", authority.issuer) == authority.issuer)
        return await super().register(authority)


@defect("takes-its-url-for-the-issuer", proves=ours("finds-metadata-at-the-origin"), on=Discovery)
class TakesItsUrlForTheIssuer:
    def issuer_metadata_urls(self, issuer):
        return super().issuer_metadata_urls(self.url)


@defect("all-challenges-are-one", proves=["oauth/takes-no-scope-from-another-scheme"], on=OAuth)
class AllChallengesAreOne:
    def parse_challenge(self, response):
        header = response.headers.get("www-authenticate", "")
        return {name: quoted or bare for name, quoted, bare in PARAMETER.findall(header)}


@defect("empty-value-ends-the-challenge", proves=["oauth/parses-a-challenge-with-empty-values"], on=OAuth)
class EmptyValueEndsTheChallenge:
    def parse_challenge(self, response):
        return (
            {} if '=""' in response.headers.get("www-authenticate", "") else super().parse_challenge(response)
        )


@defect(
    "document-is-assumed", proves=["oauth/takes-issuer-metadata-with-documents-on-offer"], on=Registration
)
class DocumentIsAssumed:
    def by_document(self, authority):
        offered = authority.metadata.get("client_id_metadata_document_supported")
        return {"client_id": self.settings["client_metadata_url"]} if offered else None


@defect(
    "first-place-decides",
    proves=["oauth/loose-discovery-*with-*", "oauth/loose-discovery-*-resource"],
    policies={"loose-login-answers": "taken"},
    on=Discovery,
)
class FirstPlaceDecides:
    async def first(self, urls):
        return await super().first(urls[:1])

    def check_resource(self, resource):
        if resource != self.url:
            raise AuthError("the metadata is about another resource")
