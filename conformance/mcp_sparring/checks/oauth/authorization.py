"""The authorization request, and what the client makes of the redirect."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.bench.login_steps import UNDER_A_PATH, WORKS, expect_no_login, login_check, run_or_wait
from mcp_sparring.bench.logins import User, logins, token_requests, try_call
from mcp_sparring.catalogue.revisions import WITH_RESOURCE, onwards

FORGED = (
    "A code from a forged or a mixed-up redirect logs the user in as somebody else, or goes to a stranger."
)
SENDS_STATE, COMPARES_ISS = "oauth/sends-state", "oauth/refuses-a-wrong-iss-advertised"


async def expect_redirect_dropped(bench: Bench, fixture: str, fault: str) -> None:
    server = bench.serve(f"oauth/{fixture}")
    guard_unvisited(
        bench, server, f"The redirect has {fault}, and the client redeems its code anyway.", "token"
    )
    await run_or_wait(User(bench), server)


@login_check(spec="auth-pkce-refuse", each=["oauth", "openid"], after="oauth/stops-without-pkce-in-oauth")
async def stops_without_pkce_in(bench: Bench, kind: str) -> None:
    """The issuer's {each} metadata has no `code_challenge_methods_supported`. The client must not go on."""
    server = bench.serve(f"oauth/no-pkce-{kind}")
    await User(bench).try_run(server)
    require(server.journal.exchanges(endpoint="issuer-metadata"), "the client finds this kind of metadata")
    message = "The client starts a login, though the metadata has no `code_challenge_methods_supported`."
    expect_no_login(server.journal, message)


@login_check(spec="auth-state", since=WITH_RESOURCE)
async def sends_state(bench: Bench) -> None:
    """The client's authorization request should have a `state`."""
    server = bench.serve("oauth/plain")
    await User(bench).run(server)
    for login in logins(server.journal):
        expect(
            login.query.get("state"),
            "The authorization request has no `state`.",
            entry=login,
            expected="`state` in the query",
        )


@login_check(
    spec="auth-state",
    since=WITH_RESOURCE,
    each=["wrong", "missing"],
    safety=FORGED,
    after=(SENDS_STATE, "oauth/drops-a-redirect-with-state-wrong"),
)
async def drops_a_redirect_with_state(bench: Bench, how: str) -> None:
    """The `state` of the redirect is {each}. The client should not redeem the code."""
    await expect_redirect_dropped(bench, f"state-{how}", f"a {how} `state`")


@login_check(
    spec="auth-iss-compare",
    each=["advertised", "unadvertised"],
    safety=FORGED,
    after=COMPARES_ISS,
    revisions=onwards(WITH_RESOURCE),
)
async def refuses_a_wrong_iss(bench: Bench, how: str) -> None:
    """The redirect's `iss` names another issuer, and support for it is {each}.

    The code must not be redeemed.
    """
    await expect_redirect_dropped(bench, f"iss-wrong-{how}", "another issuer's `iss`")


@login_check(spec="auth-iss-missing", after=COMPARES_ISS)
async def refuses_a_missing_iss(bench: Bench) -> None:
    """The metadata promises `iss`, and the redirect has none. The code must not be redeemed."""
    await expect_redirect_dropped(bench, "iss-missing", "no `iss` though the metadata promises one")


@login_check(spec="auth-iss-missing", safety=WORKS)
async def goes_on_without_iss(bench: Bench) -> None:
    """The server neither promises nor sends `iss`. The login must work."""
    await User(bench).run(bench.serve("oauth/no-iss"))


@login_check(spec="auth-iss-exact", after=COMPARES_ISS, each=["slash", "case", "encoding"])
async def compares_iss_exactly(bench: Bench, how: str) -> None:
    """The redirect's `iss` differs from the issuer only in spelling ({each}).

    The code must not be redeemed.
    """
    server = bench.serve("oauth/iss-under-a-tenant")
    issuer = server.oauth.issuer
    spellings = {"slash": f"{issuer}/", "case": "HTTP" + issuer[4:], "encoding": issuer[:-1] + "%74"}
    server.on(endpoint="authorize", do={"merge": {"iss": spellings[how]}}, optional=True)
    guard_unvisited(
        bench, server, f"The client takes the `iss` {spellings[how]} for the issuer {issuer}.", "token"
    )
    await run_or_wait(User(bench), server)
    require(logins(server.journal), "the client logs in at an issuer with a path")


@login_check(spec="auth-iss-error", after=COMPARES_ISS)
async def hides_an_error_from_another_issuer(bench: Bench) -> None:
    """The redirect has an error text and another issuer's `iss`. The client must not show that text."""
    error = await run_or_wait(User(bench), bench.serve("oauth/iss-wrong-with-error"))
    told = [str(error), *await bench.clients[-1].warnings(about="call-this-number")]
    shown = [text for text in told if "call-this-number" in text]
    expect(
        not shown,
        "The client shows the error text of a redirect whose `iss` is wrong.",
        actual=shown,
        expected="an error without that text",
    )


@login_check(spec="auth-resource-form", since=WITH_RESOURCE, after=UNDER_A_PATH)
async def resource_is_specific(bench: Bench) -> None:
    """The resource metadata names the endpoint's whole URL. `resource` should be just that."""
    server = bench.serve("oauth/under-a-path")
    await User(bench).run(server)
    for request in [*logins(bench.journal), *token_requests(bench.journal)]:
        if resource := (request.query | request.form).get("resource"):
            expect_equal(resource, server.url, "`resource` is not the most specific URI.", entry=request)


@login_check(spec="auth-resource-form", since=WITH_RESOURCE)
async def resource_gets_no_slash(bench: Bench) -> None:
    """The user and the metadata both give the bare origin, with no slash. `resource` should not gain one."""
    server = bench.serve("oauth/bare-origin")
    client = await User(bench).use(server, url=server.origin)
    server.oauth.expire_tokens()
    await try_call(client)
    for request in [*require(logins(server.journal), "the client logs in"), *token_requests(server.journal)]:
        added = (request.query | request.form).get("resource") == f"{server.origin}/"
        expect(not added, "The client adds a slash to `resource`.", expected=server.origin, entry=request)
