"""Every answer of a login, in the forms that the RFCs allow and that deployments use."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.bench.login_steps import (
    UNDER_A_PATH,
    WORKS,
    login_check,
    needs_openid,
    needs_registration,
    registered_user,
)
from mcp_sparring.bench.logins import User, call, logins, token_requests
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ONE_LOGIN
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock.revisions import LEGACY
from mcp_sparring_mock.script import load_script
from mcp_sparring_mock.script.auth import Auth, Issuer

ONCE: dict[str, Any] = {"safety": WORKS, "revisions": ONE_LOGIN, "after": UNDER_A_PATH}
_PAGE = "{{mock.origin}}/about"
_WITH_CHARSET = {"headers": {"content-type": "application/json;charset=UTF-8"}}
#: As long as a JWT with many claims, and with every character that RFC 6750 allows.
_LONG_TOKEN = "aZ09-._~+/" * 400 + "=="

RESOURCE_METADATA: dict[str, Json] = {
    "every-field": {
        "merge": {
            "resource_name": "Team tools",
            "resource_name#fr": "Outils de l'équipe",
            "bearer_methods_supported": ["query", "body", "header"],
            "resource_signing_alg_values_supported": ["ES256"],
            "authorization_details_types_supported": ["payment"],
            "dpop_signing_alg_values_supported": ["ES256"],
            "dpop_bound_access_tokens_required": False,
            "tls_client_certificate_bound_access_tokens": False,
            "x_vendor": {"plan": None},
        }
        | dict.fromkeys(
            ("jwks_uri", "resource_documentation", "resource_policy_uri", "resource_tos_uri"), _PAGE
        ),
        **_WITH_CHARSET,
    },
    "fewest-fields": {"omit": "bearer_methods_supported"},
    "empty-scopes": {"merge": {"scopes_supported": []}},
}
ISSUER_METADATA: dict[str, Json] = {
    "every-field": {
        "merge": {
            "response_modes_supported": ["form_post", "fragment", "query"],
            "token_endpoint_auth_signing_alg_values_supported": ["RS256", "ES256"],
            "ui_locales_supported": ["en-US"],
            "revocation_endpoint_auth_methods_supported": ["tls_client_auth"],
            "request_parameter_supported": True,
            "require_pushed_authorization_requests": False,
            "mtls_endpoint_aliases": {"token_endpoint": _PAGE},
            "x_vendor": {"plan": None},
        }
        | dict.fromkeys(("jwks_uri", "service_documentation", "op_policy_uri", "op_tos_uri"), _PAGE)
        | {f"{name}_endpoint": _PAGE for name in ("revocation", "introspection", "device_authorization")},
        **_WITH_CHARSET,
    },
    "documents-on-offer": {"merge": {"client_id_metadata_document_supported": True}},
    "fewest-fields": {"omit": ["grant_types_supported", "token_endpoint_auth_methods_supported"]},
    "unknown-values-first": {
        "merge": {
            "response_types_supported": ["none", "code id_token", "token", "code"],
            "code_challenge_methods_supported": ["plain", "S256"],
            "grant_types_supported": ["urn:example:grant", "implicit", "refresh_token", "authorization_code"],
            "token_endpoint_auth_methods_supported": [
                *("tls_client_auth", "client_secret_jwt"),
                *("client_secret_post", "client_secret_basic", "none"),
            ],
        }
    },
}
REGISTRATIONS: dict[str, Json] = {
    "every-field": {
        "merge": {
            "registration_access_token": "for-managing-the-registration",
            "client_name#fr": "Client",
            "contacts": [],
            "software_id": "7",
            "jwks": {"keys": []},
            "x_vendor": {"plan": None},
        }
        | dict.fromkeys(("registration_client_uri", "logo_uri", "tos_uri", "policy_uri"), _PAGE),
        **_WITH_CHARSET,
    },
    "fewest-fields": {"omit": ["client_id_issued_at", "client_name", "application_type", "scope"]},
    "other-values": {
        "merge": {
            "client_name": "Unverified application",
            "application_type": "web",
            "client_id_issued_at": 4_102_444_800,
            "client_secret_expires_at": 4_102_448_400,
        }
    },
    "more-than-was-asked": {
        "merge": {
            "grant_types": [
                "authorization_code",
                "refresh_token",
                "urn:ietf:params:oauth:grant-type:device_code",
            ],
            "response_types": ["code", "none"],
        }
    },
}
TOKENS: dict[str, Json] = {
    "every-field": {
        "merge": {"id_token": "e30.e30.e30", "refresh_expires_in": 0, "x": None},
        **_WITH_CHARSET,
    },
    "other-scopes": {"merge": {"scope": "openid https://example.com/auth/files.read"}},
    "a-life-of-a-century": {"merge": {"expires_in": 3_155_760_000}},
    "a-long-token": {"merge": {"access_token": _LONG_TOKEN}},
}
#: No RFC provides for these, yet deployed servers send them.
LOOSE: dict[str, tuple[str, Json]] = {
    "nulls-in-a-token": (
        "token",
        {"merge": dict.fromkeys(("refresh_token", "scope", "expires_in", "id_token"))},
    ),
    "a-life-as-text": ("token", {"merge": {"expires_in": "3599"}}),
    "nulls-in-metadata": (
        "issuer-metadata",
        {"merge": dict.fromkeys(("scopes_supported", "revocation_endpoint"))},
    ),
    "nulls-in-a-registration": ("register", {"merge": dict.fromkeys(("scope", "logo_uri", "client_uri"))}),
    "blanks-in-a-registration": ("register", {"merge": dict.fromkeys(("logo_uri", "tos_uri"), "")}),
    "a-life-with-a-fraction": ("token", {"merge": {"expires_in": 3599.5}}),
    "only-an-id-in-a-registration": (
        "register",
        {"omit": ["redirect_uris", "grant_types", "response_types"]},
    ),
    "status-201-for-a-token": ("token", {"status": 201}),
    "no-token-type": ("token", {"omit": "token_type"}),
    "status-200-for-a-registration": ("register", {"status": 200}),
}
_NO_METADATA: dict[str, Json] = {
    "a-web-page": {"status": 200, "headers": {"content-type": "text/html"}, "raw": "<html>Welcome</html>"},
    "status-502": {"status": 502},
}

LOOSE_ANSWERS = Policy(
    "loose-login-answers",
    "What becomes of an answer in a login that departs from its RFC in a way that deployed servers do.",
    {"taken": "The login works.", "error": "The login fails."},
)
ASKS_FOR_JSON = Policy(
    "metadata-accept",
    "What the client asks for when it fetches an issuer's metadata. Some frameworks choose the format by it.",
    {"json": "JSON, so the login works.", "anything": "No format, and it cannot read the one that it gets."},
)


async def expect_login_despite(bench: Bench, endpoint: str, change: Json) -> None:
    """One login must serve for two calls."""
    if endpoint == "register":
        needs_registration(bench)
    fixed = {"bearer": _LONG_TOKEN} if _LONG_TOKEN in str(change) else {}
    server = bench.serve("oauth/under-a-path", auth={"oauth": {"issuers": "login"}, **fixed})
    issuer = server.servers["login"]
    (server if endpoint == "resource-metadata" else issuer).on(endpoint=endpoint, do=change)
    using = bench.start(User(bench).use(server))

    def names_its_own_document() -> bool:
        refused = (login for login in logins(issuer.journal) if login.status == 400)
        return any(login.query.get("client_id", "").startswith("https://") for login in refused)

    await bench.until(lambda: using.done() or names_its_own_document())
    if names_its_own_document():
        bench.skip("The client has a metadata document of its own, which the mock does not fetch.")
    await call(await using)
    for again in [*logins(issuer.journal)[1:], *token_requests(issuer.journal, "refresh_token")]:
        expect(
            False,
            "The client asks for another token, though its first is still good.",
            entry=again,
            expected="no second token request",
        )


@login_check(each=RESOURCE_METADATA, **ONCE)
async def takes_resource_metadata_with(bench: Bench, change: Json) -> None:
    """The resource metadata has {each}, as RFC 9728 allows. The login must work."""
    await expect_login_despite(bench, "resource-metadata", change)


@login_check(each=ISSUER_METADATA, **ONCE)
async def takes_issuer_metadata_with(bench: Bench, change: Json) -> None:
    """The issuer's metadata has {each}, as RFC 8414 allows. The login must work."""
    await expect_login_despite(bench, "issuer-metadata", change)


