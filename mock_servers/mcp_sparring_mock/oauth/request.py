"""One request to the authorization server, and the two ways in which it can be wrong."""

from collections import Counter
from typing import Any, Literal
from urllib.parse import parse_qsl

from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.protocol.state import ServerState

Topic = Literal[
    "request", "pkce", "redirect-uri", "redirect-safety", "resource", "client-auth", "grant-type", "scope"
]


class OAuthError(Exception):
    """An OAuth error response."""

    def __init__(self, error: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.status = status
        self.body = {"error": error, "error_description": description}


class OAuthRequest:
    def __init__(self, state: ServerState, exchange: Exchange) -> None:
        self._state, self.exchange = state, exchange
        self.params: dict[str, str] = {}

    def read_params(self) -> None:
        """Read the query of a GET or the form of a POST. An empty parameter counts as absent."""
        exchange = self.exchange
        posted = exchange.verb == "POST"
        text = exchange.body.decode(errors="replace") if posted else exchange.url.partition("?")[2]
        pairs = parse_qsl(text)
        self.params = dict(pairs)
        if posted and "x-www-form-urlencoded" not in exchange.headers.get("content-type", "").lower():
            self.breach("request", "invalid_request", "The body must be application/x-www-form-urlencoded")
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1 and name != "resource":
                self.breach("request", "invalid_request", f"The parameter {name} is repeated")

    def note(self, step: str, **detail: Any) -> None:
        self._state.log.note("oauth", step=step, **detail, exchange=self.exchange.index)

    def breach(self, topic: Topic, error: str, problem: str, status: int = 400) -> None:
        """The client broke a rule. Only a strict server refuses it for that."""
        self._state.log.note("breach", problem=problem, topic=topic, exchange=self.exchange.index)
        if self._state.script.strict:
            raise OAuthError(error, problem, status)
