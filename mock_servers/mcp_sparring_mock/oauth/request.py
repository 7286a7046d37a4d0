"""One request to the authorization server, and the two ways in which it can be wrong."""

from collections.abc import Iterable
from typing import Any, Literal
from urllib.parse import parse_qsl, quote

from mcp_sparring_mock.entries import FORM, Exchange
from mcp_sparring_mock.protocol.state import ServerState

Topic = Literal[
    "request",
    "pkce",
    "redirect-uri",
    "redirect-safety",
    "resource",
    "client-auth",
    "grant-type",
    "scope",
    "exchange",
    "dpop-proof",
    "dpop-replay",
    "dpop-scheme",
    "dpop-key",
]
#: The parameters that may come once only. `resource` may repeat, and unknown ones are ignored.
SINGLE = {"response_type", "client_id", "redirect_uri", "scope", "state", "code_challenge"}
SINGLE |= {"code_challenge_method", "grant_type", "code", "code_verifier", "refresh_token"}
SINGLE |= {"client_secret", "client_assertion", "client_assertion_type", "assertion", "subject_token"}
#: All that RFC 6749 allows in an `error_description`.
_DESCRIPTIVE = "".join(chr(code) for code in range(0x20, 0x7F) if chr(code) not in '"\\')


class OAuthError(Exception):
    """An OAuth error response."""

    def __init__(self, error: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.status = status
        text = quote(description, _DESCRIPTIVE, errors="backslashreplace")
        self.body = {"error": error, "error_description": text}


class OAuthRequest:
    def __init__(self, state: ServerState, exchange: Exchange) -> None:
        self._state, self.exchange = state, exchange
        self.params: dict[str, str] = {}
        self._pairs: list[tuple[str, str]] = []

    def read_params(self) -> None:
        """Read the query of a GET or the form of a POST. An empty parameter counts as absent."""
        exchange = self.exchange
        posted = exchange.verb == "POST"
        text = exchange.body.decode(errors="replace") if posted else exchange.url.partition("?")[2]
        self._pairs = parse_qsl(text)
        self.params = dict(self._pairs)
        if posted and exchange.media_type != FORM:
            self.breach("request", "invalid_request", f"The body must be {FORM}")

    def values(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]

    def required(self, name: str) -> str:
        if name not in self.params:
            raise OAuthError("invalid_request", f"The parameter {name} is missing")
        return self.params[name]

    def forbid_repeats(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if len(self.values(name)) > 1:
                self.breach("request", "invalid_request", f"The parameter {name} is repeated")

    def note(self, step: str, **detail: Any) -> None:
        self._state.log.note("oauth", step=step, **detail, exchange=self.exchange.index)

    def breach(self, topic: Topic, error: str, problem: str, status: int = 400) -> None:
        """The client broke a rule. Only a strict server refuses it for that."""
        self._state.log.note("breach", problem=problem, topic=topic, exchange=self.exchange.index)
        if self._state.script.strict:
            raise OAuthError(error, problem, status)
