"""Faults that a plain login hides: they take a less plain issuer, a refresh, or a second step-up."""

import asyncio
import re
from dataclasses import replace
from urllib.parse import urlsplit

import httpx

from reference.auth.credentials import Credentials
from reference.auth.discovery import Discovery, split
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.oauth import OAuth
from reference.defects import defect
from reference.errors import AuthError, ClientError, GrantRefused, HttpError
from reference.http import HttpTransport
from reference.web import Web

ERRS = {"loose-login-answers": "error"}


@defect(
    "any-http-will-do",
    proves=["oauth/refuses-plain-http-*", "oauth/login-page-with-a-user-name"],
    on=Discovery,
    policies={"user-name-in-a-login-page": "withheld"},
)
class AnyHttpWillDo:
    def check_url(self, url):
        pass


@defect("one-issuer-only", proves=["oauth/logs-in-at-a-server-with-several-issuers"], on=Discovery)
class OneIssuerOnly:
    def choose_issuer(self, described):
        if len(described["authorization_servers"]) > 1:
            raise AuthError("the resource metadata names more than one issuer")
        return super().choose_issuer(described)


@defect("margin-outlasts-the-token", proves=["oauth/*-with-a-short-lived-token"], on=OAuth)
class MarginOutlastsTheToken:
    async def headers(self, verb):
        if self.tokens.get("expires_in", 300) < 300:
            await self.log_in(await self.locate({}), [])
        return await super().headers(verb)


@defect("login-page-must-redirect", proves=["oauth/logs-in-at-a-server-with-a-sign-in-form"], on=OAuth)
class LoginPageMustRedirect:
    async def authorize(self, authority, client, scopes):
        url = self.parts.make(Login, authority, client, self.settings).url(scopes)
        response = await self.web.transmit(httpx.Request("GET", url))
        await response.aclose()
        if response.status_code != 302:
            raise AuthError(f"the login page answers HTTP {response.status_code}")
        return await super().authorize(authority, client, scopes)


@defect("url-in-lower-case", proves=["oauth/logs-in-at-a-url-with-capitals-and-marks"], on=Discovery)
class UrlInLowerCase:
    def check_resource(self, resource):
        super().check_resource(resource.lower())


@defect("registration-must-echo", proves=["oauth/takes-a-registration-with-other-values"], on=OAuth)
class RegistrationMustEcho:
    async def authorize(self, authority, client, scopes):
        if client.get("application_type") != "native":
            raise AuthError("the issuer has registered another kind of client")
        return await super().authorize(authority, client, scopes)


@defect(
    "issuer-need-not-match",
    proves=["oauth/loose-*-slash-after-the-issuer", "oauth/loose-*-slash-that-is-left-out"],
    on=Discovery,
    policies=ERRS,
)
class IssuerNeedNotMatch:
    def check_issuer(self, issuer, metadata):
        pass

    def authority(self, issuer, metadata, described):
        return super().authority(metadata["issuer"], metadata, described)


@defect("well-known-has-no-query", proves=["oauth/finds-resource-metadata-with-a-query"], on=Discovery)
class WellKnownHasNoQuery:
    def resource_metadata_urls(self, challenge):
        return [url.partition("?")[0] for url in super().resource_metadata_urls(challenge)]


@defect("outage-is-absence", proves=["oauth/tells-an-outage-*"], on=Discovery)
class OutageIsAbsence:
    async def first(self, urls):
        try:
            return await super().first(urls)
        except ClientError:
            return None


@defect(
    "reads-the-first-challenge-only",
    proves=["oauth/parses-a-challenge-with-two-headers", "oauth/parses-a-challenge-with-capitals"],
    on=OAuth,
)
class ReadsTheFirstChallengeOnly:
    def parse_challenge(self, response):
        return dict(re.findall(r'(\w+)="([^"]*)"', response.headers.get_list("www-authenticate")[0]))


@defect(
    "only-a-bare-challenge-counts",
    proves=["oauth/parses-a-challenge-with-a-json-rpc-error", "oauth/finds-*-with-no-challenge"],
    on=OAuth,
)
class OnlyABareChallengeCounts:
    def is_curable(self, response, challenge):
        return bool(challenge) and "json" not in response.headers.get("content-type", "")


