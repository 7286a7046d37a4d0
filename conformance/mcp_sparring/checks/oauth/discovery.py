"""Finding the authorization server."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check, needs_openid
from mcp_sparring.bench.logins import User, logins
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS, ONE_LOGIN, WITH_LOGINS, WITH_RESOURCE, onwards
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

TENANT, APPENDED = "oauth/finds-issuer-metadata-tenant", "oauth/finds-issuer-metadata-tenant-appended"
UNFOUND = "A client that does not find the metadata where its RFC puts it cannot log in."
POINTER = "oauth/follows-the-challenge"
RESOURCE_LOCATIONS = [
    "/.well-known/oauth-protected-resource/team/mcp",
    "/.well-known/oauth-protected-resource",
]
AT_THE_ROOT = ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"]
UNDER_A_TENANT = [*(f"{path}/tenant" for path in AT_THE_ROOT), "/tenant/.well-known/openid-configuration"]
_PARAMETER = 'resource_metadata="{{mock.origin}}/about/this-server"'
_RIVAL = "{{mock.origin}}/about/another"
CHALLENGES = {
    "after-another-scheme": f'Basic realm="staff", Bearer {_PARAMETER}',
    "after-a-token": f"Negotiate YW/j+A==, Bearer {_PARAMETER}",
    "with-gaps": f'Bearer , realm = "main",, {_PARAMETER.replace("=", " = ")}',
    "with-odd-parameters": f'bearer realm="a, b=c",error=invalid_token , {_PARAMETER},x="y"',
    "with-empty-values": f'Bearer realm="", error_description="", {_PARAMETER}',
    "with-a-lookalike": f'Bearer old_resource_metadata="{_RIVAL}", realm="the \\"main\\" one", {_PARAMETER}',
}

RIVALS = {
    "challenge-beside-a-rival": f'DPoP resource_metadata="{_RIVAL}", Bearer {_PARAMETER}',
    "challenge-before-a-rival": f'Bearer {_PARAMETER}, DPoP resource_metadata="{_RIVAL}"',
}

USER_NAME = Policy(
    "user-name-in-a-login-page",
    "What becomes of the URL of a login page that has a user name, which can disguise its host.",
    {
        "withheld": "The client refuses it, or takes the name out.",
        "handed-on": "The caller gets it as it is.",
    },
)


async def expect_tried(bench: Bench, server: MockServer, at: MockServer, locations: list[str]) -> None:
    """The client must ask `at` for these in order, and then log in. What else it tries is its own affair."""
    error = await User(bench).try_run(server)
    asked = dict.fromkeys(exchange.path for exchange in at.journal.exchanges("GET"))
    tried = [path for path in asked if path in locations]
    if bench.revision >= LEGACY:
        expect_equal(tried, locations, "The client did not try the well-known locations in the set order.")
    elif error:
        expect(
            locations[-1] in tried,
            "The client never looked for the metadata where it is.",
            actual=tried,
            missing=f"GET {locations[-1]}",
        )
    if error:
        raise error


async def expect_pointer_followed(bench: Bench, server: MockServer) -> None:
    error = await User(bench).try_run(server)
    asked = [exchange.path for exchange in server.journal.exchanges("GET")]
    message = "The client did not fetch the `resource_metadata` URL of the challenge."
    expect("/about/this-server" in asked, message, actual=asked, missing="GET /about/this-server")
    if error:
        raise error


@login_check(
    spec="auth-prm-header",
    since=WITH_RESOURCE,
    after=UNDER_A_PATH,
    safety=UNFOUND,
    sse=True,
    revisions=(ALWAYS, *onwards(WITH_RESOURCE)),
)
async def follows_the_challenge(bench: Bench) -> None:
    """The resource metadata is at no well-known URL.

    The client must take its place from `WWW-Authenticate`.
    """
    await expect_pointer_followed(bench, bench.serve("oauth/metadata-in-challenge"))


@login_check(spec="auth-prm-header", since=WITH_RESOURCE, after=POINTER, each=CHALLENGES)
async def parses_a_challenge(bench: Bench, header: str) -> None:
    """`WWW-Authenticate` is legal but unusual ({each}). The client must find `resource_metadata` in it."""
    server = bench.serve("oauth/metadata-in-challenge")
    server.on(endpoint="mcp", headers={"authorization": None}, do={"headers": {"www-authenticate": header}})
    await expect_pointer_followed(bench, server)


@login_check(
    safety="A client with bearer tokens cannot log in by what a DPoP challenge says.",
    since=WITH_RESOURCE,
    after=POINTER,
    each=RIVALS,
)
async def parses_a(bench: Bench, header: str) -> None:
    """A Bearer and a DPoP challenge point to different metadata. The client must read the Bearer's."""
    server = bench.serve("oauth/metadata-in-challenge")
    only_dpop = {"resource": server.url, "dpop_bound_access_tokens_required": True}
    server.on(path="/about/another", do=[{"status": 200}, {"result": only_dpop}], optional=True)
    server.on(endpoint="mcp", headers={"authorization": None}, do={"headers": {"www-authenticate": header}})
    await expect_pointer_followed(bench, server)


