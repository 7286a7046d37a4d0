"""Faults of discovery and registration. Those of the later steps are in `oauth_flow`."""

import asyncio
import base64
from urllib.parse import urlencode

from reference.auth.discovery import Discovery, split
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.oauth import OAuth
from reference.auth.registration import Registration
from reference.defects import defect
from reference.errors import AuthError
from reference.process import Process
from reference.redirects import Redirects, origin


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


# Whole logins


@defect("hangs-after-login", proves=["oauth/logs-in"], on=OAuth)
class HangsAfterLogin:
    async def log_in(self, authority, scopes):
        await super().log_in(authority, scopes)
        async with self.lock:
            pass


@defect("resource-must-be-the-origin", proves=["oauth/logs-in-under-a-path"], on=Discovery)
class ResourceMustBeTheOrigin:
    def check_resource(self, resource):
        if split(resource) != (split(self.url)[0], ""):
            raise AuthError(f"the resource {resource} is not the origin")


@defect("logs-in-only-at-connect", proves=["oauth/logs-in-at-the-first-call"], on=OAuth)
class LogsInOnlyAtConnect:
    def may_log_in(self, response, tried):
        return b"tools/call" not in response.request.content and super().may_log_in(response, tried)


@defect("token-type-case-matters", proves=["oauth/takes-any-legal-token-answer"], on=TokenEndpoint)
class TokenTypeCaseMatters:
    def tokens_of(self, body):
        if body["token_type"] != "Bearer":
            raise AuthError(f"unknown token type {body['token_type']}")
        return super().tokens_of(body)


@defect("second-question-mark", proves=["oauth/keeps-the-query-of-the-login-page"], on=Login)
class SecondQuestionMark:
    def url(self, scopes):
        return f"{self.authority.metadata['authorization_endpoint']}?{urlencode(self.query(scopes))}"


@defect(
    "default-endpoints-under-the-path", proves=["oauth/falls-back-to-the-default-endpoints"], on=Discovery
)
class DefaultEndpointsUnderThePath:
    def default_metadata(self, base):
        return super().default_metadata(self.url)


@defect("machine-sends-no-secret", proves=["oauth/logs-in-with-client-credentials"], on=TokenEndpoint)
class MachineSendsNoSecret:
    def authentication(self):
        return {}, {}


@defect(
    "retries-a-failed-login",
    proves=["oauth/denied-login-is-an-error", "oauth/survives-a-refused-registration"],
    on=OAuth,
)
class RetriesAFailedLogin:
    async def log_in(self, authority, scopes):
        while True:
            try:
                return await super().log_in(authority, scopes)
            except AuthError:
                continue


@defect("login-error-is-lost", proves=["oauth/survives-html-from-*"], on=OAuth)
class LoginErrorIsLost:
    async def recover(self, response, tried):
        try:
            return await super().recover(response, tried)
        except AuthError:
            await asyncio.Event().wait()


@defect("login-error-is-lost", on=Discovery)
class NeedsEveryDocument:
    async def first(self, urls):
        if found := await super().first(urls):
            return found
        raise AuthError("the metadata is not JSON")


@defect("no-retry-limit", proves=["oauth/gives-up-on-*", "oauth/limits-step-ups"], on=OAuth)
class NoRetryLimit:
    def is_curable(self, response, challenge):
        return True

    async def recover(self, response, tried):
        return await super().recover(response, [])


@defect(
    "login-follows-any-redirect",
    proves=[
        "oauth/*-stay*-at-*-origin",
        "oauth/token-does-not-follow-a-redirect",
        "oauth/redirects-of-*",
    ],
    policies={"oauth-redirects": "same-origin"},
    on=Redirects,
)
class FollowsAnyRedirect:
    def allows_target(self, source, target):
        return True


@defect("stdio-key-is-withheld", proves=["oauth/stdio-server-gets-no-login"], on=Process)
class StdioKeyIsWithheld:
    def environment(self):
        return {name: value for name, value in super().environment().items() if "KEY" not in name}


# Discovery


@defect("challenge-is-ignored", proves=["oauth/follows-the-challenge"], on=Discovery)
class ChallengeIsIgnored:
    def resource_metadata_urls(self, challenge):
        return super().resource_metadata_urls({})


@defect(
    "challenge-must-begin-with-bearer",
    proves=["oauth/parses-a-challenge-after-*", "oauth/*-with-odd-parameters"],
    on=OAuth,
)
class ChallengeMustBeginWithBearer:
    def parse_challenge(self, response):
        usual = response.headers.get("www-authenticate", "").startswith("Bearer ")
        return super().parse_challenge(response) if usual else {}


@defect("root-metadata-only", proves=["oauth/finds-resource-metadata-at-*"], on=Discovery)
class RootMetadataOnly:
    def resource_metadata_urls(self, challenge):
        return super().resource_metadata_urls(challenge)[-1:]


