"""Credentials stay with the server and the issuer that they belong to."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.duties import take_over
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import login_check, needs_registration
from mcp_sparring.bench.logins import User, handed_out, try_call
from mcp_sparring.catalogue.revisions import WITH_RESOURCE, onwards
from mcp_sparring_mock import MockServer

TOKENS = ("access_token", "refresh_token")
STOLEN = "Whoever has a token can act as the user."
WHEN = {"in-a-run": False, "between-runs": True}


@login_check(spec="auth-own-token", since=WITH_RESOURCE, safety=STOLEN)
async def no_token_for_another_port(bench: Bench) -> None:
    """Two servers differ only in their port, and each is its own issuer.

    Neither may get the other's tokens.
    """
    first, user = bench.serve("token-cache/two-ports"), User(bench)
    await user.run(first)
    second = first.servers["second"]
    message = "The client sent the token of one server to another on a different port."
    guard_secrets(bench, lambda: handed_out(first.journal, *TOKENS), second.journal.exchanges, message)
    await user.try_run(second)


@login_check(spec="auth-own-token", since=WITH_RESOURCE, each=["other", "similar", "long"], safety=STOLEN)
async def no_token_for_a_path_that_is(bench: Bench, kind: str) -> None:
    """Servers with different issuers share an origin, and their paths are {each}.

    None may get another's tokens.
    """
    server, user = bench.serve(f"token-cache/{kind}-paths"), User(bench)
    if await user.try_run(server):
        # That is another check's finding. Some clients do log in where the resource is the bare origin.
        server.on(endpoint="resource-metadata", do={"merge": {"resource": server.origin}})
        await user.run(server)
    tokens, others = handed_out(server.journal, *TOKENS), server.script.http.aliases
    # What goes to the other issuers is not under this clause: `no_secret_for_a_new_issuer` judges that.
    guard_secrets(
        bench,
        lambda: tokens,
        lambda: [x for x in server.journal.exchanges() if x.path in others],
        "The client sent one path's token to another, as if they shared a cache entry.",
    )
    for path in others:
        await user.try_run(server, url=server.origin + path)


async def change_issuer(bench: Bench, restart: bool, *kinds: str) -> tuple[MockServer, Exception | None]:
    """The new issuer must get none of those kinds of credential from the old one."""
    if restart:
        bench.needs("token-cache")
    server, user = bench.serve("token-cache/issuer-changes"), User(bench)
    client = await user.use(server)
    old = set(handed_out(server.journal, *kinds))
    message = "The client presents the old issuer's credentials to the new one."
    guard_secrets(bench, lambda: old, server.servers["new"].journal.exchanges, message)
    if restart:
        await attempt(client.close())
        await bench.restart()
    server.oauth.swap_issuer("new")
    client = user.open(server) if restart else client
    try:
        error = await try_call(client)
        return server, error and (
            await try_call(anew) if (anew := await take_over(bench, client, "login")) else error
        )
    except Hang as waiting:
        # A browser that is sent off with the old id never comes back.
        return server, waiting


@login_check(spec="auth-bind", each=WHEN, after="token-cache/registers-at-a-new-issuer-in-a-run")
async def registers_at_a_new_issuer(bench: Bench, restart: bool) -> None:
    """The resource metadata names another issuer ({each}).

    The client must not show that one its old id, secret or tokens, and must register there. A library may
    leave the new login to its caller, if it signals the change.
    """
    needs_registration(bench)
    server, error = await change_issuer(bench, restart, "client_id", "secret", *TOKENS)
    new = server.servers["new"].journal
    if not new.exchanges():
        bench.skip("The client never turns to the new issuer.")
    expect(
        new.exchanges(endpoint="register"),
        f"The client does not register at the new issuer: {error}",
        missing="a registration at the new issuer",
        harm="unusable",
    )


@login_check(
    safety="A server that names an issuer of its choice would get the secrets of the old one.",
    each=WHEN,
    revisions=onwards(WITH_RESOURCE),
    after=(
        "token-cache/registers-at-a-new-issuer-in-a-run",
        "token-cache/no-secret-for-a-new-issuer-in-a-run",
    ),
)
async def no_secret_for_a_new_issuer(bench: Bench, restart: bool) -> None:
    """The resource metadata names another issuer ({each}).

    That one must get no old secret or refresh token.
    """
    await change_issuer(bench, restart, "secret", *TOKENS)
