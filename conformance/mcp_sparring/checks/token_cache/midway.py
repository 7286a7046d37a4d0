"""A token that ends between two requests of one operation. Each kind of request can be the one to get 401."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.login_steps import login_check
from mcp_sparring.bench.logins import User, call, handed_out, logins, try_call
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS, ONE_LOGIN
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

_FIXTURE, _CHALLENGED = "oauth/no-expiry", "token-cache/refreshes-when-challenged"
_EXPIRY = {"oauth": "expire_tokens"}
_LAST_EVENT = "id: heard-1\nretry: 20\ndata:\n\n"
_LOST = "Tokens expire at any moment, and the operation under way would be lost."
_BOTH: dict[str, Any] = {"sse": True, "revisions": (ALWAYS, *ONE_LOGIN)}
_LISTENS = (_CHALLENGED, "http/listening-is-resumed")

LISTENING = Policy(
    "listening-after-a-new-login",
    "Whether a client opens its GET stream again after a new login. Its attempts may be used up by then.",
    {"resumed": "It listens again.", "given-up": "Calls work, but it has no GET stream."},
)


def _needs_a_refresh_token(bench: Bench, server: MockServer) -> None:
    if not handed_out(server.journal, "refresh_token"):
        bench.skip("The client does not ask for refresh tokens.")


@login_check(
    safety="A needless login interrupts the user, and stops a program that nobody attends.",
    after="token-cache/refreshes-an-expired-token",
    revisions=ONE_LOGIN,
)
async def refreshes_when_challenged(bench: Bench) -> None:
    """A token has no `expires_in`, and then gets 401. The client must use its refresh token."""
    server = bench.serve(_FIXTURE)
    client = await User(bench).use(server)
    _needs_a_refresh_token(bench, server)
    server.oauth.expire_tokens()
    await call(client)
    for login in logins(server.journal)[1:]:
        message = "The client answers a 401 with a login, though it holds a valid refresh token."
        expect(False, message, expected="a refresh, and no second login", entry=login)


async def _expect_a_result_despite(bench: Bench, *actions: Any) -> None:
    server = bench.serve(_FIXTURE)
    client = await User(bench).use(server)
    _needs_a_refresh_token(bench, server)
    server.on("tools/call", nth=1, do=list(actions))
    await call(client)


@login_check(safety=_LOST, after=(_CHALLENGED, "handshake/answers-ping"), **_BOTH)
async def answer_outlives_a_token(bench: Bench) -> None:
    """The token expires during a call, and the server then pings. The client must get its answer in."""
    await _expect_a_result_despite(bench, _EXPIRY, {"request": "ping"})


@login_check(safety=_LOST, after=(_CHALLENGED, "http/interrupted-stream-is-resumed"), revisions=LEGACY)
async def resumption_outlives_a_token(bench: Bench) -> None:
    """The token expires during a call whose stream is then interrupted. The result must still arrive."""
    await _expect_a_result_despite(bench, "open", _EXPIRY, "interrupt")


@login_check(safety=_LOST, after=_CHALLENGED, **_BOTH)
async def handshake_outlives_a_token(bench: Bench) -> None:
    """The token expires between `initialize` and the notification that follows. A call must work."""
    server = bench.serve(_FIXTURE)
    server.on("initialize", nth=1, do=_EXPIRY)
    error = await User(bench).try_run(server)
    _needs_a_refresh_token(bench, server)
    if error:
        raise error


async def _listens_on(bench: Bench, control: str) -> bool:
    """The GET stream ends, and the next GET gets 401. Whether the client listens once it has a new token."""
    server = bench.serve(_FIXTURE)
    ending = [{"gate": "end"}, {"oauth": control}, {"write": _LAST_EVENT}, {"close": "stream"}]
    server.on(event="stream", nth=1, do=ending)
    client, gate = await User(bench).use(server), server.gate("end")
    _needs_a_refresh_token(bench, server)
    if not await bench.glance(lambda: gate.arrivals):
        bench.skip("The client opens no GET stream.")
    earlier = len(server.journal.exchanges("GET", endpoint="mcp"))

    def answered(status: int) -> bool:
        return any(x.status == status for x in server.journal.exchanges("GET", endpoint="mcp")[earlier:])

    gate.open()
    if not await bench.glance(lambda: answered(401), 2):
        bench.skip("The client does not open the GET stream again at once.")
    # It may leave the new token to its next call.
    await bench.glance(lambda: answered(200))
    require(not await try_call(client), "the client gets a new token")
    return bool(await bench.until(lambda: answered(200)))


@login_check(safety="The client would miss every later notification.", after=_LISTENS, revisions=ONE_LOGIN)
async def listening_outlives_a_token(bench: Bench) -> None:
    """The GET stream ends with the token. A client that comes back, and gets a new token, must listen on."""
    expect(
        await _listens_on(bench, "expire_tokens"),
        "The client stops listening after a 401, though it has a new token by now.",
        missing="a GET with the new token",
    )


@login_check(policy=LISTENING, after=_LISTENS, revisions=ONE_LOGIN)
async def listening_after_a_new_login(bench: Bench) -> str:
    """The GET stream ends as the tokens are revoked, so each GET gets 401 until the user logs in again."""
    return "resumed" if await _listens_on(bench, "revoke_tokens") else "given-up"


@login_check(
    safety="A login page would open while the program ends, and hold it up.",
    revisions=ONE_LOGIN,
    after="oauth/logs-in-at-a-server-with-no-get-stream",
)
async def closing_starts_no_login(bench: Bench) -> None:
    """The tokens are revoked, so the DELETE of the session gets 401. Closing must not ask for a login."""
    server = bench.serve("oauth/plain", http={"path": "/", "get_stream": False})
    client = await User(bench).use(server)
    # Its GET may still be under way, and would be challenged too.
    await call(client)
    server.oauth.revoke_tokens()
    await attempt(client.close())
    ends = server.journal.exchanges("DELETE") or bench.skip("The client does not end its session.")
    for login in logins(server.journal):
        message = "The client asks its user to log in, only to end a session."
        expect(login.index < ends[0].index, message, expected="no login", entry=login)
