"""Keeps credentials out of a recording.

Headers, the environment, the command line and the URL are never written. A server may repeat what it found
there, though, so their secrets are learnt, and taken out of every text.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from mcp_sparring_mock.entries import Json

REDACTED = "[redacted]"
#: A shorter text is too likely to stand elsewhere by chance.
_SHORTEST = 6
_WORD = re.compile(r"[a-z]{1,12}")
_SCHEMA_WORDS = {"string", "number", "integer", "boolean", "object", "public", "private", "complete"}
#: For variables, headers and options.
_SETTING = re.compile(
    r"token|secret|passw|credential|cookie|auth(?!or\b)|key(?![a-z])|\b(pass|pat|sig)\b", re.I
)
#: For keys of JSON, where `key` and `pageToken` are everyday words.
_FIELD = (
    r"(?:(?:access|refresh|id|auth|api|bearer|session)[-_]?)?token|authorization|cookie"
    r"|[\w-]{0,40}(?:secret|password|passwd|(?:api|private|access|secret)[-_]?key)"
)
_IS_FIELD = re.compile(_FIELD, re.I).fullmatch
_FIELD_IN_TEXT = re.compile(rf'"(?:{_FIELD})"\s*:\s*"((?:[^"\\]|\\.)+)"', re.I)
_SHAPES = re.compile(
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"  # a JSON Web Token
    r"|\b(?:sk-|gh[opsur]_|github_pat_|glpat-|xox[abps]-|AKIA|AIza)[\w-]{16,}"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")


class Credentials:
    def __init__(self) -> None:
        self._tokens: set[str] = set()
        #: A password such as `postgres` must not spoil a key, or a name such as `postgres_query`.
        self._words: set[str] = set()

    def learn_settings(self, settings: Mapping[str, str]) -> None:
        """From environment variables, HTTP headers or a query."""
        for name, value in settings.items():
            if _SETTING.search(name.replace("_", "-")):
                # `Bearer x`, and `a=x; b=y` in a cookie.
                self._add(value, value.rpartition(" ")[2], *re.findall(r"=([^;]+)", value))
            self._add(*_URL_PASSWORD.findall(value))

    def learn_command(self, command: Sequence[str]) -> None:
        for before, word in zip(["", *command], command, strict=False):
            named = re.fullmatch(r"([\w-]+)(?:=|: *)(.*)", word, re.S)
            self.learn_settings({before if re.fullmatch(r"-[\w-]+", before) else "": word})
            self.learn_settings({named[1]: named[2]} if named else {})

    def learn_url(self, url: str) -> None:
        parts = urlsplit(url)
        self._add(unquote(parts.password or ""))
        self.learn_settings(dict(parse_qsl(parts.query)))

    def learn_message(self, value: Any) -> None:
        if isinstance(value, str):
            self._add(*_FIELD_IN_TEXT.findall(value), *_URL_PASSWORD.findall(value))
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, str) and _IS_FIELD(str(key)):
                    self._add(item)
                self.learn_message(item)

    def scrubbed(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {self._without_tokens(name): self.scrubbed(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.scrubbed(item) for item in value]
        if not isinstance(value, str):
            return value
        if value and _IS_FIELD(key):
            return REDACTED
        for word in self._words:
            value = re.sub(rf"\b{word}\b", REDACTED, value)
        return self._without_tokens(value)

    def harmless_part(self, params: Json) -> Json:
        """The parameters that hold no secret. A rule with only those still matches the request."""
        return {
            key: self.harmless_part(value) if isinstance(value, dict) else value
            for key, value in params.items()
            if isinstance(value, dict) or self.scrubbed(value, key) == value
        }

    def _without_tokens(self, text: str) -> str:
        for token in sorted(self._tokens, key=len, reverse=True):
            text = text.replace(token, REDACTED)
        return _SHAPES.sub(REDACTED, text)

    def _add(self, *secrets: str) -> None:
        for secret in secrets:
            if len(secret) >= _SHORTEST and secret not in _SCHEMA_WORDS:
                (self._words if _WORD.fullmatch(secret) else self._tokens).add(secret)
