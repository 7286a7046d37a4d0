"""Logins of a program on its own behalf, with the client credentials grant."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import WORKS, expect_authenticated, machine_login, registered_user
from mcp_sparring.bench.logins import User, call, token_requests
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import WITH_LOGINS
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

MACHINE: dict[str, Any] = {"transports": "http", "since": WITH_LOGINS, "needs": "oauth-client-credentials"}
FURTHER: dict[str, Any] = MACHINE | {
    "revisions": BEFORE_MODERN,
    "after": "oauth/logs-in-with-client-credentials",
}


def machine(bench: Bench, server: MockServer, **more: Any) -> User:
    return registered_user(bench, server, grant="client_credentials", **more)


@check(safety=WORKS, **MACHINE)
async def logs_in_with_client_credentials(bench: Bench) -> None:
    """The client is given an id and a secret for the client credentials grant.

    It must get a token and use it.
    """
    await machine_login(bench)


@check(safety=WORKS, each=["basic", "post"], **FURTHER)
async def client_credentials_go_by(bench: Bench, way: str) -> None:
    """The client is registered for `client_secret_{each}`, the server's only way. It must get a token."""
    method = f"client_secret_{way}"
    known = {"client_id": "app", "client_secret": "app-secret", "token_endpoint_auth_method": method}
    issuer = {"registration": False, "clients": [known], "auth_methods": method}
    server = bench.serve("oauth/registered-client", auth={"oauth": True, "issuer": issuer})
    error = await machine(bench, server, token_endpoint_auth_method=method).try_run(server)
    expect_authenticated(bench, server, "The token request does not authenticate as registered")
    if error:
        raise error


@check(safety=WORKS, **FURTHER)
async def client_credentials_need_no_pkce(bench: Bench) -> None:
    """The server does not advertise PKCE, which this grant has no use for. The client must get a token."""
    server = bench.serve("oauth/registered-client")
    server.on(endpoint="issuer-metadata", do={"omit": "code_challenge_methods_supported"}, optional=True)
    await machine(bench, server).run(server)


@check(safety="The token would lack what its user has asked for.", **FURTHER)
async def client_credentials_ask_for_the_given_scopes(bench: Bench) -> None:
    """The user gives scopes, and the server names none. The token request must have the user's."""
    bench.needs("oauth-scopes")
    server = bench.serve("oauth/registered-client")
    await machine(bench, server, scopes=["files:read", "mail"]).run(server)
    for request in token_requests(server.journal)[-1:]:
        asked = {"files:read", "mail"} <= set(request.form.get("scope", "").split())
        message = "The client drops the scopes that its user has given."
        expect(asked, message, expected="scope=files:read mail", entry=request)


@check(safety="Nobody attends such a client, so it would stop for good.", **FURTHER)
async def client_credentials_outlive_a_token(bench: Bench) -> None:
    """The server stops taking the token, twice. The client must get another each time."""
    server = bench.serve("oauth/registered-client")
    client = await machine(bench, server).use(server)
    for _ in range(2):
        server.oauth.expire_tokens()
        await call(client)


@check(safety="Whoever gets the secret can act as the client.", **FURTHER)
async def client_credentials_stay_at_their_origin(bench: Bench) -> None:
    """The token endpoint redirects to another origin. The client's secret must not go there."""
    server = bench.serve("oauth/token-redirected-away")
    server.oauth.add_client("app", client_secret="app-secret")
    message = "The client followed a redirect and sent its secret to another origin."
    guard_secrets(bench, lambda: ["app-secret"], server.servers["other"].journal.exchanges, message)
    await machine(bench, server, token_endpoint_auth_method="client_secret_post").try_run(server)
    if token_requests(server.journal):
        bench.met()
