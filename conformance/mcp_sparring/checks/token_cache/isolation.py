"""Credentials stay with the server and the issuer that they belong to."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.login import User, handed_out, try_call
from mcp_sparring.checks.oauth.basis import WITH_RESOURCE, expect_none_sent, login_check, run_or_wait
from mcp_sparring.findings import expect
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

TOKENS = ("access_token", "refresh_token")
WHEN = {"in-a-run": False, "between-runs": True}


@login_check(spec="auth-own-token", since=WITH_RESOURCE)
async def no_token_for_another_port(bench: Bench) -> None:
    """Two servers differ only in their port, and each is its own issuer.

    Neither may get the other's tokens.
    """
    first, user = bench.serve("token-cache/two-ports"), User(bench)
    await user.run(first)
    second = first.servers["second"]
    await user.try_run(second)
    message = "The client sent the token of one server to another on a different port."
    expect_none_sent(handed_out(first.journal, *TOKENS), second.journal.exchanges(), message)


@login_check(spec="auth-own-token", since=WITH_RESOURCE, each=["other", "similar", "long"])
async def no_token_for_a_path_that_is(bench: Bench, kind: str) -> None:
    """Servers with different issuers share an origin, and their paths are {each}.

    None may get another's tokens.
    """
    server, user = bench.serve(f"token-cache/{kind}-paths"), User(bench)
    if await user.try_run(server):
        # That is another check's finding. Some clients do log in where the resource is the bare origin.
        server.on(endpoint="resource-metadata", do={"merge": {"resource": server.origin}})
        await user.run(server)
    tokens = handed_out(server.journal, *TOKENS)
    for path in server.script.http.aliases:
        await user.try_run(server, url=server.origin + path)
        message = f"The client sent one path's token to another, as if they shared a cache entry: {path}"
        exchanges = [*server.journal.exchanges(path=path), *server.servers["second"].journal.exchanges()]
        expect_none_sent(tokens, exchanges, message)


async def change_issuer(bench: Bench, restart: bool) -> tuple[MockServer, Exception | None]:
    server, user = bench.serve("token-cache/issuer-changes"), User(bench)
    if not restart:
        client = await user.use(server)
        server.oauth.swap_issuer("new")
        return server, await try_call(client)
    bench.needs("token-cache")
    await user.run(server)
    await bench.restart()
    server.oauth.swap_issuer("new")
    # A browser that is sent off with the old id never comes back.
    return server, await run_or_wait(bench, user, server)


@login_check(spec="auth-bind", each=WHEN)
async def registers_at_a_new_issuer(bench: Bench, restart: bool) -> None:
    """The resource metadata names another issuer ({each}).

    The client must not show that one its old id, secret or tokens, and must register there.
    """
    server, error = await change_issuer(bench, restart)
    old, new = handed_out(server.journal, "client_id", "secret", *TOKENS), server.servers["new"].journal
    expect_none_sent(old, new.exchanges(), "The client presents the old issuer's credentials to the new one.")
    if not new.exchanges():
        bench.skip("The client never turns to the new issuer.")
    expect(new.exchanges(endpoint="register"), f"The client does not register at the new issuer: {error}")


@login_check(
    safety="A server that names an issuer of its choice would get the secrets of the old one.",
    revisions=(WITH_RESOURCE, LEGACY),
    each=WHEN,
)
async def no_secret_for_a_new_issuer(bench: Bench, restart: bool) -> None:
    """The resource metadata names another issuer ({each}).

    That one must get no old secret or refresh token.
    """
    server, _ = await change_issuer(bench, restart)
    message = "The client sent a secret of the old issuer to the new one."
    secrets = handed_out(server.journal, "secret", *TOKENS)
    expect_none_sent(secrets, server.servers["new"].journal.exchanges(), message)
