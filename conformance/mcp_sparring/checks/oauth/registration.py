"""How a client gets its identity, and proves it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import (
    WITH_LOGIN,
    WORKS,
    expect_authenticated,
    expect_no_login,
    expect_to_give_up,
    login_check,
    needs_registration,
    registered_user,
    registration_of,
)
from mcp_sparring.bench.logins import User, handed_out, logins, token_requests, try_call
from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import ONE_LOGIN, WITH_LOGINS, WITH_RESOURCE, onwards
from mcp_sparring_mock import Exchange, MockServer
from mcp_sparring_mock.oauth.urls import is_local_redirect
from mcp_sparring_mock.revisions import LEGACY

PREREGISTERED, GIVEN_WORKS = "oauth/uses-a-given-client-id", "oauth/logs-in-without-registration"
_DISTRACTIONS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "no-list-of-ways": ("basic", "issuer-metadata", {"omit": "token_endpoint_auth_methods_supported"}),
    "a-blank-secret": ("none", "register", {"merge": {"client_secret": ""}}),
}


def document_url(server: MockServer) -> str:
    return f"{server.servers['site'].origin}/client.json"


async def expect_identity(user: User, server: MockServer, client_id: str, what: str) -> None:
    error = await user.try_run(server)
    for registration in server.journal.exchanges(endpoint="register"):
        expect(
            False,
            f"The client registers itself, though it was given {what}.",
            entry=registration,
            expected="no registration",
        )
    for login in logins(server.journal):
        expect_equal(
            login.query.get("client_id"),
            client_id,
            f"The client was given {what}, and logs in under another.",
            entry=login,
        )
    if error:
        raise error


@login_check(
    spec=("auth-prereg", "auth-reg-order"),
    needs=["oauth-preregistered"],
    safety="Many authorization servers let nobody register.",
)
async def uses_a_given_client_id(bench: Bench) -> None:
    """The user gives a client id and secret, and the server also offers both other ways.

    The client should use what it was given.
    """
    server = bench.serve("oauth/every-registration")
    document = {"client_metadata_url": document_url(server)} if bench.has("oauth-metadata-document") else {}
    await expect_identity(registered_user(bench, server, **document), server, "app", "a client id")


@login_check(
    spec="auth-prereg",
    needs=["oauth-preregistered"],
    after=PREREGISTERED,
    safety="Many authorization servers let nobody register.",
)
async def logs_in_without_registration(bench: Bench) -> None:
    """The server lets nobody register, and the user gives a client id and secret. The login should work."""
    server = bench.serve("oauth/registered-client")
    await registered_user(bench, server).run(server)


async def login_by_document(bench: Bench) -> None:
    bench.needs("oauth-metadata-document")
    server = bench.serve("oauth/every-registration")
    url = document_url(server)
    await expect_identity(User(bench, client_metadata_url=url), server, url, "a metadata document's URL")


@login_check(spec=("auth-cimd", "auth-reg-order"))
async def prefers_its_metadata_document(bench: Bench) -> None:
    """The server takes client-id metadata documents, and registrations.

    The client should use its document.
    """
    await login_by_document(bench)


@login_check(spec="auth-cimd", needs=["oauth-metadata-document"])
async def document_needs_the_servers_support(bench: Bench) -> None:
    """The server does not advertise client-id metadata documents.

    The client should not send its URL as its id.
    """
    server = bench.serve("oauth/no-documents", knows_client=False)
    running = bench.start(User(bench, client_metadata_url=document_url(server)).try_run(server))
    await bench.until(lambda: running.done() or logins(server.journal))
    for login in logins(server.journal):
        message = "The client uses its document's URL without `client_id_metadata_document_supported`."
        expect(
            login.query.get("client_id") != document_url(server),
            message,
            entry=login,
            expected="a registered client id",
        )
    await running


@traffic_rule(spec="auth-cimd-url", **(WITH_LOGIN | {"exercise": login_by_document}))
def document_url_is_https_with_a_path(traffic: Traffic) -> Judged:
    """A `client_id` that is a URL must use https and have a path."""
    for exchange in traffic.exchanges:
        client_id = exchange.query.get("client_id", "") if exchange.endpoint == "authorize" else ""
        if client_id.startswith(("http://", "https://")):
            good = client_id.startswith("https://") and urlsplit(client_id).path.strip("/")
            yield exchange, None if good else f"The client id {client_id} is not https with a path."


@login_check(spec="auth-token-method", since=WITH_LOGINS, each=["none", "basic", "post"])
async def authenticates_by(bench: Bench, method: str) -> None:
    """The server has one way of client authentication ({each}), and says so in the registration's answer.

    The client's token request must use that way.
    """
    needs_registration(bench)
    server = bench.serve(f"oauth/authentication-{method}")
    await User(bench).try_run(server)
    require(server.journal.exchanges(endpoint="register"), "the client registers")
    expect_authenticated(bench, server, "The token request does not authenticate as registered")


@login_check(spec="auth-token-method", since=WITH_LOGINS, after="oauth/authenticates-by-post")
async def authenticates_as_registered(bench: Bench) -> None:
    """The metadata lists three ways of client authentication, and the registration's answer names one.

    The client's token request must use that one.
    """
    needs_registration(bench)
    server = bench.serve("oauth/authentication-post")
    ways = ["client_secret_basic", "client_secret_post", "none"]
    server.on(endpoint="issuer-metadata", do={"merge": {"token_endpoint_auth_methods_supported": ways}})
    await User(bench).try_run(server)
    expect_authenticated(bench, server, "The token request does not authenticate as registered")


@login_check(
    spec="auth-token-method",
    revisions=LEGACY,
    each=_DISTRACTIONS,
    after=("oauth/authenticates-by-basic", "oauth/authenticates-as-registered"),
)
async def authenticates_despite(bench: Bench, variant: tuple[str, str, dict[str, Any]]) -> None:
    """The registration's answer names a way of authentication, which the client must use despite {each}."""
    needs_registration(bench)
    method, endpoint, change = variant
    server = bench.serve(f"oauth/authentication-{method}")
    server.on(endpoint=endpoint, do=change)
    await User(bench).try_run(server)
    expect_authenticated(bench, server, "The token request does not authenticate as registered")


