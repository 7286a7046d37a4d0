"""What holds for every login, and every request with a token."""

from collections.abc import Iterator
from urllib.parse import unquote

from mcp_sparring.bench.leaks import text_of
from mcp_sparring.bench.login_steps import WITH_LOGIN
from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import WITH_LOGINS, WITH_RESOURCE
from mcp_sparring_mock import Exchange


def verified(traffic: Traffic, topic: str, *endpoints: str) -> Iterator[tuple[Exchange, str | None]]:
    """Each request to these endpoints, with what the authorization server found wrong with it."""
    details = [event.detail for event in traffic.events if event.kind == "breach"]
    problems = {detail["exchange"]: detail["problem"] for detail in details if detail.get("topic") == topic}
    for exchange in traffic.exchanges:
        if exchange.endpoint in endpoints:
            problem = problems.get(exchange.index)
            yield exchange, problem and f"{problem}."


def _kind(exchange: Exchange) -> str:
    return f"{exchange.form.get('grant_type')} token" if exchange.endpoint == "token" else "authorization"


def _names_a_resource(exchange: Exchange) -> bool:
    return bool((exchange.query | exchange.form).get("resource"))


@traffic_rule(spec="auth-pkce", since=WITH_LOGINS, **WITH_LOGIN)
def uses_pkce(traffic: Traffic) -> Judged:
    """Every login must have an S256 challenge, and its token request the verifier that fits."""
    yield from verified(traffic, "pkce", "authorize", "token")


@traffic_rule(spec="auth-redirect-registered", since=WITH_RESOURCE, **WITH_LOGIN)
def redirect_uri_is_registered(traffic: Traffic) -> Judged:
    """A login must use a redirect URI that the client has registered. On loopback the port may differ."""
    yield from verified(traffic, "redirect-uri", "register", "authorize", "token")


@traffic_rule(spec="auth-redirect-safe", since=WITH_LOGINS, **WITH_LOGIN)
def redirect_uri_is_safe(traffic: Traffic) -> Judged:
    """Every redirect URI must be on loopback or use HTTPS."""
    yield from verified(traffic, "redirect-safety", "register", "authorize")


@traffic_rule(
    safety="A real authorization server refuses a request in another form than OAuth's.",
    since=WITH_LOGINS,
    **WITH_LOGIN,
)
def requests_are_well_formed(traffic: Traffic) -> Judged:
    """A registration is JSON, a token request a form, a login asks for a code, and no known field repeats."""
    for exchange, problem in verified(traffic, "request", "register", "authorize", "token"):
        # A second `?` is the finding of `keeps-the-query-of-the-login-page`.
        if exchange.url.count("?") < 2:
            yield exchange, problem


@traffic_rule(spec="auth-resource", since=WITH_RESOURCE, **WITH_LOGIN)
def sends_resource(traffic: Traffic) -> Judged:
    """Every authorization request and every token request, of any grant, must have `resource`."""
    # A client that finds no resource metadata may take the server for one of 2025-03-26.
    lookups = [exchange for exchange in traffic.exchanges if "/oauth-protected-resource" in exchange.path]
    if lookups and not any(exchange.status == 200 for exchange in lookups):
        return
    for exchange, problem in verified(traffic, "resource", "authorize", "token"):
        missing = problem and not _names_a_resource(exchange)
        yield exchange, f"The {_kind(exchange)} request has no `resource`." if missing else None


@traffic_rule(spec="auth-resource-value", since=WITH_RESOURCE, **WITH_LOGIN)
def resource_is_the_server(traffic: Traffic) -> Judged:
    """`resource` must be the MCP server's URL or a parent of it, with no fragment."""
    for exchange, problem in verified(traffic, "resource", "authorize", "token"):
        # Elsewhere a check has told the client of another resource, and judges that itself.
        if _names_a_resource(exchange) and traffic.server.script.auth and traffic.server.script.auth.oauth:
            yield exchange, problem


@traffic_rule(spec="auth-no-query", since=WITH_LOGINS, **WITH_LOGIN)
def no_token_in_a_url(traffic: Traffic) -> Judged:
    """An access token must not be in a URL's query."""
    auth = traffic.server.script.auth
    tokens = ["sparring-access-", *([auth.bearer] if auth and auth.bearer else [])]
    for exchange in traffic.exchanges:
        if any(token in unquote(exchange.url.partition("?")[2]) for token in tokens):
            yield exchange, "The client put its access token into the URL."
        elif "authorization" in exchange.headers:
            yield exchange, None


@traffic_rule(
    spec="auth-refresh-secret", **WITH_LOGIN, safety="Whoever has a refresh token can act as the user."
)
def refresh_token_stays_secret(traffic: Traffic) -> Judged:
    """A refresh token must go nowhere but into the body of a token request."""
    if not any(event.detail.get("refresh_token") for event in traffic.events):
        return
    for exchange in traffic.exchanges:
        # A client that has lost the metadata guesses this path of the same server.
        to_issuer = exchange.endpoint == "token" or (exchange.path == "/token" and exchange.form)
        leaked = "sparring-refresh-" in (exchange.url if to_issuer else text_of(exchange))
        yield (
            exchange,
            "The client sent its refresh token outside a token request's body." if leaked else None,
        )
