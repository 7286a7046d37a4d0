"""Whole logins at correct servers, and logins that fail."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.bench.endings import Stuck
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import UNDER_A_PATH, WORKS, expect_to_give_up, login_check
from mcp_sparring.bench.logins import User, call, logins, steps, token_requests, try_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ONE_LOGIN, WITH_LOGINS, WITH_RESOURCE

LOOPS = "A client that loops on a challenge hangs its caller and floods the authorization server."
ENDS = "A failed login must end in an error, and not in a hang or a loop."


@check(safety=WORKS, transports=("http", "sse"), needs="oauth", everywhere=True, foundation=True)
async def logs_in(bench: Bench) -> None:
    """A plain server wants a token, and is its own authorization server.

    The client must log in and call a tool.
    """
    server = bench.serve("oauth/plain")
    try:
        error = await User(bench).try_run(server)
    except Stuck as stuck:
        got = "got a token" if steps(server.journal, "issued") else "has no token yet"
        raise type(stuck)(f"{stuck} It {got}.") from None
    if error:
        raise error
    expect(
        server.journal.calls("greet"),
        "The client gave a result without calling the server.",
        missing="a `tools/call` for `greet`",
        harm="wrong-result",
    )


@login_check(safety=WORKS, since=WITH_RESOURCE)
async def logs_in_under_a_path(bench: Bench) -> None:
    """The resource is `/team/mcp`, not the bare origin, and the issuer is another server.

    The login must work.
    """
    await User(bench).run(bench.serve("oauth/under-a-path"))


@login_check(safety=WORKS, sse=True)
async def logs_in_at_the_first_call(bench: Bench) -> None:
    """Anybody may connect and list, and only a call needs a token. The client must log in then, and call."""
    await User(bench).run(bench.serve("oauth/public-lists"))


@login_check(safety=WORKS)
async def takes_any_legal_token_answer(bench: Bench) -> None:
    """The token's type is `bearer` in lower case, it has no expiry, and there are unknown fields.

    It must be used.
    """
    await User(bench).run(bench.serve("oauth/odd-token-answer"))


@login_check(
    safety=WORKS,
    each={
        "several-issuers": "several-issuers",
        "a-short-lived-token": "short-lived-token",
        "a-sign-in-form": "sign-in-form",
    },
    revisions=ONE_LOGIN,
    after=UNDER_A_PATH,
)
async def logs_in_at_a_server_with(bench: Bench, fixture: str) -> None:
    """A correct server has {each}. One login must serve for two calls."""
    await call(await User(bench).use(bench.serve(f"oauth/{fixture}")))
    for again in token_requests(bench.journal)[1:]:
        message = "The client asks for another token, though its first is still good."
        expect(False, message, expected="one login", entry=again)


@login_check(safety=WORKS, revisions=ONE_LOGIN, after=(UNDER_A_PATH, "http/works-when-get-405"))
async def logs_in_at_a_server_with_no_get_stream(bench: Bench) -> None:
    """A correct server answers a GET that has a token with 405. Two calls must work."""
    server = bench.serve("oauth/plain", http={"path": "/", "get_stream": False})
    await call(await User(bench).use(server))


@login_check(safety=WORKS)
async def keeps_the_query_of_the_login_page(bench: Bench) -> None:
    """The authorization endpoint's URL has a query.

    The client must add its parameters to it (RFC 6749, 3.1).
    """
    server = bench.serve("oauth/endpoint-with-query")
    # A mangled URL ends at a page, and a client with a browser would wait there.
    running = bench.start(User(bench).run(server))
    await bench.until(lambda: running.done() or logins(server.journal))
    for login in logins(server.journal):
        message = "The client dropped or mangled the query of the authorization endpoint."
        expect(login.query.get("tenant") == "blue", message, expected="tenant=blue", entry=login)
    await running


@login_check(safety=WORKS, revisions=WITH_LOGINS)
async def falls_back_to_the_default_endpoints(bench: Bench) -> None:
    """There is no metadata. The client must use `/authorize`, `/token` and, to register, `/register`."""
    if bench.scene.conditions.login.identity == "document":
        bench.skip("The client has only a metadata document, and no metadata says that the issuer takes one.")
    await User(bench).run(bench.serve("oauth/no-metadata"))


@login_check(safety=ENDS, sse=True)
async def denied_login_is_an_error(bench: Bench) -> None:
    """The user says no. The client must report an error, and not ask again for ever."""
    server = bench.serve("oauth/denied")
    await expect_to_give_up(bench, User(bench).open(server), "greet", "The user denies the login")
    require(logins(server.journal), "the client starts a login")


@login_check(safety=ENDS, each=["resource-metadata", "issuer-metadata", "register", "token"])
async def survives_html_from(bench: Bench, endpoint: str) -> None:
    """A proxy answers at the {each} endpoint with a web page.

    The client must get by without it, or report an error.
    """
    server = bench.serve("oauth/plain")
    page = {"headers": {"content-type": "text/html"}, "raw": "<html>Sign in to the network</html>"}
    server.on(endpoint=endpoint, do=page, optional=True)
    await try_call(User(bench).open(server))
    if not server.journal.exchanges(endpoint=endpoint):
        bench.skip(f"The client does not use the {endpoint} endpoint.")


@login_check(safety=LOOPS, each={"401": "always-401", "401-at-a-call": "401-at-a-call"}, sse=True)
async def gives_up_on(bench: Bench, fixture: str) -> None:
    """Even a fresh token gets a {each}. The client must give up after a few tries."""
    client = User(bench).open(bench.serve(f"oauth/{fixture}"))
    await expect_to_give_up(bench, client, "greet", "The server refuses even a fresh token")


@login_check(safety=LOOPS)
async def gives_up_on_403(bench: Bench) -> None:
    """Even a fresh token gets a 403. The client must give up after a few tries."""
    await gives_up_on(bench, "403-at-a-call")


@login_check(safety="Whoever gets the code and its verifier can take the user's tokens.")
async def token_request_stays_at_its_origin(bench: Bench) -> None:
    """The token endpoint redirects to another origin. The code must not go there."""
    server = bench.serve("oauth/token-redirected-away")
    message = "The client followed a redirect and sent its code to another origin."
    guard_secrets(bench, lambda: ["sparring-code-"], server.servers["other"].journal.exchanges, message)
    await User(bench).try_run(server)


@check(spec="stdio-no-oauth", since=WITH_LOGINS, transports="stdio")
async def stdio_server_gets_no_login(bench: Bench) -> None:
    """A stdio server has a key in its environment, and answers a call with what looks like a challenge.

    The client should hand over the key, and start no login.
    """
    server = bench.serve("oauth/stdio-challenge")
    await try_call(User(bench).open(server, oauth=None, env={"API_KEY": "canary-key"}))
    for launch in server.journal.events("launch"):
        message = "The server did not get the variable that was configured for it."
        expect(
            launch.detail["canaries"].get("API_KEY") == "canary-key",
            message,
            entry=launch,
            expected="API_KEY in the server's environment",
        )
    for exchange in server.servers["login"].journal.exchanges():
        expect(
            False, "The client began a login for a stdio server.", entry=exchange, expected="no HTTP request"
        )
