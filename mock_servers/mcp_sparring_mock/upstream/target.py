"""Which real server is meant, and what becomes of a script in front of it."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from mcp_sparring_mock.redaction import Secrets, finding
from mcp_sparring_mock.script import Rule, Script, ScriptError
from mcp_sparring_mock.script.model import Http

#: Seconds.
DEFAULT_TIMEOUT = 300
#: Any other header that the user adds is taken for a credential.
_STANDARD_HEADER = re.compile(r"accept.*|content-.*|user-agent|mcp-protocol-version", re.I)
#: The keys of a script, and of its `http`, that still count. For the others the real server speaks.
_KEPT = {"version", "description", "transport", "http", "stdio", "auth", "strict", "placeholders", "rules"}
_KEPT |= {"calls", "servers"}
_KEPT_OF_HTTP = {"path", "aliases", "host", "allow_hosts", "cors", "tls", "certificate"}


@dataclass(repr=False)
class Upstream:
    """A real server: its `url`, or the `command` that launches it."""

    url: str = ""
    command: Sequence[str] = ()
    #: Added to every HTTP request.
    headers: Mapping[str, str] = field(default_factory=dict)
    #: For how many seconds it may say nothing about a request.
    timeout: float = DEFAULT_TIMEOUT
    #: Whether to open a browser if it wants an OAuth login.
    login: bool = False
    #: The secrets in all that. A login adds its tokens.
    credentials: list[finding.Found] = field(init=False)

    def __post_init__(self) -> None:
        if self.url:
            _check_url(self.url)
        else:
            _check_command(self.command)
        if self.headers and not self.url:
            raise ScriptError("Headers go to a server that has a URL, and not to a command.")
        self.credentials = [*finding.in_command(self.command), *finding.in_setting("", self.url)]
        for name, value in self.headers.items():
            self.credentials += finding.in_setting(name, value)
            self.credentials += (
                [] if _STANDARD_HEADER.fullmatch(name) else finding.in_setting("secret", value)
            )

    @staticmethod
    def named(given: str | Sequence[str], **settings: Any) -> "Upstream":
        """From a URL, a command line, or a command's words."""
        if not isinstance(given, str):
            return Upstream(command=list(map(str, given)), **settings)
        if re.match(r"\s*([a-zA-Z]+://|(localhost|[\d.]+):\d|[\w-]+(\.[\w-]+)+(:\d+)?/\S*$)", given):
            return Upstream(url=given.strip(), **settings)
        try:
            return Upstream(command=shlex.split(given), **settings)
        except ValueError as error:
            raise ScriptError(f"The server's command has unmatched quotes: {error}.") from None

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return self.url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def overrules(self, script: Script) -> list[str]:
        """The keys of the script that have no effect in front of it."""
        keys = [Script.model_fields[name].alias or name for name in script.model_fields_set - _KEPT]
        own_http = script.http.model_fields_set - _KEPT_OF_HTTP if self.url else ()
        return sorted([*keys, *(f"http.{name}" for name in own_http)])

    def fronted_by(self, script: Script) -> Script:
        """What is left of the script."""
        for rule in script.rules:
            self.check_rule(rule)
        given = script.http.model_dump(exclude_unset=True, include=_KEPT_OF_HTTP if self.url else None)
        http = Http.model_validate(
            {"cors": False} | ({"path": self._shown_path()} if self.url else {}) | given
        )
        kept = {name: getattr(script, name) for name in script.model_fields_set & _KEPT}
        return Script.model_validate(kept | {"http": http})

    def check_rule(self, rule: Rule) -> None:
        if any(action.change for action in rule.do):
            raise ScriptError(
                "The action `change` cannot alter a real server's lists. Use `merge` or `notify`."
            )

    def _shown_path(self) -> str:
        """The path may hold a key, and the mock's URL is printed."""
        path = urlsplit(self.url).path or "/"
        plain = re.fullmatch(r"[\w/.~-]+", path, re.ASCII)
        return path if plain and Secrets(given=self.credentials).text(path) == path else "/mcp"


def _check_url(url: str) -> None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if whole and url.isprintable() and " " not in parts.netloc:
            return
    raise ScriptError("Give the server's whole URL, such as https://example.com/mcp.")


def _check_command(words: Sequence[str]) -> None:
    if not words:
        raise ScriptError("Give the server's URL, or the command that launches it.")
    if not shutil.which(words[0]):
        advice = "The program comes first, then each argument as a word of its own"
        if re.match(r"\w+=", words[0]):
            advice = "To set a variable, begin the command with `env`"
        raise ScriptError(f"Cannot start {words[0]!r}: No such file on PATH, or it is no program. {advice}.")
