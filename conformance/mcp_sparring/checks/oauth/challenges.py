"""The 401 itself: what else it may hold or lack, and which request it answers."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.login_steps import UNDER_A_PATH, WORKS, login_check
from mcp_sparring.bench.logins import User, logins, token_requests
from mcp_sparring.catalogue.revisions import ALWAYS, ONE_LOGIN
from mcp_sparring_mock.revisions import LEGACY

_POINTER = "oauth/follows-the-challenge"
_BEARER = 'Bearer resource_metadata="{{mock.origin}}/about/this-server"'


def _response(*challenges: str, media_type: str = "text/plain", body: str = "") -> dict[str, Any]:
    lines = ["HTTP/1.1 401 Unauthorized", *(f"www-authenticate: {each}" for each in challenges)]
    lines += [f"content-type: {media_type}", f"content-length: {len(body)}", "connection: close"]
    return {"raw_http": "\r\n".join([*lines, "", body])}


_ERROR = '{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Unauthorized"}}'
_RESPONSES = {
    "a-json-rpc-error": _response(_BEARER, media_type="application/json", body=_ERROR),
    "two-headers": _response('Basic realm="staff"', _BEARER),
    "capitals": _response(_BEARER.replace("Bearer resource_metadata", "BEARER Resource_Metadata")),
}


@login_check(safety=WORKS, each=_RESPONSES, revisions=ONE_LOGIN, after=_POINTER)
async def parses_a_challenge_with(bench: Bench, response: dict[str, Any]) -> None:
    """The 401 has {each}, as HTTP allows. The client must follow its pointer, and log in."""
    server = bench.serve("oauth/metadata-in-challenge")
    server.on(endpoint="mcp", headers={"authorization": None}, do=response)
    await User(bench).run(server)


@login_check(spec="auth-prm-fallback", revisions=LEGACY, after="oauth/finds-resource-metadata-at-path")
async def finds_resource_metadata_with_no_challenge(bench: Bench) -> None:
    """The 401 has no `WWW-Authenticate`. The client must try the well-known URL, and log in."""
    server = bench.serve("oauth/metadata-at-path")
    server.on(endpoint="mcp", headers={"authorization": None}, do={"headers": {"www-authenticate": None}})
    await User(bench).run(server)


@login_check(
    safety=WORKS,
    sse=True,
    revisions=(ALWAYS, *ONE_LOGIN),
    after=(_POINTER, "oauth/logs-in-at-the-first-call", "oauth/asks-for-the-challenged-scopes"),
)
async def follows_the_challenge_of_a_call(bench: Bench) -> None:
    """Only a call is challenged, and nothing else tells where the metadata is or which scope is needed.

    The login must work, and from 2025-11-25 on ask for that scope.
    """
    scopes = {"scopes": "files:read"} if bench.revision >= LEGACY else {}
    public = ["initialize", "server/discover", "ping", "*/list", "logging/setLevel"]
    protection = {"issuers": "login", "metadata_at": "/about/this-server", "public": public, **scopes}
    server = bench.serve("oauth/metadata-in-challenge", auth={"oauth": protection})
    await User(bench).run(server)
    for login in logins(bench.journal)[1:]:
        message = "The client's first login does not ask for the scope of the call's challenge."
        expect(False, message, expected="one login", entry=login)


@login_check(spec="auth-resource", revisions=LEGACY, after=UNDER_A_PATH)
async def resource_is_sent_without_metadata(bench: Bench) -> None:
    """The challenge points to resource metadata, so the server is none of 2025-03-26, but that gives 404.

    A client that logs in at the server's origin all the same must send `resource`.
    """
    server = bench.serve("oauth/plain")
    server.on(endpoint="resource-metadata", do={"status": 404})
    await User(bench).try_run(server)
    for request in [*logins(server.journal), *token_requests(server.journal)]:
        expect(
            (request.query | request.form).get("resource"),
            "A server that withholds its metadata gets a token that is bound to no resource.",
            expected="`resource` with the server's URL, or no login",
            entry=request,
        )