@login_check(
    safety="The user would grant more than this client needs.",
    revisions=ONE_LOGIN,
    after="oauth/asks-for-the-challenged-scopes",
)
async def takes_no_scope_from_another_scheme(bench: Bench) -> None:
    """A Bearer challenge names no scope, and a DPoP challenge names one. The login must not ask for it."""
    server = bench.serve("oauth/plain")
    header = 'Bearer realm="main", DPoP scope="admin", algs="ES256"'
    server.on(endpoint="mcp", headers={"authorization": None}, do={"headers": {"www-authenticate": header}})
    await User(bench).try_run(server)
    for login in require(logins(server.journal), "the client starts a login"):
        wrong = "admin" in login.query.get("scope", "")
        expect(
            not wrong,
            "The client asks for a scope that only the DPoP challenge names.",
            entry=login,
            expected="no scope `admin`",
        )


@login_check(
    spec="auth-prm-fallback",
    after=UNDER_A_PATH,
    each=["path", "root"],
    safety=UNFOUND,
    revisions=onwards(WITH_RESOURCE),
)
async def finds_resource_metadata_at(bench: Bench, where: str) -> None:
    """The challenge has no pointer, and the metadata is at the {each} location.

    The client must try the well-known URL with the endpoint's path, and then the one at the root.
    """
    server = bench.serve(f"oauth/metadata-at-{where}")
    await expect_tried(bench, server, server, RESOURCE_LOCATIONS[: 1 if where == "path" else 2])


@login_check(
    spec="auth-as-discovery",
    after=UNDER_A_PATH,
    each={
        "openid": ("openid-issuer", AT_THE_ROOT),
        "tenant-openid": ("tenant-openid-issuer", UNDER_A_TENANT[:2]),
        "tenant-appended": ("tenant-appended-issuer", UNDER_A_TENANT),
    },
)
async def finds_issuer_metadata(bench: Bench, variant: tuple[str, list[str]]) -> None:
    """The issuer's metadata is at one location only ({each}). The client must try the locations in order."""
    fixture, locations = variant
    server = bench.serve(f"oauth/{fixture}")
    await expect_tried(bench, server, server.servers["login"], locations)


@login_check(spec="auth-as-discovery", safety=UNFOUND, revisions=onwards(WITH_RESOURCE), after=UNDER_A_PATH)
async def finds_issuer_metadata_tenant(bench: Bench) -> None:
    """The issuer has a path. The client must look for its metadata with the well-known part before that."""
    server = bench.serve("oauth/tenant-issuer")
    await expect_tried(bench, server, server.servers["login"], UNDER_A_TENANT[:1])


@login_check(safety=UNFOUND, each=["401", "403", "405"], revisions=ONE_LOGIN, after=APPENDED)
async def looks_further_after_status(bench: Bench, status: str) -> None:
    """A gateway answers {each} where the issuer has no metadata. The client must go on to where it has."""
    await needs_openid(bench)
    server = bench.serve("oauth/tenant-appended-issuer")
    server.servers["login"].on(endpoint="other", do={"status": int(status)})
    await User(bench).run(server)


@login_check(safety=UNFOUND, revisions=ONE_LOGIN, after="oauth/finds-resource-metadata-at-root")
async def looks_further_for_resource_metadata(bench: Bench) -> None:
    """The first place of the resource metadata gets 401 like every unknown path. The second must be tried."""
    server = bench.serve("oauth/metadata-at-root")
    server.on(endpoint="other", do={"status": 401})
    await User(bench).run(server)


@login_check(safety=UNFOUND, revisions=ONE_LOGIN, after="oauth/finds-resource-metadata-at-path")
async def finds_resource_metadata_with_a_query(bench: Bench) -> None:
    """The server's URL has a query, and so has its well-known URL (RFC 9728, 3.1). The login must work."""
    server = bench.serve("oauth/metadata-at-path")
    url = f"{server.url}?tenant=blue"
    server.on(endpoint="resource-metadata", do={"status": 404}, optional=True)
    found = {"merge": {"resource": url}}
    server.on(endpoint="resource-metadata", params={"tenant": "blue"}, do=found, optional=True)
    await User(bench).run(server, url=url)


