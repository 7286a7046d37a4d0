"""Credentials that the user gives: headers, a bearer token, an API key."""

import os
import re

from reference.errors import AuthError
from reference.parts import Part


class Secrets(Part):
    def resolve(self, text):
        """`env:NAME` and `${NAME}` stand for a variable of the environment."""
        if text.startswith("env:"):
            return self.variable(text.removeprefix("env:"))
        return re.sub(r"\$\{(\w+)\}", lambda found: self.variable(found[1]), text)

    def variable(self, name):
        if name not in os.environ:
            raise AuthError(f"the environment variable {name} is not set")
        return os.environ[name]

    def resolve_all(self, value):
        if isinstance(value, dict):
            return {key: self.resolve_all(each) for key, each in value.items() if each is not None}
        if isinstance(value, list):
            return [self.resolve_all(each) for each in value]
        return self.resolve(value) if isinstance(value, str) else value


class Credentials(Part):
    def __init__(self, server, web):
        self.server, self.web = server, web
        self.secrets = self.parts.make(Secrets)

    async def headers(self, verb):
        return self.overlay(self.extra_headers(), {**self.api_key_header(), **self.bearer_header()})

    def overlay(self, extra, own):
        taken = {name.lower() for name in own}
        return {name: value for name, value in extra.items() if name.lower() not in taken} | own

    def extra_headers(self):
        return self.server.headers

    def bearer_header(self):
        token = self.server.bearer
        return {"Authorization": f"Bearer {self.secrets.resolve(token)}"} if token else {}

    def api_key_header(self):
        if not self.server.api_key:
            return {}
        key = {"header": "Authorization", "prefix": "Bearer", **self.secrets.resolve_all(self.server.api_key)}
        return {key["header"]: f"{key['prefix']} {key['key']}".strip()}

    async def recover(self, response, tried):
        """Whether to send again after a 401 or 403. `tried` lists the remedies that this request has had."""
        return False
