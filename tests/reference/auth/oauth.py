"""Decides when to use, refresh or replace a server's tokens."""

import asyncio
import re
import time
import weakref

from reference.auth.assertions import Assertions
from reference.auth.credentials import Credentials
from reference.auth.discovery import Discovery
from reference.auth.dpop import Proofs
from reference.auth.grants import Login, TokenEndpoint
from reference.auth.registration import Registration
from reference.auth.store import TokenStore
from reference.errors import AuthError, GrantRefused
from reference.parts import log

PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')
#: A scheme, or a parameter of the last one.
PIECE = re.compile(rf"([\w-]+)(?![\w-]|\s*=)|{PARAMETER.pattern}")
_LOCKS = weakref.WeakValueDictionary()


class OAuth(Credentials):
    most_logins = 2
    #: The error of the last login that failed.
    failure = None

    def __init__(self, server, web):
        super().__init__(server, web)
        self.settings = self.secrets.resolve_all(server.oauth)
        self.store = self.parts.make(TokenStore, server.url, self.settings)
        self.discovery = self.parts.make(Discovery, server.url, self.settings, web)
        self.registration = self.parts.make(Registration, self.settings, web)
        self.assertions = self.parts.make(Assertions, self.settings, web)
        web.proofs = self.parts.make(Proofs) if self.settings.get("dpop") else None
        self.lock = self.new_lock()
        self.record = self.first_record()

    def new_lock(self):
        """Clients that share a record take turns."""
        return _LOCKS.setdefault((self.store.path(), self.store.key()), asyncio.Lock())

    @property
    def tokens(self):
        return self.record.get("tokens") or {}

    def given_tokens(self):
        return {key: self.settings[key] for key in ("access_token", "refresh_token") if key in self.settings}

    def first_record(self):
        given = self.given_tokens()
        return {"tokens": given} if given else self.store.load()

    def keep(self, **changes):
        self.record = {**self.record, **changes}
        if not self.given_tokens():
            self.store.save(self.record)

    def exclusive(self):
        """Requests that need a new token share one refresh or login."""
        return self.lock

    def bearer_header(self):
        token = self.tokens.get("access_token")
        return {"Authorization": f"{self.scheme()} {token}"} if token else super().bearer_header()

    def scheme(self):
        return (
            "DPoP" if self.web.proofs and str(self.tokens.get("token_type")).lower() == "dpop" else "Bearer"
        )

    def own_schemes(self):
        return ("bearer", "dpop") if self.web.proofs else ("bearer",)

    def is_expired(self):
        return self.tokens.get("expires_at", float("inf")) <= time.time()

    def can_refresh(self):
        return bool(self.tokens.get("refresh_token"))

    async def headers(self, verb):
        if self.is_expired() and self.can_refresh():
            stale = self.tokens
            async with self.exclusive():
                if self.tokens is stale:
                    await self.refresh_early()
        return await super().headers(verb)

    async def refresh_early(self):
        try:
            await self.refresh(await self.locate(self.record.get("challenge", {})))
        except AuthError:
            log.info("an early refresh failed; the server's challenge will tell what to do")

    def parse_challenge(self, response):
        header = response.headers.get("www-authenticate", "")
        scheme, found = "bearer", {}
        for word, name, quoted, bare in PIECE.findall(header):
            scheme = word.lower() or scheme
            if name and scheme in self.own_schemes():
                found[name.lower()] = re.sub(r"\\(.)", r"\1", quoted) or bare
        return found

    def is_curable(self, response, challenge):
        return response.status_code == 401 or challenge.get("error") == "insufficient_scope"

    def has_newer_token(self, response):
        current = self.bearer_header().get("Authorization")
        return current is not None and current != response.request.headers.get("authorization")

    def may_log_in(self, response, tried):
        if self.given_tokens() or response.request.method == "DELETE":
            return False
        return tried.count("login") < (self.most_logins if response.status_code == 403 else 1)

    async def recover(self, response, tried):
        challenge = self.parse_challenge(response)
        if not self.is_curable(response, challenge):
            return False
        before = self.failure
        async with self.exclusive():
            self.share_failure(before)
            if self.has_newer_token(response) and tried.count("newer") < 3:
                tried.append("newer")
                return True
            refreshes = response.status_code == 401 and self.can_refresh() and "refresh" not in tried
            if not (refreshes or self.may_log_in(response, tried)):
                return False
            authority = await self.locate(challenge)
            if refreshes:
                tried.append("refresh")
                if await self.refresh(authority):
                    return True
            if not self.may_log_in(response, tried):
                return False
            tried.append("login")
            try:
                await self.log_in(authority, self.scopes(authority, challenge, response.status_code == 403))
            except AuthError as error:
                self.failure = error
                raise
            return True

    def share_failure(self, before):
        if self.failure is not before:
            raise AuthError(f"the login that this request waited for has failed: {self.failure}")

    async def locate(self, challenge):
        authority = await self.discovery.run(challenge)
        if not self.belongs_to(authority.issuer):
            self.record = {}
        pointer = {key: challenge[key] for key in challenge.keys() & {"resource_metadata"}}
        self.record = {**self.record, "issuer": authority.issuer, "challenge": pointer}
        return authority

    def belongs_to(self, issuer):
        if "issuer" in self.record:
            return self.record["issuer"] == issuer
        return not self.record or bool(self.given_tokens()) or self.accepts_unbound_record()

    def accepts_unbound_record(self):
        log.warning("a stored record names no issuer, and is taken to be this one's")
        return True

    def scopes(self, authority, challenge, step_up):
        challenged = challenge.get("scope", "").split()
        if step_up:
            return self.widen(self.record.get("scopes", []), challenged)
        chosen = self.settings.get("scopes") or []
        return self.widen(chosen, challenged) or self.fallback_scopes(authority)

    def widen(self, held, challenged):
        return [*dict.fromkeys([*held, *challenged])]

    def fallback_scopes(self, authority):
        return authority.scopes_supported

    def known_client(self, authority):
        return self.registration.fixed(authority) or self.record.get("client")

    def endpoint(self, authority, client):
        return self.parts.make(TokenEndpoint, authority, client, self.web)

    def take_stored_tokens(self):
        """Another client may have refreshed them."""
        stored = {} if self.given_tokens() else self.store.load()
        newer = stored.get("issuer") == self.record.get("issuer") and stored.get("tokens")
        if newer and isinstance(newer, dict):
            self.record = {**self.record, "tokens": newer}

    async def refresh(self, authority):
        self.take_stored_tokens()
        if not self.can_refresh():
            return False
        form = {"grant_type": "refresh_token", "refresh_token": self.tokens["refresh_token"]}
        try:
            fresh = await self.endpoint(authority, self.known_client(authority) or {}).redeem(form)
        except GrantRefused as refusal:
            self.on_refresh_refused(refusal)
            return False
        self.keep(tokens=self.after_refresh(self.tokens, fresh))
        return True

    def after_refresh(self, old, fresh):
        return {"refresh_token": old["refresh_token"], **fresh}

    def on_refresh_refused(self, refusal):
        self.keep(tokens=None, **({"client": None} if refusal.reason == "invalid_client" else {}))

    def can_reuse(self, client):
        redirect = self.settings["redirect_uri"]
        return any(uri.startswith(redirect) for uri in client.get("redirect_uris", [redirect]))

    async def log_in(self, authority, scopes):
        log.info("logging in")
        if self.settings.get("grant") == "client_credentials":
            tokens = await self.by_client_credentials(authority, scopes)
        elif self.settings.get("grant") in ("enterprise", "workload"):
            tokens = await self.by_assertion(authority, scopes)
        else:
            tokens = await self.by_code(authority, scopes)
        self.keep(tokens=tokens, scopes=scopes)

    async def by_client_credentials(self, authority, scopes):
        form = {"grant_type": "client_credentials", **({"scope": " ".join(scopes)} if scopes else {})}
        client = self.known_client(authority) or {}
        if "private_key" in self.settings:
            form |= self.assertions.authentication(authority)
        return await self.endpoint(authority, client).redeem(form)

    async def by_assertion(self, authority, scopes):
        self.registration.check_issuer(authority)
        form = await self.assertions.form(authority) | ({"scope": " ".join(scopes)} if scopes else {})
        return await self.endpoint(authority, self.known_client(authority) or {}).redeem(form)

    async def by_code(self, authority, scopes):
        client = self.known_client(authority)
        if client and self.can_reuse(client):
            try:
                return await self.authorize(authority, client, scopes)
            except GrantRefused as refusal:
                if refusal.reason != "invalid_client" or self.registration.fixed(authority):
                    raise
        self.keep(client=await self.registration.register(authority))
        return await self.authorize(authority, self.record["client"], scopes)

    async def authorize(self, authority, client, scopes):
        login = self.parts.make(Login, authority, client, self.settings)
        login.key = self.web.proofs and self.web.proofs.key
        form = await login.run(scopes)
        return await self.endpoint(authority, client).redeem(form)
