"""What a client may insist on in a login."""

import asyncio
from urllib.parse import urlsplit

import httpx

from reference.auth.discovery import Discovery
from reference.auth.grants import Login
from reference.auth.oauth import OAuth
from reference.auth.registration import Registration
from reference.errors import AuthError
from reference.manners import manner


@manner("takes-only-a-client-id", on=Registration, instead_of="identity", without=["oauth-metadata-document"])
class TakesOnlyAClientId:
    async def register(self, authority):
        raise AuthError("no client id was given")


@manner("takes-only-a-document", on=Registration, instead_of="identity", without=["oauth-preregistered"])
class TakesOnlyADocument(TakesOnlyAClientId):
    pass


@manner("has-a-document-of-its-own", on=Registration, instead_of="identity")
class HasADocumentOfItsOwn:
    def __init__(self, settings, web):
        super().__init__({"client_metadata_url": "https://client.invalid/client.json"} | settings, web)


@manner("insists-on-https", on=Discovery)
class InsistsOnHttps:
    def check_url(self, url):
        if urlsplit(url).scheme != "https":
            raise AuthError(f"refused the OAuth URL {url}, which is not HTTPS")
        super().check_url(url)


@manner("fetches-a-challenge-of-its-own", on=OAuth)
class FetchesAChallengeOfItsOwn:
    async def log_in(self, authority, scopes):
        if self.tokens:
            await self.web.read(await self.web.send(httpx.Request("GET", self.server.url)))
        return await super().log_in(authority, scopes)


@manner("waits-for-the-real-redirect", on=Login)
class WaitsForTheRealRedirect:
    def check_state(self, *arguments):
        try:
            super().check_state(*arguments)
        except AuthError as error:
            raise _Forged from error

    async def run(self, scopes):
        try:
            return await super().run(scopes)
        except _Forged:
            await asyncio.sleep(self.time_limit())
            raise AuthError("the login timed out") from None


class _Forged(Exception):
    pass


class IssuerChanged(AuthError):
    pass


@manner("leaves-a-new-issuer-to-its-caller", on=OAuth, duties={"login": "IssuerChanged"})
class LeavesANewIssuerToItsCaller:
    def belongs_to(self, issuer):
        if not super().belongs_to(issuer):
            raise IssuerChanged("the stored login is of another authorization server")
        return True