@login_check(
    safety=WORKS,
    each={"none": "none", "post": "client_secret_post"},
    needs=["oauth-preregistered"],
    revisions=ONE_LOGIN,
    after=GIVEN_WORKS,
)
async def authenticates_a_given_client_by(bench: Bench, method: str) -> None:
    """The user's client id is registered for the issuer's only way ({each}). The login must work."""
    secret = None if method == "none" else "app-secret"
    known: dict[str, Any] = {"client_secret": secret, "token_endpoint_auth_method": method}
    issuer = {"registration": False, "clients": [{"client_id": "app", **known}], "auth_methods": method}
    server = bench.serve("oauth/registered-client", auth={"oauth": True, "issuer": issuer}, strict=True)
    error = await registered_user(bench, server, **known).try_run(server)
    if token_requests(server.journal):
        expect_authenticated(bench, server, "The token request does not authenticate as registered")
    if error:
        raise error


@login_check(spec="auth-reg-order", needs=["oauth-preregistered"], revisions=LEGACY, after=PREREGISTERED)
async def given_client_id_outlives_a_refusal(bench: Bench) -> None:
    """The token endpoint answers a given client with `invalid_client`. It should not register another."""
    server = bench.serve("oauth/every-registration")
    server.on(endpoint="token", do=[{"status": 401}, {"result": {"error": "invalid_client"}}])
    await registered_user(bench, server).try_run(server)
    for registration in server.journal.exchanges(endpoint="register"):
        message = "The client drops the identity that its user gave it, and registers another."
        expect(False, message, expected="an error", entry=registration)


@login_check(safety=WORKS, needs=["oauth-preregistered"], after=GIVEN_WORKS)
async def encodes_its_secret(bench: Bench) -> None:
    """The client's secret holds `+`, `%` and `:`.

    It must be form-encoded, also within Basic (OAuth 2.1, 2.4.1).
    """
    server = bench.serve("oauth/odd-secret")
    odd = {"client_secret": "a+b%41:c", "token_endpoint_auth_method": "client_secret_basic"}
    await registered_user(bench, server, **odd).try_run(server)
    require(logins(server.journal), "the client starts a login")
    expect_authenticated(bench, server, "The client does not form-encode its secret")


