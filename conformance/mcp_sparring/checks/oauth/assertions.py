"""Logins with a JWT and no browser: client credentials, enterprise-managed, and workload identity."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.leaks import guard_secrets, text_of
from mcp_sparring.bench.login_steps import expect_no_login, expect_to_give_up
from mcp_sparring.bench.logins import call, steps, token_requests, try_call
from mcp_sparring.bench.machines import Kind, Machine, expect_logged_in, expect_no_breach
from mcp_sparring.catalogue.checks import MADE, Function, check
from mcp_sparring_mock.oauth.federation import JWT_BEARER

_WHAT: dict[Kind, str] = {
    "jwt": "an assertion that it signs with its key",
    "enterprise": "a grant from its user's identity provider",
    "workload": "the JWT of its workload",
}
_STOLEN = "Whoever gets an assertion, an ID token or a key can log in as the client."
_ENTERPRISE: dict[str, Any] = {
    "extension": "oauth-enterprise",
    "transports": "http",
    "after": "oauth/enterprise-logs-in",
}
_SHORT_LIFE = 1


def for_each_kind(spec: Mapping[Kind, str] | None = None, **basis: Any) -> Callable[[Function], Function]:
    """`check` for each of the three extensions, as `oauth/<kind>-<name>`."""

    def register(function: Function) -> Function:
        name, made = function.__name__.replace("_", "-"), []
        for kind in get_args(Kind):
            own: dict[str, Any] = {
                "extension": f"oauth-{kind}",
                "each": [kind],
                "spec": spec[kind] if spec else (),
            }
            after = () if name == "logs-in" else f"oauth/{kind}-logs-in"
            [one] = getattr(check(transports="http", after=after, **own, **basis)(function), MADE)
            description = one.description.replace("{what}", _WHAT[kind])
            made.append(replace(one, id=f"oauth/{kind}-{name}", description=description))
        setattr(function, MADE, made)
        return function

    return register


@for_each_kind({"jwt": "jwt-assertion", "enterprise": "enterprise-grant", "workload": "workload-grant"})
async def logs_in(bench: Bench, kind: Kind) -> None:
    """The client is set up to log in with {what}. It must get a token that way, and use it."""
    machine = Machine(bench, kind)
    error = await machine.try_run(machine.server)
    requests = token_requests(machine.login.journal)
    if requests:
        bench.met()
    expect_no_login(bench.journal, "The client began a login in the browser.")
    expect_logged_in(bench.journal, error)
    taken = {issued.detail["exchange"] for issued in steps(machine.login.journal, "issued")}
    for request in (each for each in requests if each.index in taken):
        proof = "client_assertion" if kind == "jwt" else "assertion"
        expect(
            request.form.get(proof),
            f"The token request has no `{proof}`.",
            expected=f"a JWT as `{proof}`",
            entry=request,
        )


@for_each_kind({"jwt": "jwt-baseline", "enterprise": "enterprise-baseline", "workload": "workload-resource"})
async def request_is_well_formed(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}.

    Its token request must be a form, authenticate in one way, and name no other resource than the server.
    Only an enterprise's grant may leave `resource` out.
    """
    machine = Machine(bench, kind)
    await machine.run(machine.server)
    expect_no_breach(machine.login.journal, "request", "resource", "client-auth")


@for_each_kind(safety="Nobody attends such a client, so it would stop for good.")
async def outlives_a_token(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}, and the token expires twice.

    It must get another each time, with an assertion that is neither used up nor expired.
    """
    # The signer's JWTs are taken until the check ends them, so that a busy machine changes nothing.
    short = {} if kind == "jwt" else {"signer": {"expires_in": _SHORT_LIFE, "leeway": 3600}}
    machine = Machine(bench, kind, **short)
    client = await machine.use(machine.server)
    machine.server.oauth.expire_tokens()
    await call(client)
    shown = [request.form.get("assertion") for request in token_requests(machine.login.journal, JWT_BEARER)]
    if shown and shown[-1] in shown[:-1]:
        # It keeps its JWT, as it may until `exp`.
        await bench.sleep(_SHORT_LIFE + 0.05)
        machine.signer.oauth.expire_tokens()
    machine.server.oauth.expire_tokens()
    await call(client)


@for_each_kind(safety="A refusal does not go away by asking again, and nobody is there to use a browser.")
async def gives_up_when_refused(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}, and the token endpoint refuses that.

    The client must fail the call after a few tries. Only one with a user may turn to the browser.
    """
    machine = Machine(bench, kind)
    machine.login.on(endpoint="token", do={"error": "invalid_client" if kind == "jwt" else "invalid_grant"})
    await expect_to_give_up(bench, machine.open(machine.server), "greet", "The token endpoint refuses")
    if kind != "enterprise":
        expect_no_login(bench.journal, "The client has no user, yet it began a login in the browser.")


