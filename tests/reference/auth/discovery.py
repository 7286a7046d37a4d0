"""Finds a server's authorization server and its endpoints."""

import hashlib
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx

from reference.errors import AuthError
from reference.parts import Part
from reference.redirects import origin

ENDPOINTS = ("authorization_endpoint", "token_endpoint", "registration_endpoint")


async def fetch_json(web, request):
    """The status, and the body if it is a JSON object."""
    request.headers["Accept"] = "application/json"
    response = await web.send(request)
    try:
        body = json.loads(await web.read(response))
    except ValueError:
        body = None
    return response.status_code, body if isinstance(body, dict) else {}


def split(url):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


@dataclass
class Authority:
    issuer: str
    metadata: dict
    resource: str
    scopes_supported: list[str]

    def own_redirect(self, uri):
        """Without `iss`, only the redirect URI can tell a registered client which issuer has answered."""
        if self.metadata.get("authorization_response_iss_parameter_supported"):
            return uri
        return f"{uri}/{hashlib.sha256(self.issuer.encode()).hexdigest()[:8]}"


class Discovery(Part):
    def __init__(self, url, settings, web):
        self.url, self.settings, self.web = url, settings, web

    async def run(self, challenge):
        if self.has_given_endpoints():
            issuer = self.settings.get("issuer") or split(self.settings["token_endpoint"])[0]
            return self.authority(issuer, self.default_metadata(issuer), {})
        described = await self.first(self.resource_metadata_urls(challenge))
        if described is None:
            return await self.at_origin()
        self.check_resource(described.get("resource"))
        issuer = self.choose_issuer(described)
        metadata = await self.first(self.issuer_metadata_urls(issuer))
        if metadata is None:
            raise AuthError(f"the authorization server {issuer} has no metadata")
        self.check_issuer(issuer, metadata)
        return self.authority(issuer, metadata, described)

    async def at_origin(self):
        """The way of 2025-03-26, which has no resource metadata."""
        issuer = split(self.url)[0]
        metadata = await self.first(self.issuer_metadata_urls(issuer)) or self.default_metadata(issuer)
        return self.authority(metadata.get("issuer", issuer), metadata, {})

    def has_given_endpoints(self):
        machine = self.settings.get("grant") == "client_credentials"
        return "token_endpoint" in self.settings and (machine or "authorization_endpoint" in self.settings)

    def default_metadata(self, base):
        paths = dict(zip(ENDPOINTS, ("/authorize", "/token", "/register"), strict=True))
        return {
            **{key: base + path for key, path in paths.items()},
            "code_challenge_methods_supported": ["S256"],
        }

    def authority(self, issuer, metadata, described):
        metadata = {**metadata, **{key: self.settings[key] for key in ENDPOINTS if key in self.settings}}
        for key in metadata.keys() & ENDPOINTS:
            self.check_url(metadata[key])
        return Authority(issuer, metadata, self.resource(described), described.get("scopes_supported") or [])

    def check_url(self, url):
        parts = urlsplit(str(url))
        if "@" in parts.netloc:
            raise AuthError("refused an OAuth URL with a user name")
        local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        if not (local or parts.scheme == "https"):
            raise AuthError(f"refused the OAuth URL {url}, which is neither HTTPS nor on loopback")

    async def first(self, urls):
        outage = None
        for url in dict.fromkeys(urls):
            self.check_url(url)
            status, body = await fetch_json(self.web, httpx.Request("GET", url))
            if status == 200 and body:
                return body
            outage = status if status >= 500 else outage
        if outage:
            raise AuthError(f"the metadata is out of order: HTTP {outage}")
        return None

    def resource_metadata_urls(self, challenge):
        if "resource_metadata" in challenge:
            return [challenge["resource_metadata"]]
        (base, path), query = split(self.url), urlsplit(self.url).query
        suffixes = (f"{path}?{query}" if query else path, path, "")
        return [*dict.fromkeys(f"{base}/.well-known/oauth-protected-resource{each}" for each in suffixes)]

    def issuer_metadata_urls(self, issuer):
        base, path = split(issuer)
        return [
            f"{base}/.well-known/oauth-authorization-server{path}",
            f"{base}/.well-known/openid-configuration{path}",
            f"{base}{path}/.well-known/openid-configuration",
        ]

    def check_resource(self, resource):
        if not (
            isinstance(resource, str)
            and origin(resource) == origin(self.url)
            and f"{split(self.url)[1]}/".startswith(f"{split(resource)[1]}/")
        ):
            raise AuthError(f"the resource metadata is about {resource}, not this server")

    def resource(self, described):
        return described.get("resource") or "".join(split(self.url))

    def choose_issuer(self, described):
        issuers = described.get("authorization_servers")
        if not (isinstance(issuers, list) and issuers):
            raise AuthError("the resource metadata names no authorization server")
        return issuers[0]

    def check_issuer(self, issuer, metadata):
        if metadata.get("issuer") != issuer:
            raise AuthError(f"the metadata of {issuer} names the issuer {metadata.get('issuer')}")
