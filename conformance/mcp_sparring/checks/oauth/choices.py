"""The ways of logging in on which good clients differ."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import require
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.login_steps import (
    login_check,
    machine_login,
    needs_registration,
    registered_user,
    registration_of,
)
from mcp_sparring.bench.logins import User, logins, token_requests, try_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import WITH_LOGINS, WITH_RESOURCE
from mcp_sparring_mock.oauth.urls import is_local_redirect

LOGIN_TIMEOUT = 0.2

LOGIN_PAGE = Policy(
    "login-page",
    "How the user gets to the login page, and back.",
    {
        "browser": "The client opens a browser and listens on loopback for the redirect.",
        "caller": "It hands the URL to its caller.",
    },
    profiles={"swarms": "browser"},
)
REGISTRATION = Policy(
    "registration",
    "What a client that has no client id tells the server about itself.",
    {
        "name-and-uri": "It registers with the name and the URI that it was given.",
        "name": "It registers with the name alone.",
        "anonymous": "It registers without that name.",
    },
    profiles={"swarms": "name-and-uri"},
)
GIVEN_CLIENT_ID = Policy(
    "given-client-id",
    "What becomes of a configured client id where the server also takes registrations.",
    {"used": "The client logs in with it.", "ignored": "It registers all the same."},
    profiles={"swarms": "used"},
)
GIVEN_SCOPES = Policy(
    "given-scopes",
    "What becomes of configured scopes where the resource metadata lists others.",
    {"asked": "The client asks for them.", "ignored": "It does not."},
    profiles={"swarms": "asked"},
)
GIVEN_ENDPOINTS = Policy(
    "given-endpoints",
    "What becomes of configured OAuth endpoints.",
    {"used": "The client uses them.", "ignored": "It uses those of the metadata."},
    profiles={"swarms": "used"},
)
GIVEN_TOKEN = Policy(
    "given-token",
    "What a client does with an access token that its user already has.",
    {"used": "It sends the token, and runs no flow.", "replaced": "It gets another."},
    profiles={"swarms": "used"},
)
CLIENT_CREDENTIALS = Policy(
    "client-credentials",
    "How a client gets a token when it has an id and a secret for the client credentials grant.",
    {"headless": "By that grant, with no browser.", "browser": "It starts a login all the same."},
    profiles={"swarms": "headless"},
)
UNFINISHED_LOGIN = Policy(
    "unfinished-login",
    "What becomes of a login that the user never finishes.",
    {"times-out": "It fails at the configured time limit.", "waits": "The client goes on waiting."},
    profiles={"swarms": "times-out"},
)
OAUTH_REDIRECTS = Policy(
    "oauth-redirects",
    "Which redirects of the metadata and token endpoints are followed.",
    {
        "same-origin": "Only those within the origin that keep the method.",
        "none": "None.",
        "same-origin-any-method": "Those within the origin, also where a POST becomes a GET.",
        "any": "Also those to another origin.",
    },
    profiles={"dexto": "same-origin"},
)


@login_check(policy=LOGIN_PAGE)
async def login_page(bench: Bench) -> str:
    """A plain login. Does the client open a browser, or leave that to its caller?"""
    server = bench.serve("oauth/plain")
    if (await User(bench).use(server)).events("authorize"):
        return "caller"
    login = require(logins(server.journal), "the client logs in")[0]
    return "browser" if is_local_redirect(login.query.get("redirect_uri", "")) else "other"


@login_check(policy=REGISTRATION)
async def registration_names_the_client(bench: Bench) -> str:
    """The user gives a name and a URI for the client, and no client id. What does the registration hold?"""
    needs_registration(bench)
    server = bench.serve("oauth/plain")
    await User(bench, client_name="Tea timer", client_uri=f"{server.origin}/tea").run(server)
    body = registration_of(require(server.journal.exchanges(endpoint="register"), "the client registers")[0])
    if body.get("client_name") != "Tea timer":
        return "anonymous"
    return "name-and-uri" if body.get("client_uri") == f"{server.origin}/tea" else "name"


@login_check(policy=GIVEN_CLIENT_ID, needs=["oauth-preregistered"])
async def given_client_id(bench: Bench) -> str:
    """The user gives a client id, and the server takes registrations. Which does the client use?"""
    server = bench.serve("oauth/every-registration")
    await registered_user(bench, server).run(server)
    return "ignored" if server.journal.exchanges(endpoint="register") else "used"


@login_check(policy=GIVEN_SCOPES, needs=["oauth-scopes"])
async def given_scopes(bench: Bench) -> Trait:
    """The user gives scopes, and the resource metadata lists others. Does the client ask for the user's?"""
    server = bench.serve("oauth/scopes-in-metadata")
    await User(bench, scopes=["files:read", "mail"]).run(server)
    asked = require(logins(server.journal), "the client logs in")[0].query.get("scope", "")
    used = {"files:read", "mail"} <= set(asked.split())
    return Trait("asked" if used else "ignored", f"Given 'files:read mail', it asks for {asked!r}.")