@defect("challenge-of-a-call-is-not-read", proves=["oauth/follows-the-challenge-of-a-call"], on=OAuth)
class ChallengeOfACallIsNotRead:
    def parse_challenge(self, response):
        return {} if b"tools/call" in response.request.content else super().parse_challenge(response)


@defect("resource-only-from-metadata", proves=["oauth/resource-is-sent-without-metadata"], on=Discovery)
class ResourceOnlyFromMetadata:
    def resource(self, described):
        return described.get("resource", "")


@defect("splits-a-challenge-at-spaces", proves=["oauth/steps-up-when-the-challenge-is-*"], on=OAuth)
class SplitsAChallengeAtSpaces:
    def is_curable(self, response, challenge):
        header = response.headers["www-authenticate"]
        return response.status_code == 401 or header.split()[1].startswith('error="insufficient_scope"')


@defect("steps-up-only-once", proves=["oauth/steps-up-again"], on=OAuth)
class StepsUpOnlyOnce:
    def may_log_in(self, response, tried):
        return len(self.record.get("scopes", [])) < 2


@defect("keeps-only-the-first-scopes", proves=["oauth/step-up-keeps-the-scopes-of-a-step-up"], on=OAuth)
class KeepsOnlyTheFirstScopes:
    def widen(self, held, challenged):
        return super().widen(held[:1], challenged)


@defect("scopes-are-not-stored", proves=["oauth/step-up-keeps-stored-scopes"], on=OAuth)
class ScopesAreNotStored:
    def first_record(self):
        return {**super().first_record(), "scopes": []}


@defect("step-up-clears-the-tokens", proves=["oauth/login-outlives-a-step-up-*"], on=OAuth)
class StepUpClearsTheTokens:
    async def log_in(self, authority, scopes):
        self.keep(tokens=None)
        await super().log_in(authority, scopes)


@defect("given-scopes-are-overwritten", proves=["oauth/*-for-the-given-scopes"], on=OAuth)
class GivenScopesAreOverwritten:
    def scopes(self, authority, challenge, step_up):
        return self.fallback_scopes(authority)


@defect("secret-decides-the-way", proves=["oauth/authenticates-despite-*"], on=TokenEndpoint)
class SecretDecidesTheWay:
    def auth_method(self):
        if "client_secret" not in self.client:
            return "none"
        listed = "token_endpoint_auth_methods_supported" in self.authority.metadata
        return "client_secret_basic" if listed else "client_secret_post"


@defect("given-client-goes-by-basic", proves=["oauth/authenticates-a-given-client-by-*"], on=TokenEndpoint)
class GivenClientGoesByBasic:
    def auth_method(self):
        self.client = {"client_secret": "", **self.client}
        return "client_secret_basic"


@defect("refused-client-is-replaced", proves=["oauth/given-client-id-outlives-a-refusal"], on=OAuth)
class RefusedClientIsReplaced:
    async def by_code(self, authority, scopes):
        try:
            return await super().by_code(authority, scopes)
        except GrantRefused:
            return await self.authorize(authority, await self.registration.register(authority), scopes)


@defect("discovers-again-for-the-code", proves=["oauth/code-stays-when-*"], on=OAuth)
class DiscoversAgainForTheCode:
    async def authorize(self, authority, client, scopes):
        form = await self.parts.make(Login, authority, client, self.settings).run(scopes)
        return await self.endpoint(await self.discovery.run({}), client).redeem(form)


@defect("redirect-may-come-anywhere", proves=["oauth/redirect-must-fit-its-issuer"], on=Login)
class RedirectMayComeAnywhere:
    def check_path(self, redirect):
        pass


@defect("headers-go-everywhere", proves=["oauth/issuer-never-gets-the-headers"], on=OAuth)
class HeadersGoEverywhere:
    def extra_headers(self):
        self.web._configured = super().extra_headers()
        return self.web._configured


@defect("headers-go-everywhere", on=Web)
class WebAddsTheHeaders:
    async def send(self, request):
        request.headers.update(self._configured)
        return await super().send(request)


@defect("header-names-have-case", proves=["oauth/sends-one-authorization"], on=Credentials)
class HeaderNamesHaveCase:
    def overlay(self, extra, own):
        return extra | own


