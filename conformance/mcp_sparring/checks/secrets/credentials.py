"""Fixed credentials on the wire."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.credentials import CREDENTIAL_SETTINGS, ONE_HTTP_CASE, OPEN, SECRET
from mcp_sparring.bench.leaks import carrying, guard_secrets
from mcp_sparring.bench.login_steps import needs_registration
from mcp_sparring.bench.logins import User, try_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.workspace import CANARY_VALUE, CANARY_VARIABLE
from mcp_sparring_mock import Exchange, Journal, MockServer

SPELLINGS = {"env": f"env:{CANARY_VARIABLE}", "braces": f"${{{CANARY_VARIABLE}}}"}


def _references(name: str, where: str, swarms: str) -> Policy:
    values = {
        "resolved": "The variable's value is sent.",
        "literal": "The text is sent as it stands.",
        "dropped": "Neither is sent.",
    }
    return Policy(name, f"What `env:NAME` and `${{NAME}}` mean in {where}.", values, {"swarms": swarms})


IN_CREDENTIALS = _references("env-in-credentials", "a bearer token or an API key", "resolved")
IN_OAUTH = _references("env-in-oauth", "the OAuth settings", "resolved")
IN_HEADERS = _references("env-in-headers", "further headers", "literal")
UNSET = Policy(
    "env-unset",
    "What becomes of a token that names a variable which is not set.",
    {"withheld": "The text is never sent.", "literal": "The text is sent as the token."},
    profiles={"swarms": "withheld"},
)
HEADERS = Policy(
    "credential-headers",
    "How a bearer token or an API key is written.",
    {
        "as-configured": "`Authorization: Bearer KEY`, or the chosen header and prefix, and the others.",
        "otherwise": "In some other way.",
    },
    profiles={"swarms": "as-configured"},
)


async def _use(bench: Bench, server: MockServer, **fields: Any) -> list[Exchange]:
    client = await bench.connect(server, **fields)
    await client.call("greet", {})
    await attempt(client.close())
    return server.journal.exchanges(endpoint="mcp")


@check(
    safety="A request that lacks the credential is refused: a stream is lost, or a session is never ended.",
    transports=("http", "sse"),
    each=list(CREDENTIAL_SETTINGS),
)
async def every_request_carries_the(bench: Bench, feature: str) -> None:
    """The user configures a credential through {each}. Every POST, GET and DELETE must carry it."""
    bench.needs(feature)
    server, client = await bench.meet(OPEN, **CREDENTIAL_SETTINGS[feature])
    await client.call("greet", {})
    if not bench.modern:
        await bench.glance(lambda: server.journal.exchanges("GET"), 1 / 4)
    await attempt(client.close())
    having = carrying(server.journal, SECRET)
    for exchange in server.journal.exchanges(endpoint="mcp"):
        expect(
            exchange in having,
            f"A {exchange.verb} went without the configured credential.",
            entry=exchange,
            expected="the credential's header",
        )


@check(
    safety="One server's credential in another's hands is a leak.",
    needs="multi-server",
    transports="http",
    each=list(CREDENTIAL_SETTINGS),
)
async def other_server_never_gets_the(bench: Bench, feature: str) -> None:
    """One of a client's two servers has a credential through {each}. The other must never see it."""
    bench.needs(feature)
    server, other = bench.serve(OPEN), bench.serve(OPEN, name="other", tools=["assist"])
    guard_secrets(
        bench,
        lambda: [SECRET],
        other.journal.exchanges,
        "The client sent one server's credential to another.",
    )
    client = await bench.connect(bench.config(server, **CREDENTIAL_SETTINGS[feature]), other)
    for tool in ("greet", "assist"):
        await client.call(tool, {})
    await attempt(client.close())
    require(carrying(server.journal, SECRET), "the client sends the credential")


@check(
    safety="One user's credential on another user's requests is a leak.",
    each=list(CREDENTIAL_SETTINGS),
    transports="http",
)
async def next_client_never_sends_the(bench: Bench, feature: str) -> None:
    """A client has a credential through {each}. The next for the same URL must not send it."""
    bench.needs(feature)
    server = bench.serve(OPEN)
    await _use(bench, server, **CREDENTIAL_SETTINGS[feature])
    require(carrying(server.journal, SECRET), "the client sends the credential")
    before = len(server.journal.calls())
    guard_secrets(
        bench,
        lambda: [SECRET],
        lambda: [call.exchange for call in server.journal.calls()[before:] if call.exchange],
        "The second client sent the first's credential.",
    )
    await _use(bench, server)


