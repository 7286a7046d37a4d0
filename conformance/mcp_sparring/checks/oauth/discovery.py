"""Finding the authorization server."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check
from mcp_sparring.bench.logins import User
from mcp_sparring.catalogue.revisions import WITH_RESOURCE, onwards
from mcp_sparring_mock import Exchange, MockServer

POINTER = "oauth/follows-the-challenge"
RESOURCE_LOCATIONS = [
    "/.well-known/oauth-protected-resource/team/mcp",
    "/.well-known/oauth-protected-resource",
]
AT_THE_ROOT = ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"]
UNDER_A_TENANT = [*(f"{path}/tenant" for path in AT_THE_ROOT), "/tenant/.well-known/openid-configuration"]
_PARAMETER = 'resource_metadata="{{mock.origin}}/about/this-server"'
CHALLENGES = {
    "after-another-scheme": f'Basic realm="staff", Bearer {_PARAMETER}',
    "with-odd-parameters": f'bearer realm="a, b=c",error=invalid_token , {_PARAMETER},x="y"',
}


async def expect_tried(bench: Bench, server: MockServer, at: MockServer, locations: list[str]) -> None:
    """The client must ask `at` for these in order, and then log in. What else it tries is its own affair."""
    error = await User(bench).try_run(server)
    asked = dict.fromkeys(exchange.path for exchange in at.journal.exchanges("GET"))
    tried = [path for path in asked if path in locations]
    expect_equal(tried, locations, "The client did not try the well-known locations in the set order.")
    if error:
        raise error


async def expect_pointer_followed(bench: Bench, server: MockServer) -> None:
    error = await User(bench).try_run(server)
    asked = [exchange.path for exchange in server.journal.exchanges("GET")]
    message = "The client did not fetch the `resource_metadata` URL of the challenge."
    expect("/about/this-server" in asked, message, expected="GET /about/this-server", actual=asked)
    if error:
        raise error


@login_check(spec="auth-prm-header", since=WITH_RESOURCE, after=UNDER_A_PATH)
async def follows_the_challenge(bench: Bench) -> None:
    """The resource metadata is at no well-known URL.

    The client must take its place from `WWW-Authenticate`.
    """
    await expect_pointer_followed(bench, bench.serve("oauth/metadata-in-challenge"))


@login_check(spec="auth-prm-header", since=WITH_RESOURCE, after=POINTER, each=CHALLENGES)
async def parses_a_challenge(bench: Bench, header: str) -> None:
    """`WWW-Authenticate` is legal but unusual ({each}). The client must find `resource_metadata` in it."""
    server = bench.serve("oauth/metadata-in-challenge")
    server.on(
        endpoint="mcp",
        where=lambda entry: isinstance(entry, Exchange) and "authorization" not in entry.headers,
        do={"headers": {"www-authenticate": header}},
    )
    await expect_pointer_followed(bench, server)


@login_check(spec="auth-prm-fallback", after=UNDER_A_PATH, each=["path", "root"])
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
        "tenant": ("tenant-issuer", UNDER_A_TENANT[:1]),
        "tenant-openid": ("tenant-openid-issuer", UNDER_A_TENANT[:2]),
        "tenant-appended": ("tenant-appended-issuer", UNDER_A_TENANT),
    },
)
async def finds_issuer_metadata(bench: Bench, variant: tuple[str, list[str]]) -> None:
    """The issuer's metadata is at one location only ({each}). The client must try the locations in order."""
    fixture, locations = variant
    server = bench.serve(f"oauth/{fixture}")
    await expect_tried(bench, server, server.servers["login"], locations)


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
