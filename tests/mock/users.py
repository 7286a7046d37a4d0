"""A user of the OAuth server, who sends each request by hand."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

CALLBACK = "http://127.0.0.1:1/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def present(fields):
    return {key: value for key, value in fields.items() if value is not None}


class User:
    """Goes through a login one step at a time. A keyword replaces a parameter, and None leaves it out."""

    def __init__(self, web, server):
        self.web, self.server, self.client_id = web, server, "known"

    def register(self, **changes):
        body = {
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
        }
        url = self.server.oauth.token_endpoint.replace("/token", "/register")
        answer = self.web.post(url, json=present(body | changes)).json()
        self.client_id = answer.get("client_id")
        return answer

    def authorize(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": self.server.url,
            "state": "a b",
        }
        response = self.web.get(self.server.oauth.authorization_endpoint, params=present(query | changes))
        if "location" not in response.headers:
            return {"page": response.status_code}
        return dict(parse_qsl(urlsplit(response.headers["location"]).query))

    def token(self, grant_type, auth=None, **changes):
        form = {"grant_type": grant_type, "client_id": self.client_id, "resource": self.server.url}
        return self.web.post(self.server.oauth.token_endpoint, data=present(form | changes), auth=auth).json()

    def redeem(self, code, **changes):
        return self.token("authorization_code", **{"code": code, "code_verifier": VERIFIER} | changes)

    def refresh(self, tokens, **changes):
        return self.token("refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def log_in(self, **changes):
        self.register()
        return self.redeem(self.authorize(**changes)["code"])

    def ask(self, tokens=None, method="tools/list", url=None, **params):
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        headers = {
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": "2026-07-28",
            "mcp-method": method,
            "mcp-name": params.get("name"),
            "authorization": tokens and f"Bearer {tokens['access_token']}",
        }
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}
        return self.web.post(url or self.server.url, json=body, headers=present(headers))