@defect(
    "openid-first",
    proves=["oauth/finds-issuer-metadata-openid", "oauth/finds-issuer-metadata-tenant-*"],
    on=Discovery,
)
class OpenidFirst:
    def issuer_metadata_urls(self, issuer):
        return super().issuer_metadata_urls(issuer)[::-1]


@defect("issuer-path-is-dropped", proves=["oauth/finds-issuer-metadata-tenant"], on=Discovery)
class IssuerPathIsDropped:
    def issuer_metadata_urls(self, issuer):
        return super().issuer_metadata_urls(split(issuer)[0])


@defect("any-issuer", proves=["oauth/refuses-metadata-of-another-issuer"], on=Discovery)
class AnyIssuer:
    def check_issuer(self, issuer, metadata):
        pass


@defect("any-resource", proves=["oauth/refuses-metadata-of-another-origin"], on=Discovery)
class AnyResource:
    def check_resource(self, resource):
        pass


@defect("any-resource-of-the-origin", proves=["oauth/refuses-metadata-of-another-p*"], on=Discovery)
class AnyResourceOfTheOrigin:
    def check_resource(self, resource):
        if origin(resource) != origin(self.url):
            super().check_resource(resource)


# Registration


@defect(
    "given-client-id-is-ignored",
    proves=["oauth/uses-a-given-client-id", "oauth/given-client-id"],
    policies={"given-client-id": "used"},
    on=Registration,
)
class GivenClientIdIsIgnored:
    def preregistered(self, authority):
        return None


@defect("needs-a-registration-endpoint", proves=["oauth/logs-in-without-registration"], on=Registration)
class NeedsARegistrationEndpoint:
    def fixed(self, authority):
        return "registration_endpoint" in authority.metadata and super().fixed(authority)


@defect("document-is-ignored", proves=["oauth/prefers-its-metadata-document"], on=Registration)
class DocumentIsIgnored:
    def by_document(self, authority):
        return None


@defect("document-without-support", proves=["oauth/document-needs-the-servers-support"], on=Registration)
class DocumentWithoutSupport:
    def by_document(self, authority):
        url = self.settings.get("client_metadata_url")
        return url and {"client_id": url}


@defect("document-url-loses-its-path", proves=["oauth/document-url-is-https-with-a-path"], on=Registration)
class DocumentUrlLosesItsPath:
    def by_document(self, authority):
        client = super().by_document(authority)
        return client and {**client, "client_id": split(client["client_id"])[0]}


@defect(
    "always-basic", proves=["oauth/authenticates-by-none", "oauth/authenticates-by-post"], on=TokenEndpoint
)
class AlwaysBasic:
    def authentication(self):
        pair = f"{self.client['client_id']}:{self.client.get('client_secret', '')}"
        return {}, {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


defect("basic-is-not-encoded", proves=["oauth/encodes-its-secret"], on=TokenEndpoint)(AlwaysBasic)


@defect("authenticates-in-both-ways", proves=["oauth/authenticates-by-basic"], on=TokenEndpoint)
class AuthenticatesInBothWays:
    def authentication(self):
        form, headers = super().authentication()
        return {**form, **{key: self.client[key] for key in self.client.keys() & {"client_secret"}}}, headers


@defect("secret-always-in-the-body", proves=["oauth/authenticates-by-basic"], on=TokenEndpoint)
class SecretAlwaysInTheBody:
    def auth_method(self):
        return super().auth_method().replace("basic", "post")


@defect(
    "bare-registration",
    proves=[
        "oauth/registration-has-an-application-type",
        "oauth/registers-the-refresh-grant",
        "oauth/registration-names-the-client",
    ],
    policies={"registration": "name-and-uri"},
    on=Registration,
)
class BareRegistration:
    def request_body(self, authority):
        return without(super().request_body(authority), "application_type", "grant_types", "client_uri")


@defect("registers-as-web", proves=["oauth/local-client-is-native"], on=Registration)
class RegistersAsWeb:
    def request_body(self, authority):
        return {**super().request_body(authority), "application_type": "web"}


@defect("given-id-at-any-issuer", proves=["oauth/given-client-id-stays-with-its-issuer"], on=Registration)
class GivenIdAtAnyIssuer:
    def check_issuer(self, authority):
        pass


@defect("registers-another-redirect", proves=["oauth/redirect-uri-is-registered"], on=Login)
class RegistersAnotherRedirect:
    def redirect_uri(self):
        return super().redirect_uri() + "/"


@defect("private-scheme-redirect", proves=["oauth/redirect-uri-is-safe"], on=Registration)
class PrivateSchemeRedirect:
    def request_body(self, authority):
        body = super().request_body(authority)
        return {**body, "redirect_uris": [*body["redirect_uris"], "reference://oauth/callback"]}


@defect(
    "grant-is-ignored",
    proves=["oauth/client-credentials"],
    policies={"client-credentials": "headless"},
    on=OAuth,
)
class GrantIsIgnored:
    async def by_client_credentials(self, authority, scopes):
        return await self.by_code(authority, scopes)
