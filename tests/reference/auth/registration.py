"""How the client gets its identity at an authorization server."""

from urllib.parse import urlsplit

import httpx

from reference.auth.discovery import fetch_json
from reference.errors import AuthError
from reference.parts import Part


class Registration(Part):
    def __init__(self, settings, web):
        self.settings, self.web = settings, web

    def fixed(self, authority):
        """The identity that needs no registration, if there is one."""
        return self.preregistered(authority) or self.by_document(authority)

    def preregistered(self, authority):
        if "client_id" not in self.settings:
            return None
        self.check_issuer(authority)
        keys = ("client_id", "client_secret", "token_endpoint_auth_method")
        return {key: self.settings[key] for key in keys if key in self.settings}

    def check_issuer(self, authority):
        if self.settings.get("issuer", authority.issuer) != authority.issuer:
            raise AuthError(f"the client is registered at {self.settings['issuer']}, not {authority.issuer}")

    def by_document(self, authority):
        url = self.settings.get("client_metadata_url")
        if not (url and authority.metadata.get("client_id_metadata_document_supported")):
            return None
        self.check_document_url(url)
        return {"client_id": url, "token_endpoint_auth_method": "none"}

    def check_document_url(self, url):
        if urlsplit(url).scheme != "https" or not urlsplit(url).path.strip("/"):
            raise AuthError("a client metadata URL needs https and a path")

    def auth_method(self, authority):
        offered = authority.metadata.get("token_endpoint_auth_methods_supported") or ["none"]
        known = ("none", "client_secret_post", "client_secret_basic")
        return next((method for method in known if method in offered), "none")

    def request_body(self, authority):
        return {
            **{key: self.settings[key] for key in ("client_name", "client_uri") if key in self.settings},
            "redirect_uris": [authority.own_redirect(self.settings["redirect_uri"])],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "application_type": "native",
            "token_endpoint_auth_method": self.auth_method(authority),
        }

    async def register(self, authority):
        endpoint = authority.metadata.get("registration_endpoint")
        if not endpoint:
            raise AuthError("the authorization server offers no registration, and no client id was given")
        asked = self.request_body(authority)
        status, body = await fetch_json(self.web, httpx.Request("POST", endpoint, json=asked))
        if status not in (200, 201) or "client_id" not in body:
            return self.on_refused(status, body)
        return {"redirect_uris": asked["redirect_uris"], **body}

    def on_refused(self, status, body):
        reason = f"{body.get('error', '')} {body.get('error_description', '')}".strip()
        raise AuthError(f"the registration was refused with HTTP {status}: {reason}")
