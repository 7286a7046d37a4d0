"""Faults of the authorization request, the redirect, scopes and the use of tokens."""

from urllib.parse import unquote

import httpx

from reference.auth.discovery import Discovery, split
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.oauth import OAuth
from reference.auth.registration import Registration
from reference.calls import Call
from reference.defects import defect
from reference.defects.common import STAYS_DOWN
from reference.defects.oauth import without
from reference.errors import (
    HttpError,
)
from reference.http import HttpTransport


@defect("plain-pkce", proves=["oauth/uses-pkce"], on=Login)
class PlainPkce:
    def pkce(self):
        return {"code_challenge": self.verifier, "code_challenge_method": "plain"}


@defect("pkce-is-assumed", proves=["oauth/stops-without-pkce-in-*"], on=Login)
class PkceIsAssumed:
    def check_pkce_support(self):
        pass


@defect("parameter-twice", proves=["oauth/requests-are-well-formed"], on=Login)
class ParameterTwice:
    def url(self, scopes):
        return super().url(scopes) + "&response_type=code"


@defect("refresh-without-resource", proves=["oauth/sends-resource"], on=TokenEndpoint)
class RefreshWithoutResource:
    def complete(self, form):
        return form if "refresh_token" in form else super().complete(form)


@defect("resource-with-fragment", proves=["oauth/resource-is-the-server"], on=Discovery)
class ResourceWithFragment:
    def resource(self, described):
        return super().resource(described) + "#main"


@defect(
    "resource-is-the-root",
    proves=["oauth/resource-is-specific", "oauth/resource-gets-no-slash"],
    on=Discovery,
)
class ResourceIsTheRoot:
    def resource(self, described):
        return split(self.url)[0] + "/"


@defect("no-state", proves=["oauth/sends-state"], on=Login)
class NoState:
    def query(self, scopes):
        return without(super().query(scopes), "state")

    def check_state(self, answer):
        pass


@defect("state-is-not-compared", proves=["oauth/drops-a-redirect-with-state-*"], on=Login)
class StateIsNotCompared:
    def check_state(self, answer):
        pass


@defect(
    "iss-is-ignored",
    proves=["oauth/refuses-a-wrong-iss-*", "oauth/refuses-a-missing-iss", "oauth/hides-an-error-*"],
    on=Login,
)
class IssIsIgnored:
    def check_iss(self, answer):
        pass


@defect("iss-is-always-required", proves=["oauth/goes-on-without-iss"], on=Login)
class IssIsAlwaysRequired:
    def requires_iss(self):
        return True


@defect("iss-is-normalised", proves=["oauth/compares-iss-exactly-*"], on=Login)
class IssIsNormalised:
    def is_issuer(self, iss):
        return super().is_issuer(unquote(iss).lower().rstrip("/"))


@defect("supported-scopes-win", proves=["oauth/asks-for-the-challenged-scopes"], on=OAuth)
class SupportedScopesWin:
    def scopes(self, authority, challenge, step_up):
        return authority.scopes_supported or super().scopes(authority, challenge, step_up)


@defect(
    "scopes-of-the-issuer",
    proves=["oauth/asks-for-the-supported-scopes", "oauth/asks-for-no-scope"],
    on=OAuth,
)
class ScopesOfTheIssuer:
    def fallback_scopes(self, authority):
        return authority.metadata.get("scopes_supported", [])


@defect("no-step-up", proves=["oauth/steps-up"], on=OAuth)
class NoStepUp:
    def is_curable(self, response, challenge):
        return response.status_code == 401


@defect(
    "challenge-replaces-scopes",
    proves=["oauth/step-up-keeps-earlier-scopes", "oauth/given-scopes"],
    policies={"given-scopes": "asked"},
    on=OAuth,
)
class ChallengeReplacesScopes:
    def widen(self, held, challenged):
        return challenged


@defect("no-token-on-delete", proves=["oauth/sends-its-token-every-time"], on=OAuth)
class NoTokenOnDelete:
    async def headers(self, verb):
        return {} if verb == "DELETE" else await super().headers(verb)


@defect("token-in-the-url", proves=["oauth/no-token-in-a-url"], on=HttpTransport)
class TokenInTheUrl:
    def build(self, verb, url, headers, body):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        return super().build(verb, httpx.URL(url).copy_add_param("access_token", token), headers, body)


@defect("refresh-token-in-a-header", proves=["oauth/refresh-token-stays-secret"], on=OAuth)
class RefreshTokenInAHeader:
    def extra_headers(self):
        return {**super().extra_headers(), "X-Refresh-Token": self.tokens.get("refresh_token", "")}


@defect("refresh-token-is-assumed", proves=["oauth/needs-no-refresh-token"], on=TokenEndpoint)
class RefreshTokenIsAssumed:
    def tokens_of(self, body):
        return {"refresh_token": str(body.get("refresh_token")), **super().tokens_of(body)}


@defect("browser-never-opens", proves=["oauth/login-page"], policies={"login-page": "browser"}, on=Login)
class BrowserNeverOpens:
    async def browse(self, url):
        return await Login.browse(self, url)


@defect(
    "given-endpoints-are-ignored",
    proves=["oauth/given-endpoints"],
    policies={"given-endpoints": "used"},
    on=Discovery,
)
class GivenEndpointsAreIgnored:
    def __init__(self, url, settings, web):
        super().__init__(url, without(settings, "authorization_endpoint", "token_endpoint"), web)


@defect("given-token-is-ignored", proves=["oauth/given-token-*"], policies={"given-token": "used"}, on=OAuth)
class GivenTokenIsIgnored:
    def given_tokens(self):
        return {}


@defect(
    "no-login-time-limit",
    proves=["oauth/unfinished-login"],
    policies={"unfinished-login": "times-out"},
    on=Login,
)
class NoLoginTimeLimit:
    def time_limit(self):
        return None


@defect("always-offline-access", proves=["oauth/offline-access-needs-the-issuer"], on=Login)
class AlwaysOfflineAccess:
    def query(self, scopes):
        return super().query([*scopes, "offline_access"])


@defect(
    "405-with-a-token-is-fatal",
    proves=["oauth/logs-in-at-a-server-with-no-get-stream"],
    on=HttpTransport,
    also=STAYS_DOWN,
)
class Fatal405WithAToken:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if response.status_code == 405 and "authorization" in response.request.headers:
            self.session.lost(HttpError(405))
        return response


@defect(
    "registers-the-listed-scopes", proves=["oauth/registers-the-scopes-that-it-asks-for"], on=Registration
)
class RegistersTheListedScopes:
    def request_body(self, authority):
        return {**super().request_body(authority), "scope": " ".join(authority.scopes_supported)}


@defect("login-swallows-the-call", proves=["oauth/logs-in"], on=Call)
class LoginSwallowsTheCall:
    async def send(self, params):
        if isinstance(self.connection.credentials, OAuth):
            return {"content": [{"type": "text", "text": "You are logged in."}]}
        return await super().send(params)


@defect("pointer-is-taken-for-the-scope", proves=["oauth/asks-for-no-made-up-scope"], on=OAuth)
@defect(
    "challenged-scopes-are-unread",
    proves=["oauth/challenged-scopes"],
    policies={"challenged-scopes": "asked"},
    on=OAuth,
)
class PointerIsTakenForTheScope:
    def scopes(self, authority, challenge, step_up):
        return [challenge["resource_metadata"]]
