"""A login that is refused must tell its caller why."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check, needs_registration, registration_of
from mcp_sparring.bench.logins import User, logins
from mcp_sparring.bench.reasons import expect_told_apart, failure_of
from mcp_sparring.catalogue.revisions import ONE_LOGIN


def _refusal(status: int, error: str) -> list[dict[str, Any]]:
    return [{"status": status}, {"result": {"error": error, "error_description": f"It is {error}"}}]


def _redirect(error: str) -> list[dict[str, Any]]:
    return [{"omit": "code"}, {"merge": {"error": error, "error_description": f"It is {error}"}}]


_REFUSALS = {
    "register": (
        "register",
        {e: _refusal(400, e) for e in ("invalid_redirect_uri", "invalid_client_metadata")},
    ),
    "authorize": ("authorize", {e: _redirect(e) for e in ("access_denied", "temporarily_unavailable")}),
    "token": ("token", {e: _refusal(400, e) for e in ("invalid_scope", "invalid_target")}),
    # GitHub answers so.
    "token-with-status-200": ("token", {e: _refusal(200, e) for e in ("invalid_scope", "invalid_request")}),
}


@login_check(
    safety="A user who is not told why a login was refused cannot mend it.",
    each=_REFUSALS,
    revisions=ONE_LOGIN,
    after=("oauth/denied-login-is-an-error", "oauth/tells-refusals-apart-at-token"),
)
async def tells_refusals_apart_at(bench: Bench, variant: tuple[str, dict[str, Any]]) -> None:
    """Two logins are refused for different reasons ({each}). The caller's two errors must differ."""
    endpoint, refusals = variant
    if endpoint == "register":
        needs_registration(bench)
    server, failures = bench.serve("oauth/plain"), {}
    for error, answer in refusals.items():
        server.on(endpoint=endpoint, do=answer)
        client = User(bench).open(server)
        failures[f"`{error}`"] = await failure_of(bench, client, "greet")
        await attempt(client.close())
        if client.events("signal"):
            bench.skip("The client leaves the reading of this refusal to its caller.")
    expect_told_apart(bench, failures)


@login_check(
    safety="A user who is told that a server has no metadata will not think of trying again later.",
    each={
        "resource-with-503": ("resource-metadata", {"status": 503}),
        "resource-with-no-response": ("resource-metadata", {"close": "connection"}),
        "issuer-with-503": ("issuer-metadata", {"status": 503}),
    },
    revisions=ONE_LOGIN,
    after=UNDER_A_PATH,
)
async def tells_an_outage_of_the(bench: Bench, variant: tuple[str, dict[str, Any]]) -> None:
    """Metadata is absent for one login, and out of order for the next ({each}). The errors must differ."""
    endpoint, outage = variant
    server, failures = bench.serve("oauth/under-a-path"), {}
    for what, answer in {"metadata that is absent": {"status": 404}, "an outage": outage}.items():
        (server if endpoint == "resource-metadata" else server.servers["login"]).on(
            endpoint=endpoint, do=answer
        )
        client = User(bench).open(server)
        try:
            failures[what] = await failure_of(bench, client, "greet")
        except Hang:
            if not bench.journal.exchanges(path="/authorize"):
                raise
            bench.skip("The client's browser is sent to a default endpoint, and never comes back.")
        await attempt(client.close())
    expect_told_apart(bench, failures)


@login_check(
    safety="Issuers hold a client to the scopes that it has registered, and refuse the login.",
    revisions=ONE_LOGIN,
    after="oauth/asks-for-the-challenged-scopes",
)
async def registers_the_scopes_that_it_asks_for(bench: Bench) -> None:
    """The challenge and the metadata name different scopes. Registered ones must cover the login's."""
    needs_registration(bench)
    scopes = {"scopes": "files:write", "scopes_supported": "files:read"}
    server = bench.serve("oauth/plain", auth={"oauth": scopes})
    await User(bench).try_run(server)
    login = require(logins(server.journal), "the client starts a login")[0]
    earlier = [x for x in server.journal.exchanges(endpoint="register") if x.index < login.index]
    registered = str(registration_of(require(earlier, "the client registers")[-1]).get("scope") or "").split()
    extra = set(login.query.get("scope", "").split()) - {*registered}
    message = f"The client registers with the scopes {registered}, and then asks for {sorted(extra)}."
    expect(
        not (registered and extra),
        message,
        entry=login,
        expected="a registration with every scope of the login, or with none",
    )
