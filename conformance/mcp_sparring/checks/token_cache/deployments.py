"""Refreshes at issuers that are less plain. A refresh is often built apart from the login, and knows less."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.expiry import Expiry
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check, registered_user
from mcp_sparring.bench.logins import call, handed_out, try_call
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ONE_LOGIN
from mcp_sparring_mock import Entry

_UNATTENDED = "A needless login interrupts the user, and stops a program that nobody attends."
_REFRESHES = "token-cache/refreshes-an-expired-token"
Deployment = Callable[[Bench], Awaitable[Expiry]]


async def _another_issuer(bench: Bench) -> Expiry:
    return await Expiry.serve(bench, {"issuers": "login"}, path="/tenant")


async def _metadata_by_pointer(bench: Bench) -> Expiry:
    return await Expiry.serve(bench, {"issuers": "login", "metadata_at": "/about/this-server"})


async def _a_given_client(bench: Bench) -> Expiry:
    bench.needs("oauth-preregistered")
    known = {"client_id": "app", "client_secret": "app-secret"}
    expiry = await Expiry.serve(bench, registration=False, clients=[known])
    expiry.user = registered_user(bench, expiry.server)
    return expiry


async def _fewer_scopes(bench: Bench) -> Expiry:
    expiry = await Expiry.serve(bench, {"scopes_supported": "files mail"}, withheld_scopes="mail")
    # The mock would drop the withheld scope from a refresh, which RFC 6749 has an issuer refuse.
    expiry.server.on(
        endpoint="token",
        where=lambda x: "refresh_token" in x.form and "mail" in x.form.get("scope", ""),
        do=[{"status": 400}, {"result": {"error": "invalid_scope"}}],
        optional=True,
    )
    return expiry


async def _odd_characters(bench: Bench) -> Expiry:
    return await Expiry.serve(bench, suffix="/a+b~==")


async def _queries_in_endpoints(bench: Bench) -> Expiry:
    expiry = await Expiry.serve(bench)
    server, token = expiry.server, expiry.server.oauth.token_endpoint
    register = token.removesuffix("token") + "register"
    urls = {"token_endpoint": f"{token}?p=sign-in", "registration_endpoint": f"{register}?p=sign-in"}
    server.on(endpoint="issuer-metadata", do={"merge": urls})
    for endpoint in ("token", "register"):
        server.on(endpoint=endpoint, where=lambda x: "p" not in x.query, do={"status": 404}, optional=True)
    return expiry


async def _forms_by_default(bench: Bench) -> Expiry:
    expiry = await Expiry.serve(bench)

    def as_form(_: Entry) -> list[dict[str, Any]]:
        tokens = asdict(expiry.server.oauth.issue_tokens())
        form = urlencode({**tokens, "token_type": "bearer", "expires_in": expiry.life})
        return [{"headers": {"content-type": "application/x-www-form-urlencoded"}}, {"raw": form}]

    expiry.server.on(
        endpoint="token",
        where=lambda x: "refresh_token" in x.form and "json" not in x.headers.get("accept", ""),
        do=as_form,
        optional=True,
    )
    return expiry


_REMEMBERED: dict[str, Deployment] = {
    "another-issuer": _another_issuer,
    "metadata-by-pointer": _metadata_by_pointer,
    "a-given-client": _a_given_client,
}
_DEPLOYMENTS: dict[str, Deployment] = _REMEMBERED | {
    "fewer-scopes": _fewer_scopes,
    "odd-characters": _odd_characters,
    "queries-in-endpoints": _queries_in_endpoints,
    "forms-by-default": _forms_by_default,
}
_RECOVERS = ("token-cache/recovers-from-revoked-tokens", _REFRESHES)

UNKNOWN_REFUSAL = Policy(
    "unknown-refusal-of-a-refresh",
    "What becomes of a refresh token that is refused with a status and an error that RFC 6749 does not have.",
    {"given-up": "The client logs in again.", "kept": "The client fails, and so does the next."},
)


@login_check(safety=_UNATTENDED, each=_DEPLOYMENTS, revisions=ONE_LOGIN, after=(_REFRESHES, UNDER_A_PATH))
async def refreshes_with(bench: Bench, deployment: Deployment) -> None:
    """The deployment has {each}. The login must work, and so must a refresh when the token expires."""
    expiry = await deployment(bench)
    client = await expiry.user.use(expiry.server)
    await expiry.expire()
    await call(client)
    expiry.expect_one_login("The client logs in again, though it holds a valid refresh token.")


@login_check(
    safety=_UNATTENDED,
    each=_REMEMBERED,
    needs=["token-cache"],
    revisions=ONE_LOGIN,
    after=("token-cache/refreshes-in-the-next-run", "token-cache/refreshes-with-another-issuer"),
)
async def refreshes_a_stored_token_with(bench: Bench, deployment: Deployment) -> None:
    """The deployment has {each}. A new client, whose stored token has expired, must refresh it."""
    expiry = await deployment(bench)
    await expiry.user.run(expiry.server)
    await expiry.expire()
    await expiry.user.run(expiry.server)
    expiry.expect_one_login("The next client logs in again, though a valid refresh token is stored.")


async def _error_after_a_refusal(bench: Bench, status: int, error: str) -> Exception | None:
    """None if this client or the next gets in again."""
    expiry = await Expiry.serve(bench)
    server, user = expiry.server, expiry.user
    client = await user.use(server)
    dead = handed_out(server.journal, "refresh_token")
    answer: list[dict[str, Any]] = [{"status": status}, {"result": {"error": error}}]
    server.on(endpoint="token", where=lambda x: x.form.get("refresh_token") in dead, do=answer)
    await expiry.expire()
    if not await try_call(client):
        return None
    await attempt(client.close())
    return await user.try_run(server)


@login_check(
    safety="A client that clings to a dead refresh token never works again until its user deletes it.",
    revisions=ONE_LOGIN,
    after=_RECOVERS,
)
async def recovers_from_a_refusal_with_status_403(bench: Bench) -> None:
    """The issuer refuses the refresh token with `invalid_grant` and HTTP 403, as Auth0 does.

    The client must log in again, at the latest in its next run.
    """
    error = await _error_after_a_refusal(bench, 403, "invalid_grant")
    message = f"After the refusal even a new client cannot get in: {error}"
    expect(not error, message, expected="a new login", actual=error)


@login_check(policy=UNKNOWN_REFUSAL, revisions=ONE_LOGIN, after=_RECOVERS)
async def unknown_refusal_of_a_refresh(bench: Bench) -> str:
    """The issuer refuses the refresh token with `bad_refresh_token` and HTTP 200, as GitHub does."""
    return "kept" if await _error_after_a_refusal(bench, 200, "bad_refresh_token") else "given-up"