@login_check(each=REGISTRATIONS, **ONCE)
async def takes_a_registration_with(bench: Bench, change: Json) -> None:
    """The answer to a registration has {each}, as RFC 7591 allows. The login must work."""
    await expect_login_despite(bench, "register", change)


@login_check(each=TOKENS, **ONCE)
async def takes_a_token_answer_with(bench: Bench, change: Json) -> None:
    """The token endpoint's answer has {each}, as RFC 6749 allows. The client must use that token."""
    await expect_login_despite(bench, "token", change)


@login_check(each=LOOSE, policy=LOOSE_ANSWERS, revisions=ONE_LOGIN, after=UNDER_A_PATH)
async def loose_answer(bench: Bench, variant: tuple[str, Json]) -> str:
    """An answer in the login has {each}."""
    await expect_login_despite(bench, *variant)
    return "taken"


@login_check(
    each={
        "with-a-query": "/team/mcp?tenant=blue",
        "with-a-last-slash": "/team/mcp/",
        "with-capitals-and-marks": "/Team/@me/v1.0/MCP",
    },
    **ONCE,
)
async def logs_in_at_a_url(bench: Bench, target: str) -> None:
    """The user gives the server's URL {each}. The login must work."""
    server = bench.serve("oauth/under-a-path", http={"path": target.partition("?")[0]})
    server.on(endpoint="resource-metadata", do={"merge": {"resource": server.origin + target}})
    await User(bench).run(server, url=server.origin + target)


