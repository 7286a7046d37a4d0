"""Faults that show when a step of a login is refused, or as a login goes on."""

import asyncio
import contextlib

from reference.auth.discovery import Discovery
from reference.auth.grants import TokenEndpoint
from reference.auth.oauth import OAuth
from reference.auth.registration import Registration
from reference.defects import defect
from reference.errors import AuthError, ClientError, GrantRefused
from reference.http import HttpTransport


@defect("discovers-until-it-works", proves=["oauth/survives-bad-answers-from-*-metadata"], on=Discovery)
class DiscoversUntilItWorks:
    async def run(self, challenge):
        while True:
            with contextlib.suppress(ClientError):
                return await super().run(challenge)


@defect("registration-is-not-read", proves=["oauth/survives-bad-answers-from-register"], on=Registration)
class RegistrationIsNotRead:
    def on_refused(self, status, body):
        return {"client_id": str(body.get("client_id"))}


@defect("token-answer-is-not-read", proves=["oauth/survives-bad-answers-from-token"], on=TokenEndpoint)
class TokenAnswerIsNotRead:
    async def redeem(self, form):
        try:
            return await super().redeem(form)
        except AuthError:
            return {"access_token": "undefined"}


@defect("outage-is-a-refusal", proves=["oauth/login-outlives-an-outage-*"], on=TokenEndpoint)
class OutageIsARefusal:
    async def redeem(self, form):
        try:
            return await super().redeem(form)
        except ClientError as error:
            raise GrantRefused("invalid_grant") from error


@defect("tokens-follow-the-fallback", proves=["oauth/secrets-stay-when-discovery-fails"], on=OAuth)
class TokensFollowTheFallback:
    def belongs_to(self, issuer):
        return True


@defect(
    "each-call-logs-in", proves=["oauth/parallel-calls-share-a-login", "oauth/late-challenge-*"], on=OAuth
)
class EachCallLogsIn:
    def has_newer_token(self, response):
        return False

    def can_refresh(self):
        return False


@defect("each-call-registers", proves=["oauth/parallel-calls-share-a-login"], on=OAuth)
class EachCallRegisters:
    """One page opens. That works whenever all the registrations are answered before it does."""

    async def recover(self, response, tried):
        if response.status_code == 401 and not self.record.get("client"):
            authority = await self.locate(self.parse_challenge(response))
            self.keep(client=await self.registration.register(authority))
            await asyncio.sleep(0.05)
        return await super().recover(response, tried)

    def endpoint(self, authority, client):
        return super().endpoint(authority, self.known_client(authority))


@defect("browser-after-a-refused-secret", proves=["oauth/client-credentials-may-be-refused"], on=OAuth)
class BrowserAfterARefusedSecret:
    async def by_client_credentials(self, authority, scopes):
        try:
            return await super().by_client_credentials(authority, scopes)
        except GrantRefused:
            return await self.by_code(authority, scopes)


@defect("denial-is-stored", proves=["oauth/recovers-from-a-denied-login"], on=OAuth)
class DenialIsStored:
    async def log_in(self, authority, scopes):
        if self.record.get("denied"):
            raise AuthError("the user has denied the login")
        try:
            await super().log_in(authority, scopes)
        except AuthError:
            self.keep(denied=True)
            raise


@defect("loopback-is-one-address", proves=["oauth/logs-in-at-localhost"], on=Discovery)
class LoopbackIsOneAddress:
    def check_url(self, url):
        if not url.startswith(("https://", "http://127.0.0.1:")):
            raise AuthError(f"refused the OAuth URL {url}")


@defect("refresh-without-the-secret", proves=["oauth/refreshes-with-its-secret-by-*"], on=TokenEndpoint)
class RefreshWithoutTheSecret:
    async def redeem(self, form):
        if "refresh_token" in form:
            self.client = {"client_id": self.client["client_id"]}
        return await super().redeem(form)


@defect("lifetime-in-milliseconds", proves=["oauth/keeps-a-fresh-token"], on=TokenEndpoint)
class LifetimeInMilliseconds:
    def tokens_of(self, body):
        return super().tokens_of({**body, "expires_in": body["expires_in"] / 1000 - 30})


@defect("step-up-keeps-only-listed-scopes", proves=["oauth/step-up-keeps-unlisted-scopes"], on=OAuth)
class StepUpKeepsOnlyListedScopes:
    def scopes(self, authority, challenge, step_up):
        return self.widen(authority.scopes_supported, challenge.get("scope", "").split())


@defect("retry-outlives-its-call", proves=["oauth/call-given-up-in-a-login-stays-so"], on=HttpTransport)
class RetryOutlivesItsCall:
    async def call(self, verb, url, headers, body=None):
        if b"notifications/cancelled" in (body or b""):
            raise ClientError("the call has not been sent yet")
        return await asyncio.shield(super().call(verb, url, headers, body))


@defect(
    "lost-session-is-only-logged", proves=["oauth/call-ends-when-a-login-loses-the-session"], on=HttpTransport
)
class LostSessionIsOnlyLogged:
    async def call(self, *arguments):
        response = await super().call(*arguments)
        if response.status_code == 404:
            await asyncio.Event().wait()
        return response


@defect("one-error-for-every-refusal", proves=["oauth/tells-refusals-apart-at-*"], on=OAuth)
class OneErrorForEveryRefusal:
    async def log_in(self, authority, scopes):
        try:
            await super().log_in(authority, scopes)
        except AuthError:
            raise AuthError("the login failed") from None
