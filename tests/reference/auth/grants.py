"""The browser's part of a login, and the token endpoint."""

import base64
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, quote_plus, urlsplit

import httpx

from reference.auth.discovery import fetch_json
from reference.deadlines import within
from reference.errors import AuthError, GrantRefused
from reference.parts import Part


class Login(Part):
    """One authorization code flow, up to the code."""

    #: The DPoP key to bind the code to.
    key = None

    def __init__(self, authority, client, settings):
        self.authority, self.client, self.settings = authority, client, settings
        self.verifier = self.new_verifier()
        self.state = self.new_state()

    def new_verifier(self):
        return secrets.token_urlsafe(48)

    def new_state(self):
        return secrets.token_urlsafe(24)

    async def run(self, scopes):
        """The form that redeems the code."""
        self.check_pkce_support()
        redirect = await self.browse(self.url(scopes))
        self.check_path(redirect)
        answer = dict(parse_qsl(urlsplit(redirect).query, keep_blank_values=True))
        return self.form(self.code_of(answer))

    def url(self, scopes):
        endpoint = httpx.URL(self.authority.metadata["authorization_endpoint"])
        return str(endpoint.copy_merge_params(self.query(scopes)))

    def check_pkce_support(self):
        if "S256" not in (self.authority.metadata.get("code_challenge_methods_supported") or []):
            raise AuthError("the authorization server does not offer PKCE with S256")

    def pkce(self):
        digest = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        return {"code_challenge": digest.decode().rstrip("="), "code_challenge_method": "S256"}

    def binding(self):
        return {"dpop_jkt": self.key.thumbprint()} if self.key else {}

    def redirect_uri(self):
        uri = self.settings["redirect_uri"]
        return self.authority.own_redirect(uri) if "redirect_uris" in self.client else uri

    def check_path(self, redirect):
        if urlsplit(redirect).path != urlsplit(self.redirect_uri()).path:
            raise AuthError("the login came back to another redirect URI")

    def query(self, scopes):
        return {
            "response_type": "code",
            "client_id": self.client["client_id"],
            "redirect_uri": self.redirect_uri(),
            "state": self.state,
            "resource": self.authority.resource,
            **self.pkce(),
            **self.binding(),
            **({"scope": " ".join(scopes)} if scopes else {}),
        }

    def time_limit(self):
        return self.caller.timeouts["login"]

    async def browse(self, url):
        async with within(self.time_limit(), "the login"):
            return (await self.caller.ask("authorize", {"url": url}))["redirect"]

    def code_of(self, answer):
        self.check_state(answer)
        self.check_iss(answer)
        if "error" in answer or "code" not in answer:
            raise AuthError(f"the login failed: {answer.get('error')} {answer.get('error_description', '')}")
        return answer["code"]

    def check_state(self, answer):
        if answer.get("state") != self.state:
            raise AuthError("the login came back with a missing or wrong state")

    def requires_iss(self):
        return self.authority.metadata.get("authorization_response_iss_parameter_supported") is True

    def is_issuer(self, iss):
        return iss == self.authority.issuer

    def check_iss(self, answer):
        if not self.is_issuer(answer["iss"]) if "iss" in answer else self.requires_iss():
            raise AuthError("the login came back with a missing or wrong issuer")

    def form(self, code):
        return {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": self.verifier,
            "redirect_uri": self.redirect_uri(),
        }


class TokenEndpoint(Part):
    def __init__(self, authority, client, web):
        self.authority, self.client, self.web = authority, client, web

    def auth_method(self):
        if not self.client.get("client_secret"):
            return "none"
        offered = self.authority.metadata.get("token_endpoint_auth_methods_supported")
        usual = (
            "client_secret_post"
            if offered and "client_secret_basic" not in offered
            else "client_secret_basic"
        )
        return self.client.get("token_endpoint_auth_method") or usual

    def authentication(self):
        """The form fields and the headers that say who the client is."""
        method, client_id = self.auth_method(), self.client.get("client_id")
        if method == "client_secret_basic":
            pair = f"{quote_plus(client_id)}:{quote_plus(self.client['client_secret'])}"
            return {}, {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        if method == "client_secret_post":
            return {"client_id": client_id, "client_secret": self.client["client_secret"]}, {}
        return ({"client_id": client_id} if client_id else {}), {}

    def complete(self, form):
        return {**form, "resource": self.authority.resource}

    async def redeem(self, form):
        fields, headers = self.authentication()
        url = self.authority.metadata["token_endpoint"]
        request = httpx.Request("POST", url, data={**self.complete(form), **fields}, headers=headers)
        status, body = await fetch_json(self.web, request)
        if self.is_refusal(status, body):
            raise GrantRefused(body.get("error", f"HTTP {status}"))
        if status not in (200, 201) or not isinstance(body.get("access_token"), str):
            raise AuthError(f"the token endpoint answered HTTP {status} with no token: {body.get('error')}")
        self.check_type(str(body.get("token_type", "bearer")).lower())
        return self.tokens_of(body)

    def is_refusal(self, status, body):
        return status in (400, 401) or (status in (200, 403) and "error" in body)

    def check_type(self, kind):
        if kind not in ("bearer", "dpop"):
            raise AuthError(f"the token is of the type {kind}")

    def tokens_of(self, body):
        lifetime = body.get("expires_in")
        return {**body, "expires_at": time.time() + lifetime} if isinstance(lifetime, int | float) else body
