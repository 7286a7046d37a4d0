"""What belongs to one party of a login must not reach another."""

import contextlib
from urllib.parse import parse_qs, urlsplit

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.bench.credentials import SECRET
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.leaks import guard_secrets, guard_unvisited
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check, run_or_wait
from mcp_sparring.bench.logins import User, handed_out, logins
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS, ONE_LOGIN
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import Journal

_STOLEN = "Whoever gets the code and its verifier can take the user's tokens."

OTHER_TOKENS = Policy(
    "token-of-another-type",
    "What becomes of a token whose type the client does not know. RFC 6749 would have it unused (7.1).",
    {"unused": "The client does not send it as a Bearer token.", "bearer": "It goes out as a Bearer token."},
)


def _codes(journal: Journal) -> list[str]:
    redirects = (login.response_headers.get("location", "") for login in logins(journal))
    return [code for url in redirects for code in parse_qs(urlsplit(url).query).get("code", [])]


@login_check(safety=_STOLEN, revisions=ONE_LOGIN)
async def code_stays_when_the_issuer_changes(bench: Bench) -> None:
    """While the user is at the login page, the server names another issuer. The code must not go there."""
    server = bench.serve("token-cache/issuer-changes")
    server.on(endpoint="authorize", nth=1, do={"oauth": {"swap_issuer": "new"}})
    message = "The client takes one issuer's code to another."
    guard_secrets(bench, lambda: _codes(server.journal), server.servers["new"].journal.exchanges, message)
    # A browser that is sent off with the old id never comes back.
    with contextlib.suppress(Hang):
        await User(bench).try_run(server)


@login_check(safety=_STOLEN, revisions=ONE_LOGIN, after=UNDER_A_PATH)
async def code_stays_when_discovery_fails(bench: Bench) -> None:
    """While the user is at the login page, the resource metadata goes. The code must not go to the server."""
    server = bench.serve("oauth/under-a-path")
    issuer = server.servers["login"].journal
    server.on(endpoint="resource-metadata", where=lambda _: logins(issuer), do={"status": 404}, optional=True)
    message = "The client takes the issuer's code to the MCP server."
    guard_secrets(bench, lambda: _codes(issuer), server.journal.exchanges, message)
    await run_or_wait(User(bench), server)
    require(logins(issuer), "the client starts a login")


@login_check(
    safety="One issuer could send the user on to another, and get the code that comes back.",
    revisions=ONE_LOGIN,
)
async def redirect_must_fit_its_issuer(bench: Bench) -> None:
    """Two issuers send no `iss`, and a login at one comes back to the redirect URI of the other.

    A client that keeps issuers apart by those URIs must not redeem the code (RFC 9700, 4.4.2.2).
    """
    other, user = bench.serve("oauth/no-iss", name="other"), User(bench)
    await user.run(other)
    if not user.shown:
        bench.skip("The client listens for the redirect itself.")
    foreign = require(logins(other.journal), "the client logs in")[0].query.get("redirect_uri", "")
    server, browse = bench.serve("oauth/no-iss"), user.handlers["authorize"]

    def is_apart() -> bool:
        return any(login.query.get("redirect_uri", "") != foreign for login in logins(server.journal))

    async def come_back_elsewhere(params: Json) -> Json:
        query = urlsplit((await browse(params))["redirect"]).query
        return {"redirect": f"{foreign}?{query}"}

    user.handlers = {"authorize": come_back_elsewhere}
    await run_or_wait(user, server)
    if not is_apart():
        bench.skip("The client has one redirect URI for all issuers.")
    guard_unvisited(bench, server, "The client redeems a code that came to another issuer's URI.", "token")


@login_check(
    safety="A key for the MCP server would reach its issuer, which is often another company's.",
    needs=["headers"],
    revisions=ONE_LOGIN,
    after=UNDER_A_PATH,
)
async def issuer_never_gets_the_headers(bench: Bench) -> None:
    """The user configures a key in a header, and the server also wants a login at another origin.

    No request to that origin may carry the key.
    """
    server = bench.serve("oauth/under-a-path")
    message = "The client sent a header that is configured for the MCP server to its issuer."
    guard_secrets(bench, lambda: [SECRET], server.servers["login"].journal.exchanges, message)
    await User(bench).run(server, headers={"X-API-Key": SECRET})


@login_check(
    safety="A server refuses a request with two credentials, so no login can mend a stale header.",
    needs=["headers"],
    sse=True,
    revisions=(ALWAYS, *ONE_LOGIN),
)
async def sends_one_authorization(bench: Bench) -> None:
    """The user has left a stale `authorization` header beside a login. No request may carry both tokens."""
    server = bench.serve("oauth/plain")
    await User(bench).try_run(server, headers={"authorization": "Bearer stale"})
    if not handed_out(server.journal, "access_token"):
        bench.skip("The client starts no login while that header is configured.")
    for request in server.journal.exchanges(endpoint="mcp"):
        sent = " ".join(request.headers.getlist("authorization"))
        expect(
            not ("stale" in sent and "sparring-access-" in sent),
            "The client sends the configured token and that of its login together.",
            expected="one of the two",
            entry=request,
        )


@login_check(policy=OTHER_TOKENS, revisions=ONE_LOGIN)
async def token_of_another_type(bench: Bench) -> str:
    """An issuer answers a code with the `token_type` `N_A`, which marks what is no access token."""
    server = bench.serve("oauth/plain")
    server.on(endpoint="token", do={"merge": {"token_type": "N_A"}})
    await User(bench).try_run(server)
    sent = [x.headers.get("authorization", "").lower() for x in server.journal.exchanges(endpoint="mcp")]
    return "bearer" if any(each.startswith("bearer sparring-access-") for each in sent) else "unused"