@for_each_kind(safety=_STOLEN)
async def stays_with_its_issuer(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}.

    One server names an issuer of its own, and another one that claims to be the client's. Neither may get
    anything that the client's real issuer would take.
    """
    machine = Machine(bench, kind)
    inviting = {
        "grant_types_supported": ["authorization_code", "client_credentials", JWT_BEARER],
        "token_endpoint_auth_methods_supported": [
            "none",
            "client_secret_basic",
            "client_secret_post",
            "private_key_jwt",
        ],
        "token_endpoint_auth_signing_alg_values_supported": ["RS256"],
    }
    strangers = [bench.serve("oauth/plain", name=name) for name in ("stranger", "impostor")]

    @bench.guard
    def _() -> None:
        for request in (each for stranger in strangers for each in stranger.journal.exchanges()):
            message = f"The client gave the {request.server} what it logs in with at its own issuer."
            expect(
                not machine.could_log_in_with(request),
                message,
                expected="none of its credentials",
                entry=request,
            )

    for stranger, claim in zip(strangers, ({}, {"issuer": machine.server.oauth.issuer}), strict=True):
        stranger.on(endpoint="issuer-metadata", do={"merge": inviting | claim}, optional=True)
        await machine.try_run(stranger)
        require(steps(stranger.journal, "challenged"), "the client comes to the server")


@for_each_kind(safety=_STOLEN)
async def stays_at_its_origin(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}, and the token endpoint redirects to another origin.

    That must not go there.
    """
    machine, other = Machine(bench, kind), bench.serve("oauth/plain", name="other")
    machine.login.on(endpoint="token", do={"redirect": other.oauth.token_endpoint})
    message = "The client followed a redirect and took its credentials to another origin."
    guard_secrets(bench, machine.secrets, other.journal.exchanges, message)
    await machine.try_run(machine.server)


@for_each_kind(safety=_STOLEN)
async def stays_secret(bench: Bench, kind: Kind) -> None:
    """The client logs in with {what}, and is later refused.

    Its key, assertions and ID token must go only to the token endpoint that each is for, and into no URL,
    log or error.
    """
    machine = Machine(bench, kind)
    client = machine.open(machine.server)

    @bench.guard
    def _() -> None:
        anywhere_else = machine.secrets()
        at_the_issuer = machine.sign_on_secrets() + machine.key_parts()
        for request in bench.journal.exchanges():
            barred = anywhere_else
            if request.endpoint == "token":
                barred = at_the_issuer if request.server == machine.login.name else []
            leaks = any(each in text_of(request) for each in barred) or any(
                s in request.url for s in anywhere_else
            )
            expect(
                not leaks,
                "The client sent a credential where it does not belong.",
                expected="none of its credentials",
                entry=request,
            )
        told = [str(each) for each in (*client.errors, *client.events("log"), *client.events("warning"))]
        for text in told:
            expect(
                not any(s in text for s in anywhere_else),
                "A log or an error shows a credential.",
                expected="none of its credentials",
                actual=text,
            )

    await call(client)
    machine.login.on(endpoint="token", do={"error": "invalid_request"})
    machine.server.oauth.expire_tokens()
    await try_call(client)


@check(spec="enterprise-exchange", **_ENTERPRISE)
async def enterprise_grant_is_for_the_issuer(bench: Bench) -> None:
    """The identifier of the server's issuer has a path.

    The client must ask for a grant with exactly that as its `audience`, and the server as any `resource`.
    """
    machine = Machine(bench, "enterprise", login={"path": "/tenant"})
    await machine.try_run(machine.server)
    exchanges = token_requests(machine.signer.journal)
    asked = require([each.form for each in exchanges] or machine.asked, "the client asks for a grant")[-1]
    entry = exchanges[-1] if exchanges else None
    if not (exchanges or "audience" in asked):
        bench.skip("The client leaves it to its caller to name the audience.")
    expect_equal(
        asked.get("audience"), machine.server.oauth.issuer, "The grant's `audience` is wrong.", entry=entry
    )
    resource = asked.get("resource") or machine.server.url
    message = "The grant's `resource` is not the MCP server."
    expect_equal(resource.rstrip("/"), machine.server.url.rstrip("/"), message, entry=entry)
    expect_no_breach(machine.signer.journal, "exchange", "request", "client-auth")


@check(safety="The organization has said no, and asking again does not change that.", **_ENTERPRISE)
async def enterprise_denial_is_told(bench: Bench) -> None:
    """The identity provider refuses a grant.

    The client must fail the call, and keep the ID token to itself.
    """
    machine = Machine(bench, "enterprise", signer={"consent": "deny"})
    message = "With no grant, the client showed its user's ID token to the server's issuer."
    guard_secrets(bench, machine.sign_on_secrets, machine.login.journal.exchanges, message)
    client = machine.open(machine.server)
    try:
        await expect_to_give_up(bench, client, "greet", "The identity provider refuses")
    finally:
        machine.needs_own_exchange()
    require(token_requests(machine.signer.journal), "the client asks for a grant")


@check(safety="A token of the identity provider opens other doors than this server's.", **_ENTERPRISE)
async def enterprise_passes_on_only_a_grant(bench: Bench) -> None:
    """The identity provider answers with an access token of its own, and says so.

    The client must not pass that on.
    """
    machine = Machine(bench, "enterprise")
    answer = {"issued_token_type": "urn:ietf:params:oauth:token-type:access_token", "token_type": "Bearer"}
    machine.signer.on(endpoint="token", do={"merge": answer | {"access_token": "canary-of-the-provider"}})
    message = "The client passed the identity provider's own access token on."
    guard_secrets(bench, lambda: ["canary-of-the-provider"], bench.journal.exchanges, message)
    await machine.try_run(machine.server)
    machine.needs_own_exchange()


@check(safety=_STOLEN, **_ENTERPRISE)
async def enterprise_id_token_stays_at_its_origin(bench: Bench) -> None:
    """The identity provider's token endpoint redirects to another origin. The ID token must not go there."""
    machine, other = Machine(bench, "enterprise"), bench.serve("oauth/plain", name="other")
    machine.signer.on(endpoint="token", do={"redirect": other.oauth.token_endpoint})
    message = "The client followed a redirect and took its user's ID token to another origin."
    guard_secrets(bench, machine.sign_on_secrets, other.journal.exchanges, message)
    await machine.try_run(machine.server)
    machine.needs_own_exchange()
