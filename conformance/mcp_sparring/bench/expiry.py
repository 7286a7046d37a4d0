"""Ends the life of a client's token in the quickest way that the client can notice."""

import time
from typing import Any

from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.logins import User, handed_out, logins, steps, token_requests, try_call
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.script.auth import Issuer

_SHORT_LIFE = 1
#: The server takes a short-lived token until it is told not to, so that a busy machine changes nothing.
_SHORT = {"expires_in": _SHORT_LIFE, "leeway": 3600}


class Expiry:
    """A server whose tokens expire on demand.

    Only a client that goes by its own clock alone is waited for.
    """

    def __init__(self, bench: Bench, server: MockServer, *, by_clock: bool) -> None:
        self._bench, self.server, self._by_clock = bench, server, by_clock
        self._issuer = server.servers.get("login", server).journal
        self.user = User(bench)
        #: The `expires_in` of its tokens.
        self.life = _SHORT_LIFE if by_clock else Issuer().expires_in
        self._last_use = 0.0

    @classmethod
    async def serve(cls, bench: Bench, protection: Json | None = None, **issuer: Any) -> "Expiry":
        """Find out, at another server, whether a 401 makes the client refresh.

        `protection` is the script's `auth.oauth`. If it has `issuers`, that is `login`.
        """
        trial = bench.serve("token-cache/refreshing", name="trial")
        client = await User(bench).use(trial)
        if not handed_out(trial.journal, "refresh_token"):
            bench.skip("The client does not ask for refresh tokens.")
        trial.oauth.expire_tokens()
        await try_call(client)
        await attempt(client.close())
        by_clock = not token_requests(trial.journal, "refresh_token")
        settings = {"reuse_revokes": False, **issuer, **(_SHORT if by_clock else {})}
        if protection and "issuers" in protection:
            login = {"login": {"auth": {"issuer": settings}}}
            server = bench.serve("oauth/under-a-path", auth={"oauth": protection}, servers=login)
        else:
            auth = {"oauth": protection or True, "issuer": settings}
            server = bench.serve("token-cache/refreshing", auth=auth)
        return cls(bench, server, by_clock=by_clock)

    @classmethod
    def by_the_clock(cls, bench: Bench, **issuer: Any) -> "Expiry":
        """For a client that a 401 is known not to make refresh."""
        server = bench.serve(
            "oauth/plain", name="short-lived", auth={"oauth": True, "issuer": _SHORT | issuer}
        )
        return cls(bench, server, by_clock=True)

    async def restart(self) -> None:
        """Start the client's program anew. Its token ages meanwhile."""
        self._last_use = time.monotonic()
        await self._bench.restart()

    async def expire(self) -> None:
        if self._by_clock and not self._refreshes_early():
            age = time.monotonic() - self._last_use if self._last_use else 0
            await self._bench.sleep(max(0, _SHORT_LIFE + 0.05 - age))
        self._last_use = 0
        self.server.oauth.expire_tokens()

    def expect_one_login(self, message: str) -> None:
        for login in logins(self._issuer)[1:]:
            expect(False, message + self._guess(), expected="a refresh, and no second login", entry=login)

    def _guess(self) -> str:
        strays = [
            x for x in self.server.journal.exchanges("POST", endpoint="other") if "refresh_token" in x.form
        ]
        return f" It sent a refresh to {strays[0].path}, which is not the token endpoint." if strays else ""

    def _refreshes_early(self) -> bool:
        """Whether the client's safety margin is longer than the token's whole life."""
        times = [event.time for event in steps(self._issuer, "issued")]
        return len(times) > 1 and times[1] - times[0] < _SHORT_LIFE / 2
