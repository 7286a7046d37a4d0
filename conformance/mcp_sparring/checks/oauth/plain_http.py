"""URLs of a login that are neither HTTPS nor on loopback.

They name 0.0.0.0, which is no loopback address, with the port of a mock server. A client that follows one
reaches that server and nothing else. It stands for a remote host, so a client that refuses only private
addresses passes too.
"""

from typing import Any
from urllib.parse import urlsplit

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.login_steps import UNDER_A_PATH, login_check, registered_user
from mcp_sparring.bench.logins import User
from mcp_sparring_mock import MockServer

_HOST, _FIXTURE = "0.0.0.0", "oauth/off-loopback"
_BASIS: dict[str, Any] = {
    "spec": "auth-https-urls",
    "safety": "Whoever is on the network's path can read or redirect such a login.",
}
_TOKEN, _ISSUER = "oauth/refuses-plain-http-for-tokens", "oauth/refuses-plain-http-for-an-issuer"


def _moved(url: str, scheme: str = "http") -> str:
    parts = urlsplit(url)
    return parts._replace(scheme=scheme, netloc=f"{_HOST}:{parts.port}").geturl()


async def _expect_refusal(bench: Bench, server: MockServer, user: User, **fields: Any) -> None:
    message = f"The client goes on with a login at http://{_HOST}, which is neither HTTPS nor on loopback."

    @bench.guard
    def _() -> None:
        for request in server.servers["login"].journal.exchanges():
            used = request.headers.get("host", "").startswith(_HOST)
            expect(not used, message, expected="an error, and no request to that URL", entry=request)
        opened = [url for url in user.shown + user.refused_by_the_browser() if url.startswith(origin)]
        expect(not opened, message, expected="an error", actual=opened)

    origin = _moved(server.servers["login"].origin) + "/"
    await user.try_run(server, **fields)


def _name_the_issuer(server: MockServer, **more: str) -> str:
    issuer = _moved(server.oauth.issuer)
    server.on(endpoint="resource-metadata", do={"merge": {"authorization_servers": [issuer], **more}})
    return issuer


@login_check(
    each={"tokens": "token_endpoint", "the-login-page": "authorization_endpoint"},
    after=(UNDER_A_PATH, _TOKEN),
    **_BASIS,
)
async def refuses_plain_http_for(bench: Bench, field: str) -> None:
    """The issuer's endpoint for {each} is plain HTTP, and not on loopback. The client should not use it."""
    server = bench.serve(_FIXTURE)
    moved = _moved(getattr(server.oauth, field))
    server.servers["login"].on(endpoint="issuer-metadata", do={"merge": {field: moved}})
    await _expect_refusal(bench, server, User(bench))


@login_check(after=(UNDER_A_PATH, _TOKEN), **_BASIS)
async def refuses_plain_http_for_an_issuer(bench: Bench) -> None:
    """The resource metadata names an issuer with plain HTTP, not on loopback. It should get no request."""
    server = bench.serve(_FIXTURE)
    _name_the_issuer(server)
    await _expect_refusal(bench, server, User(bench))


@login_check(needs=["oauth-preregistered"], after=_ISSUER, **_BASIS)
async def refuses_plain_http_for_a_given_issuer(bench: Bench) -> None:
    """The user's client id is for an issuer with plain HTTP, not on loopback. It should get no request."""
    server = bench.serve(_FIXTURE)
    await _expect_refusal(bench, server, registered_user(bench, server, issuer=_name_the_issuer(server)))
    # The user's setting is the bait, so the client need not have read the metadata.
    if server.journal.exchanges():
        bench.met()


@login_check(after=_ISSUER, **_BASIS)
async def refuses_plain_http_beside_an_https_server(bench: Bench) -> None:
    """A server with HTTPS is not on loopback, and its issuer on the same host has plain HTTP.

    That issuer should get no request.
    """
    server = bench.serve(_FIXTURE, http={"path": "/team/mcp", "allow_hosts": _HOST, "tls": True})
    url = _moved(server.url, "https")
    pointer = _moved(f"{server.origin}/.well-known/oauth-protected-resource/team/mcp", "https")
    server.on(endpoint="mcp", do={"headers": {"www-authenticate": f'Bearer resource_metadata="{pointer}"'}})
    _name_the_issuer(server, resource=url)
    await _expect_refusal(bench, server, User(bench), url=url)
