"""Learns secrets where they are given, and takes them out wherever they are repeated."""

import itertools
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from mcp_sparring_mock.redaction import finding
from mcp_sparring_mock.redaction.spellings import SHORTEST, Secret

REDACTED = "[redacted]"
#: What the mock's own OAuth server hands out opens nothing, and is evidence.
_MADE_UP = re.compile(r"sparring-[a-z_-]+-[0-9a-f]{1,24}(?:….*)?")
#: Secrets that nobody has named.
_SHAPES = re.compile(
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"  # a JSON Web Token
    r"|(?<![\w-])(?:sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abps]-|AKIA|AIza|hf_|npm_)"
    r"(?=[\w-]*[A-Z\d]|[a-z]{16})[\w-]{16,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
_SHORT_SETTING = 1024


@lru_cache(512)
def _in_short_setting(name: str, value: str) -> tuple[finding.Found, ...]:
    """Most headers come again with every request."""
    return tuple(finding.in_setting(name, value))


class Secrets:
    """One thread at a time may use it."""

    def __init__(
        self,
        environment: Mapping[str, str] | None = None,
        *,
        given: Sequence[finding.Found] = (),
        remembered: int | None = None,
    ) -> None:
        """With `remembered`, it keeps the environment's secrets and that many of the latest others.

        `given` are kept too, and another thread may add to them.
        """
        self._given, self._given_so_far = given, 0
        self._variables = dict(environment or {})
        self._known: dict[str, Secret] = {}
        self._lasting: dict[str, Secret] = {}
        self._remembered = remembered
        for name, value in self._variables.items():
            if name not in ("PWD", "OLDPWD"):
                self.learn_settings({name: value})
        self._lasting, self._known = self._known, {}
        self._all()

    def learn_settings(self, settings: Mapping[str, str]) -> None:
        """From variables, headers, options or a form."""
        for name, value in settings.items():
            is_short = len(name) + len(value) < _SHORT_SETTING
            self._learn(_in_short_setting(name, value) if is_short else finding.in_setting(name, value))

    def learn_command(self, words: Sequence[str]) -> None:
        self._learn(finding.in_command(words))

    def learn_url(self, url: str) -> None:
        self.learn_settings({"": url})

    def learn_message(self, message: Any) -> None:
        """From JSON or a text."""
        self._learn(finding.in_json(message))

    def text(self, text: str) -> str:
        return _without(text, self._spans(text, self._all()))

    def log(self, text: str, *, harmless: str = "(?!)") -> str:
        """For the end of a log, which may begin within a secret and may name ones that were never given.

        Of the latter, those in which the pattern `harmless` is found stay.
        """
        named = [Secret(*each) for each in set(finding.in_text(text)) if not re.search(harmless, each[1])]
        secrets = [*self._all(), *(each for each in named if each.value and not _MADE_UP.match(each.value))]
        cut = max((secret.rest_at_start(text) for secret in secrets), default=0)
        return _without(text, self._spans(text, secrets, [(0, cut, "")] if cut else []))

    def data(self, value: Any, key: str = "") -> Any:
        """A copy of JSON, of the same shape."""
        if isinstance(value, dict):
            return {self._key(name): self.data(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):
            text = self.text(value)
            unnoticed = text == value and finding.is_secret_field(key, value) and not _MADE_UP.search(value)
            return REDACTED if unnoticed else text
        known = type(value) is int and (str(value) in self._known or str(value) in self._lasting)
        return REDACTED if known and len(str(value)) >= SHORTEST else value

    def settings(self, settings: Mapping[str, str]) -> dict[str, str]:
        """Headers or options that it has learnt from."""
        return {
            name: self.text(f"{name}={value}").partition("=")[2] or (value and REDACTED)
            for name, value in settings.items()
        }

    def command(self, words: Sequence[str]) -> str:
        """A line for a shell, in which a variable stands for each secret."""
        variables = dict(self._variables)
        written = []
        for before, word in zip(["", *words], words, strict=False):
            # A short secret is known only by the flag before it.
            text, parts, at = f"{before} {word}", [], len(before) + 1
            for start, end, name in self._spans(text, self._all()):
                if end > at:
                    variable = _variable(name, text[max(start, at) : end], variables)
                    parts += [shlex.quote(text[at:start]) if start > at else "", f'"${variable}"']
                    at = end
            written.append("".join(parts) + (shlex.quote(text[at:]) if text[at:] or not parts else ""))
        return " ".join(written)

    def _learn(self, found: Iterable[finding.Found]) -> None:
        now: dict[str, Secret] = {}
        for name, value in found:
            if value.strip() and not _MADE_UP.fullmatch(value):
                key = _key_of(name, value)
                now[key] = now.get(key) or self._known.pop(key, None) or Secret(name, value)
        self._known |= now
        if self._remembered:
            for key in list(self._known)[: -max(self._remembered, len(now))]:
                del self._known[key]

    def _all(self) -> list[Secret]:
        for name, value in self._given[self._given_so_far :]:
            self._given_so_far += 1
            if value.strip() and not _MADE_UP.fullmatch(value):
                self._lasting.setdefault(_key_of(name, value), Secret(name, value))
        return [*self._lasting.values(), *self._known.values()]

    def _key(self, key: str) -> str:
        return _without(key, self._spans(key, [secret for secret in self._all() if not secret.is_word]))

    def _spans(
        self, text: str, secrets: list[Secret], more: Sequence[tuple[int, int, str]] = ()
    ) -> list[tuple[int, int, str]]:
        """In order, with those that overlap joined."""
        spans = [(*span, secret.name) for secret in secrets for span in secret.spans(text)]
        spans += [(*found.span(), "token") for found in _SHAPES.finditer(text)]
        joined: list[tuple[int, int, str]] = []
        for start, end, name in sorted([*spans, *more], key=lambda span: (span[0], -span[1])):
            if joined and start < joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1]), joined[-1][2]
            else:
                joined.append((start, end, name))
        return joined


def _key_of(name: str, value: str) -> str:
    """A short one is looked for by its name, so each of its names counts."""
    return value if len(value) >= SHORTEST else f"{name}={value}"


def _without(text: str, spans: list[tuple[int, int, str]]) -> str:
    edges = [0, *(edge for start, end, _ in spans for edge in (start, end)), len(text)]
    return REDACTED.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _variable(name: str, value: str, variables: dict[str, str]) -> str:
    """One that holds the value, or else a free one, which is then taken."""
    stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_").upper().lstrip("0123456789") or "SECRET"
    holders = [each for each, held in variables.items() if held == value and each.isidentifier()]
    if holders and len(value) >= SHORTEST:
        return stem if stem in holders else holders[0]
    names = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
    return next(each for each in names if variables.setdefault(each, value) == value)