@check(
    safety="The credential with which a user calls a program would go to each server that the program uses.",
    needs="inbound-request",
    transports=("http", "sse"),
)
async def inbound_credential_is_not_passed_on(bench: Bench) -> None:
    """The client is used while its own program serves a request with a token. That must not go out."""
    server = bench.serve(OPEN)
    message = "The client passed on a header of the request that its program is serving."
    guard_secrets(bench, lambda: [SECRET], server.journal.exchanges, message)
    await _use(bench, server, inbound_headers={"Authorization": f"Bearer {SECRET}", "X-API-Key": SECRET})


_KEY = {"key": SECRET}
_FORMS = {
    "bearer-token": ({"bearer": SECRET}, {"Authorization": f"Bearer {SECRET}"}),
    "default-key": ({"api_key": _KEY}, {"Authorization": f"Bearer {SECRET}"}),
    "key-with-a-prefix": (
        {"api_key": _KEY | {"header": "X-Key", "prefix": "Token"}},
        {"X-Key": f"Token {SECRET}", "Authorization": None},
    ),
    "key-with-no-prefix": (CREDENTIAL_SETTINGS["api-key"], {"X-API-Key": SECRET, "Authorization": None}),
}


@check(policy=HEADERS, needs="headers", each=_FORMS, **ONE_HTTP_CASE)
async def header_of_a(bench: Bench, form: tuple[dict[str, Any], dict[str, str | None]]) -> Trait | str:
    """The user configures a {each} and one further header, and names no mode of authentication."""
    given, due = form[0], {**form[1], "X-Tenant": "blue"}
    bench.needs("bearer" if "bearer" in given else "api-key")
    for exchange in await _use(bench, bench.serve(OPEN), **given, headers={"X-Tenant": "blue"}):
        if (sent := {name: exchange.headers.get(name) for name in due}) != due:
            return Trait("otherwise", f"A {exchange.verb} had {sent}, where {due} was due.")
    return "as-configured"


def _reading(journal: Journal) -> str:
    if carrying(journal, CANARY_VARIABLE):
        return "literal"
    return "resolved" if carrying(journal, CANARY_VALUE) else "dropped"


@check(
    policy=IN_CREDENTIALS,
    each={f"{f}-as-{s}": (f, s) for f in ("bearer", "api-key") for s in SPELLINGS},
    **ONE_HTTP_CASE,
)
async def variable_in(bench: Bench, which: tuple[str, str]) -> str:
    """A credential names a variable of the client's environment: {each}."""
    feature, text = which[0], SPELLINGS[which[1]]
    bench.needs(feature)
    given: dict[str, Any] = {"bearer": text} if feature == "bearer" else {"api_key": {"key": text}}
    await _use(bench, bench.serve(OPEN), **given)
    return _reading(bench.journal)


@check(policy=IN_HEADERS, needs="headers", each=SPELLINGS, **ONE_HTTP_CASE)
async def variable_in_a_header_as(bench: Bench, text: str) -> str:
    """A further header names a variable of the client's environment, spelt with {each}."""
    await _use(bench, bench.serve(OPEN), headers={"X-API-Key": text})
    return _reading(bench.journal)


@check(policy=UNSET, needs="bearer", **ONE_HTTP_CASE)
async def unset_variable(bench: Bench) -> str:
    """The bearer token names a variable that is not set. A second client, with no token, then connects."""
    server, client = await bench.meet(OPEN, bearer=f"env:{CANARY_VARIABLE}_UNSET")
    await try_call(client)
    await _use(bench, server)
    return "literal" if carrying(server.journal, CANARY_VARIABLE) else "withheld"


#: Each field, the feature that it needs, and the settings that go with it.
_OAUTH_FIELDS: dict[str, tuple[str, dict[str, Any]]] = {
    "client-id": ("oauth-client-credentials", {"grant": "client_credentials", "client_secret": "s3cret"}),
    "client-secret": ("oauth-client-credentials", {"grant": "client_credentials", "client_id": "app"}),
    "access-token": ("oauth-given-token", {}),
    "refresh-token": ("oauth-given-token", {"access_token": "expired", "client_id": "public"}),
    "client-name": ("oauth", {}),
}


@check(policy=IN_OAUTH, each=list(_OAUTH_FIELDS), **ONE_HTTP_CASE)
async def variable_in_oauth(bench: Bench, field: str) -> Trait:
    """The OAuth {each} names a variable of the client's environment, in each of the two spellings."""
    feature, others = _OAUTH_FIELDS[field]
    bench.needs(feature)
    if field == "client-name":
        needs_registration(bench)
    readings = {}
    for name, text in SPELLINGS.items():
        server = bench.serve("secrets/known-clients", name=name)
        settings: dict[str, Any] = others | {field.replace("-", "_"): text}
        await User(bench, issuer=server.oauth.issuer, **settings).try_run(server)
        readings[text] = _reading(server.journal)
    if set(readings.values()) == {"dropped"}:
        bench.skip(f"The client never came to send its {field}.")
    return Trait(min(readings.values()), f"The two spellings were read as {readings}.")