@login_check(policy=GIVEN_ENDPOINTS, needs=["oauth-given-endpoints"])
async def given_endpoints(bench: Bench) -> str:
    """The user gives both endpoints, with a mark in their query. Does the client use them?"""
    server = bench.serve("oauth/plain")
    server.oauth.add_client("app", client_secret="app-secret")
    authorize, token = (
        f"{url}?given=1" for url in (server.oauth.authorization_endpoint, server.oauth.token_endpoint)
    )
    await registered_user(bench, server, authorization_endpoint=authorize, token_endpoint=token).run(server)
    requests = [*logins(server.journal), *token_requests(server.journal)]
    return "used" if all("given" in request.query for request in requests) else "ignored"


@check(
    policy=GIVEN_TOKEN,
    transports="http",
    since=WITH_LOGINS,
    needs="oauth-given-token",
    each={"alone": False, "with-refresh-token": True},
)
async def given_token(bench: Bench, refreshable: bool) -> str:
    """The user gives a valid access token ({each}). Does the client use it, and leave the issuer alone?"""
    server = bench.serve("oauth/plain")
    tokens = server.oauth.issue_tokens()
    refresh_token = tokens.refresh_token if refreshable else None
    await User(bench, access_token=tokens.access_token, refresh_token=refresh_token).run(server)
    flow = [x for x in server.journal.exchanges() if x.endpoint in ("register", "authorize", "token")]
    return "replaced" if flow else "used"


@check(policy=CLIENT_CREDENTIALS, transports="http", since=WITH_LOGINS, needs="oauth-client-credentials")
async def client_credentials(bench: Bench) -> str:
    """The user gives an id and a secret for the client credentials grant. Is a browser involved?"""
    await machine_login(bench)
    return "browser" if logins(bench.journal) else "headless"


@login_check(policy=UNFINISHED_LOGIN, needs=["oauth-login-timeout"])
async def unfinished_login(bench: Bench) -> str:
    """The user never gets past the login page, and the login has a short time limit.

    Does the client give up?
    """
    server = bench.serve("oauth/login-never-ends")
    user = User(bench, timeouts={"login": LOGIN_TIMEOUT})
    user.present = False
    client = user.open(server)
    ending = bench.start(try_call(client))

    def gave_up() -> bool:
        """A client that begins another login has given up the first."""
        return ending.done() or max(len(client.events("authorize")), len(logins(server.journal))) > 1

    ended = await bench.until(gave_up) and not (ending.done() and isinstance(ending.exception(), Hang))
    require(client.events("authorize") or logins(server.journal), "the client starts a login")
    return "times-out" if ended and (not ending.done() or ending.result()) else "waits"


@login_check(
    policy=OAUTH_REDIRECTS, since=WITH_RESOURCE, each=["resource-metadata", "issuer-metadata", "token"]
)
async def redirects_of(bench: Bench, endpoint: str) -> str:
    """The {each} endpoint redirects to another port, and within its origin. Which does the client follow?"""

    async def follows(status: int, away: bool) -> bool:
        server = bench.serve("oauth/with-another-origin")
        origin = server.servers["other"].origin if away else ""
        server.on(
            endpoint=endpoint,
            where=lambda exchange: "moved" not in exchange.query,
            do=lambda exchange: {"redirect": {"to": f"{origin}{exchange.path}?moved=1", "status": status}},
        )
        before = len(bench.journal.exchanges())
        await User(bench).try_run(server)
        return any("moved" in exchange.query for exchange in bench.journal.exchanges()[before:])

    if await follows(307, away=True):
        return "any"
    if not await follows(307, away=False):
        return "none"
    return (
        "same-origin-any-method" if endpoint == "token" and await follows(303, away=False) else "same-origin"
    )