@defect(
    "every-token-is-bearer",
    proves=["oauth/token-of-another-type"],
    on=TokenEndpoint,
    policies={"token-of-another-type": "unused"},
)
class EveryTokenIsBearer:
    def check_type(self, kind):
        pass


@defect("retries-what-has-worked", proves=["oauth/call-runs-once-with-a-login"], on=HttpTransport)
class RetriesWhatHasWorked:
    async def call(self, verb, url, headers, body=None):
        if b"tools/call" in (body or b""):
            await self.web.read(await super().call(verb, url, headers, body))
        return await super().call(verb, url, headers, body)


@defect("lock-spans-the-request", proves=["oauth/slow-call-holds-up-no-other"], on=HttpTransport)
class LockSpansTheRequest:
    async def call(self, *arguments):
        async with vars(self).setdefault("_lock", asyncio.Lock()) if self.server.oauth else asyncio.Lock():
            return await super().call(*arguments)


@defect("refreshes-only-by-the-clock", proves=["token-cache/refreshes-when-challenged"], on=OAuth)
class RefreshesOnlyByTheClock:
    def can_refresh(self):
        return self.is_expired() and super().can_refresh()


@defect(
    "only-requests-are-sent-again",
    proves=["token-cache/*-outlives-a-*", "token-cache/listening-after-a-new-login"],
    on=OAuth,
    policies={"listening-after-a-new-login": "resumed"},
)
class OnlyRequestsAreSentAgain:
    async def recover(self, response, tried):
        body = response.request.content
        if self.tokens and not (b'"id"' in body and b'"method"' in body):
            raise HttpError(response.status_code)
        return await super().recover(response, tried)


@defect("logs-in-to-close", proves=["token-cache/closing-starts-no-login"], on=OAuth)
class LogsInToClose:
    def may_log_in(self, response, tried):
        return "login" not in tried


@defect(
    "refresh-knows-less",
    proves=["token-cache/refreshes-*with-another-issuer", "token-cache/refreshes-*with-metadata-by-pointer"],
    on=OAuth,
)
class RefreshKnowsLess:
    async def refresh(self, authority):
        guessed = split(self.server.url)[0] + urlsplit(authority.metadata["token_endpoint"]).path
        return await super().refresh(replace(authority, metadata={"token_endpoint": guessed}))


@defect("refresh-needs-a-registration", proves=["token-cache/refreshes-*with-a-given-client"], on=OAuth)
class RefreshNeedsARegistration:
    def can_refresh(self):
        return bool(self.record.get("client")) and super().can_refresh()


@defect("refresh-repeats-the-scopes", proves=["token-cache/refreshes-with-fewer-scopes"], on=TokenEndpoint)
class RefreshRepeatsTheScopes:
    def complete(self, form):
        return super().complete({**form, "scope": " ".join(self.authority.scopes_supported)})


@defect(
    "refresh-is-written-by-hand",
    proves=[f"token-cache/refreshes-with-{each}-*" for each in ("odd", "queries", "forms")],
    on=Web,
)
class RefreshIsWrittenByHand:
    async def send(self, request):
        if b"grant_type=refresh_token" in request.read():
            headers = {"content-type": request.headers["content-type"]}
            body = request.content.replace(b"%2B", b"+")
            request = httpx.Request("POST", request.url.copy_with(query=None), headers=headers, content=body)
        return await super().send(request)


@defect(
    "only-invalid-grant-refuses",
    proves=["token-cache/recovers-from-a-refusal-*", "token-cache/unknown-refusal-of-a-refresh"],
    on=TokenEndpoint,
    policies={"unknown-refusal-of-a-refresh": "given-up"},
)
class OnlyInvalidGrantRefuses:
    def is_refusal(self, status, body):
        return status == 400 and body.get("error") == "invalid_grant"


@defect("each-call-asks-after-a-denial", proves=["oauth/parallel-calls-share-a-denial"], on=OAuth)
class EachCallAsksAfterADenial:
    def share_failure(self, before):
        pass


@defect("redirect-is-an-empty-reply", proves=["redirects/tells-a-refused-redirect"], on=Web)
class RedirectIsAnEmptyReply:
    async def send(self, request):
        request.read()
        response = await self.send_once(request)
        response.status_code = 200 if response.is_redirect else response.status_code
        return response