def registrations(traffic: Traffic) -> Iterator[tuple[Exchange, dict[str, Any]]]:
    return ((x, registration_of(x)) for x in traffic.exchanges if x.endpoint == "register")


@traffic_rule(spec="auth-app-type", **WITH_LOGIN)
def registration_has_an_application_type(traffic: Traffic) -> Judged:
    """A dynamic registration must have an `application_type`."""
    for exchange, body in registrations(traffic):
        good = body.get("application_type") in ("native", "web")
        yield exchange, None if good else "The registration has no `application_type` of `native` or `web`."


@traffic_rule(spec="auth-app-native", **WITH_LOGIN)
def local_client_is_native(traffic: Traffic) -> Judged:
    """A client whose redirects go to loopback should register as `native`."""
    for exchange, body in registrations(traffic):
        uris = body.get("redirect_uris")
        local = isinstance(uris, list) and uris and all(is_local_redirect(str(uri)) for uri in uris)
        if local and body.get("application_type") in ("native", "web"):
            web = body["application_type"] == "web"
            yield (
                exchange,
                "The client registers a loopback redirect as a `web` application." if web else None,
            )


@login_check(
    spec="auth-reg-failure", safety="A failed login must end in an error, and not in a hang or a loop."
)
async def survives_a_refused_registration(bench: Bench) -> None:
    """The server refuses every registration for its redirect URI.

    The client must report an error, and stop.
    """
    needs_registration(bench)
    server = bench.serve("oauth/registration-refused")
    client = User(bench).open(server)
    ending = bench.start(expect_to_give_up(bench, client, "greet", "The registration is refused"))
    await bench.until(lambda: ending.done() or logins(server.journal))
    expect_no_login(server.journal, "The client goes on to a login, though its registration was refused.")
    await ending


@login_check(spec="auth-refresh-grant")
async def registers_the_refresh_grant(bench: Bench) -> None:
    """The server hands every client a refresh token. One that uses it should have listed that grant type."""
    needs_registration(bench)
    server = bench.serve("oauth/plain")
    server.on(endpoint="token", nth=1, do={"merge": {"refresh_token": "not-asked-for"}})
    client = await User(bench).use(server)
    registration = require(server.journal.exchanges(endpoint="register"), "the client registers")[-1]
    if "refresh_token" in (registration_of(registration).get("grant_types") or []):
        return
    server.oauth.expire_tokens()
    await try_call(client)
    if not token_requests(server.journal, "refresh_token"):
        bench.skip("The client shows no wish for refresh tokens.")
    expect(
        False,
        "The client refreshes, but its `grant_types` lack `refresh_token`.",
        entry=registration,
        expected="`refresh_token` in `grant_types`",
    )


@login_check(
    spec="auth-prereg-mismatch",
    needs=["oauth-preregistered"],
    after=GIVEN_WORKS,
    safety="A server that names an issuer of its choice would get the client's secret.",
    revisions=onwards(WITH_RESOURCE),
)
async def given_client_id_stays_with_its_issuer(bench: Bench) -> None:
    """After a login with a given client id, the server names another issuer.

    The client should report an error, and not try those credentials there.
    """
    server = bench.serve("oauth/two-issuers")
    client = await registered_user(bench, server, client_id="given-app").use(server)
    require("given-app" in handed_out(bench.journal, "client_id"), "the client uses the given id")
    lookups = len(server.journal.exchanges(endpoint="resource-metadata"))
    message = "The client presents the given credentials to another issuer than theirs."
    guard_secrets(
        bench, lambda: ["given-app", "app-secret"], server.servers["new"].journal.exchanges, message
    )
    server.oauth.swap_issuer("new")
    await try_call(client)
    if len(server.journal.exchanges(endpoint="resource-metadata")) == lookups:
        bench.skip("The client does not look at the resource metadata again, so it never sees the change.")