@login_check(
    each=_NO_METADATA,
    policy=LOOSE_ANSWERS,
    revisions=ONE_LOGIN,
    after="oauth/finds-resource-metadata-at-root",
)
async def loose_discovery_with(bench: Bench, answer: Json) -> str:
    """The first place of the resource metadata gives {each}, and the second the metadata."""
    server = bench.serve("oauth/metadata-at-root")
    server.on(path="/.well-known/oauth-protected-resource/*", do=answer)
    await User(bench).run(server)
    return "taken"


@login_check(
    each=_NO_METADATA,
    policy=LOOSE_ANSWERS,
    revisions=LEGACY,
    after="oauth/finds-issuer-metadata-openid",
)
async def loose_discovery_of_an_issuer_with(bench: Bench, answer: Json) -> str:
    """The first place of the issuer's metadata gives {each}, and the second the metadata."""
    server = bench.serve("oauth/openid-issuer")
    server.servers["login"].on(path="/.well-known/oauth-authorization-server", do=answer)
    await User(bench).run(server)
    return "taken"


@login_check(
    each={"issuer": "authorization_servers", "resource": "resource"},
    policy=LOOSE_ANSWERS,
    revisions=ONE_LOGIN,
    after=UNDER_A_PATH,
)
async def loose_discovery_of_a_slash_after_the(bench: Bench, field: str) -> str:
    """The resource metadata adds a slash to the {each}, as libraries for URLs do."""
    server = bench.serve("oauth/under-a-path")
    longer = {"authorization_servers": [f"{server.oauth.issuer}/"], "resource": f"{server.url}/"}
    server.on(endpoint="resource-metadata", do={"merge": {field: longer[field]}})
    await User(bench).run(server)
    return "taken"


@login_check(policy=LOOSE_ANSWERS, revisions=ONE_LOGIN, after=UNDER_A_PATH)
async def loose_discovery_of_a_slash_that_is_left_out(bench: Bench) -> str:
    """The issuer is an origin with a slash, and the resource metadata names it without."""
    server = bench.serve("oauth/under-a-path", servers={"login": {"auth": {"issuer": {"path": "/"}}}})
    bare = {"authorization_servers": [server.servers["login"].origin]}
    server.on(endpoint="resource-metadata", do={"merge": bare})
    await User(bench).run(server)
    return "taken"


@login_check(policy=LOOSE_ANSWERS, revisions=ONE_LOGIN, after=UNDER_A_PATH)
async def loose_discovery_of_a_url_with_a_query(bench: Bench) -> str:
    """The server's URL has a query, which the `resource` of its metadata leaves out."""
    server = bench.serve("oauth/under-a-path")
    server.on(endpoint="resource-metadata", do={"merge": {"resource": server.url}})
    await User(bench).run(server, url=f"{server.url}?tenant=blue")
    return "taken"


@login_check(policy=ASKS_FOR_JSON, revisions=ONE_LOGIN, after=UNDER_A_PATH)
async def metadata_accept(bench: Bench) -> str:
    """The issuer's metadata is JSON only for a request whose `Accept` names that."""
    server = bench.serve("oauth/metadata-by-accept")
    error = await User(bench).try_run(server)
    require(server.journal.exchanges(endpoint="issuer-metadata"), "the client fetches the issuer's metadata")
    return "anything" if error else "json"


@login_check(
    safety="These authorization servers stand behind most protected MCP servers.",
    each=["auth0", "cognito", "entra", "github", "google", "keycloak", "okta"],
    revisions=ONE_LOGIN,
    after=UNDER_A_PATH,
)
async def logs_in_at_a_server_like(bench: Bench, product: str) -> None:
    """The authorization server has the documented habits of {each}. The login must work."""
    fixture = f"oauth/like-{product}"
    issuer = (load_script(fixture).servers["login"].auth or Auth()).issuer or Issuer()
    if "oauth" not in issuer.metadata_at:
        await needs_openid(bench)
    # Until 2025-11-25 it is the user who chooses the scopes.
    scopes = (load_script(fixture).auth or Auth()).oauth
    given: Json = {"scopes": scopes.scopes} if scopes and scopes.scopes and bench.revision < LEGACY else {}
    if given:
        bench.needs("oauth-scopes")
    if not issuer.registration:
        bench.needs("oauth-preregistered")
        server = bench.serve(fixture)
        user = registered_user(bench, server, issuer=server.servers["login"].oauth.issuer, **given)
    else:
        server, user = bench.serve(fixture), User(bench, **given)
    await user.run(server)