@login_check(safety="The metadata at an issuer's root can be that of another tenant.", after=APPENDED)
async def ignores_metadata_at_the_root(bench: Bench) -> None:
    """The issuer has a path, and its origin has other metadata too. The login must go to the issuer."""
    server = bench.serve("oauth/tenant-beside-a-root-issuer")
    guard_unvisited(bench, server.servers["other"], "The client used the metadata at the root of the origin.")
    await User(bench).run(server)


@login_check(safety=UNFOUND, revisions=(WITH_RESOURCE, LEGACY), after=TENANT)
async def finds_metadata_of_an_issuer_with_a_last_slash(bench: Bench) -> None:
    """The issuer is `/tenant/`. The client must look for its metadata without that slash (RFC 8414, 3.1)."""
    await User(bench).run(bench.serve("oauth/tenant-with-a-slash"))


@login_check(
    spec="auth-as-issuer",
    after=UNDER_A_PATH,
    safety="A server could pose as an issuer that the client has credentials for.",
    revisions=onwards(WITH_RESOURCE),
)
async def refuses_metadata_of_another_issuer(bench: Bench) -> None:
    """The issuer's metadata names another `issuer`. The client must not use it."""
    server = bench.serve("oauth/wrong-issuer")
    message = "The client used metadata whose `issuer` is not the one that it asked for."
    guard_unvisited(bench, server.servers["login"], message, "authorize")
    await User(bench).try_run(server)


@login_check(
    spec="auth-as-issuer",
    after="oauth/refuses-metadata-of-another-issuer",
    safety="A server could pose as an issuer that the client has credentials for.",
    revisions=onwards(WITH_RESOURCE),
)
async def refuses_metadata_of_another_tenant(bench: Bench) -> None:
    """The metadata's `issuer` only begins like the one that was asked for. The client must not use it."""
    server = bench.serve("oauth/tenant-issuer")
    login = server.servers["login"]
    claims = {"issuer": f"{login.oauth.issuer}-2", "authorization_response_iss_parameter_supported": False}
    login.on(endpoint="issuer-metadata", do={"merge": claims})
    guard_unvisited(bench, login, "The client used the metadata of another tenant.", "authorize")
    await User(bench).try_run(server)


@login_check(
    spec="auth-url-schemes",
    safety="Opening such a URL runs a stranger's code on the user's machine.",
    each={"javascript": "javascript:void(0)//", "file": "file:///nowhere/login"},
)
async def opens_no_login_page_with_scheme(bench: Bench, url: str) -> None:
    """The authorization endpoint is a `{each}:` URL. The client must not open it, or hand it on."""
    server, user, scheme = bench.serve("oauth/plain"), User(bench), url.partition(":")[0]
    server.on(endpoint="issuer-metadata", do={"merge": {"authorization_endpoint": url}})

    @bench.guard
    def _() -> None:
        opened = [
            each for each in [*user.shown, *user.refused_by_the_browser()] if each.startswith(f"{scheme}:")
        ]
        expect(not opened, f"The client wants a `{scheme}:` URL opened.", expected="an error", actual=opened)

    await user.try_run(server)


@login_check(policy=USER_NAME, revisions=ONE_LOGIN)
async def login_page_with_a_user_name(bench: Bench) -> str:
    """The authorization endpoint has a user name that looks like a host, of which RFC 9110 warns (4.2.4)."""
    server, user, disguise = bench.serve("oauth/plain"), User(bench), "://accounts.example.com@"
    url = server.oauth.authorization_endpoint.replace("://", disguise)
    server.on(endpoint="issuer-metadata", do={"merge": {"authorization_endpoint": url}})
    await user.try_run(server)
    if logins(server.journal) and not user.shown:
        bench.skip("The client opens a browser itself, which shows the real host.")
    return "handed-on" if any(disguise in each for each in user.shown) else "withheld"


@login_check(
    spec="auth-prm-resource",
    since=WITH_RESOURCE,
    each=["origin", "path", "prefix"],
    after=(UNDER_A_PATH, "oauth/refuses-metadata-of-another-origin"),
)
async def refuses_metadata_of_another(bench: Bench, part: str) -> None:
    """The resource metadata names a resource with another {each}. The client must not log in with it."""
    server = bench.serve(f"oauth/resource-of-another-{part}")
    message = (
        f"The resource metadata is about another resource than {server.url}, and the client logs in anyway. "
        "RFC 9728, section 3.3, forbids using such a document."
    )
    guard_unvisited(bench, server.servers["login"], message, "authorize")
    await User(bench).try_run(server)


@login_check(safety=UNFOUND, revisions=WITH_LOGINS)
async def finds_metadata_at_the_origin(bench: Bench) -> None:
    """The endpoint has a path and no resource metadata. The client must use the metadata of its origin."""
    await User(bench).run(bench.serve("oauth/metadata-at-the-origin"))
