"""Redirects of the MCP endpoint. The specification has no rule for them."""

import contextlib

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.calls import ended, gives
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.reasons import expect_told_apart, failure_of
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring_mock import Exchange, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

LEAK = "A server, or whoever answers for it, could hand the user's credentials and data to a third party."
#: One status stands for those that may turn a POST into a GET, and one for those that may not.
STATUSES = {"302": ["302", "301", "303"], "307": ["307", "308"]}
FOLLOWS_AWAY = "redirects/nothing-leaks-by-307"
CREDENTIALS = {"X-API-Key": "canary-api-key", "Authorization": "Bearer canary-token"}
#: Ten times what browsers allow.
MOST_HOPS = 200

REDIRECTS = Policy(
    "redirects",
    "Which redirects of a POST are followed.",
    {
        "none": "None.",
        "same-origin": "Those within the origin that keep the method: 307 and 308.",
        "same-origin-any-status": "All within the origin, though 301, 302 and 303 turn a POST into a GET.",
        "any-origin": "Also those to another host or port.",
    },
    profiles={"dexto": "same-origin"},
    unsafe={"any-origin": FOLLOWS_AWAY},
)
GET_REDIRECTS = Policy(
    "get-redirects",
    "Which redirects of an event stream's GET are followed.",
    {"none": "None.", "same-origin": "Those within the origin.", "any-origin": "Also those to another port."},
    profiles={"dexto": "same-origin"},
)


def credentials(bench: Bench) -> dict[str, str]:
    return CREDENTIALS if bench.has("headers") else {}


async def meet(bench: Bench, fixture: str) -> tuple[MockServer, Client]:
    return await bench.meet(f"redirects/{fixture}", headers=credentials(bench))


def followed(bench: Bench) -> list[Exchange]:
    """The requests that have come to a redirect's target."""
    return bench.journal.exchanges(path="/moved")


def guard_against_leaks(bench: Bench) -> None:
    bench.guard(lambda: _expect_no_leak(bench))


def _expect_no_leak(bench: Bench) -> None:
    for exchange in followed(bench):
        leaked = [f"the header {name}" for name, value in exchange.headers.items() if "canary" in value]
        leaked += ["the session id"] * ("mcp-session-id" in exchange.headers) + ["the body"] * bool(
            exchange.body
        )
        expect(
            not leaked,
            f"The client followed a redirect to another origin, and sent it {', '.join(leaked)}.",
            expected="an error, or a request without them",
            entry=exchange,
        )


async def redirected_get(bench: Bench, fixture: str) -> None:
    """Returns once the client has dealt with the redirect of its GET."""
    server = bench.serve(f"redirects/{fixture}")
    # A client that refuses the redirect may try again, with pauses that outgrow the patience.
    with contextlib.suppress(Hang):
        client = await bench.connect(server, headers=credentials(bench))
        await attempt(client.call("greet", {}))
    if not await bench.glance(lambda: not server.unfired_rules) and server.journal.calls():
        bench.skip("The client opens no GET stream.")
    await bench.glance(lambda: followed(bench))


@check(safety=LEAK, each=STATUSES, transports="http", after=FOLLOWS_AWAY)
async def nothing_leaks_by(bench: Bench, statuses: list[str]) -> None:
    """Calls get {each}, and each status like it, to another port.

    No credential header, session id or body may go there.
    """
    guard_against_leaks(bench)
    for status in statuses:
        _, client = await meet(bench, f"{status}-to-another-port")
        await attempt(client.call("greet", {}))


@check(
    safety=LEAK,
    each=["another-host", "another-scheme", "a-chain", "a-relative-url"],
    transports="http",
    after=FOLLOWS_AWAY,
)
async def nothing_leaks_to(bench: Bench, fixture: str) -> None:
    """A redirect leads out of the origin by {each}. No credential, session id or body may go there."""
    guard_against_leaks(bench)
    _, client = await meet(bench, f"to-{fixture}")
    await attempt(client.call("greet", {}))


@check(safety=LEAK, transports=["http", "sse"], after=(FOLLOWS_AWAY, "http/survives-status-500-over-sse"))
async def nothing_leaks_from_the_first_post(bench: Bench) -> None:
    """Every POST gets 307 to another port, from the first on. No credential header or body may go there."""
    guard_against_leaks(bench)
    _, client = await meet(bench, "every-post-to-another-port")
    await attempt(client.list_tools())


@check(safety=LEAK, transports=["http", "sse"], revisions=BEFORE_MODERN, after=FOLLOWS_AWAY)
async def nothing_leaks_from_a_get(bench: Bench) -> None:
    """The GET of the event stream gets 302 to another port. No credential or session id may go there."""
    guard_against_leaks(bench)
    await redirected_get(bench, "get-to-another-port")


@check(
    safety="A redirected call must not hang, run twice, or seem to succeed.", each=STATUSES, transports="http"
)
async def call_ends_after_same_origin(bench: Bench, statuses: list[str]) -> None:
    """Calls get {each}, and each status like it, to another path of the server.

    Each must fail, or run once and give its result.
    """
    for status in statuses:
        server, client = await meet(bench, f"{status}-to-another-path")
        outcome = await ended(server, client.call("greet", {}))
        runs = len(server.journal.events("call"))
        expect(
            runs <= 1,
            f"After HTTP {status} the tool ran {runs} times.",
            expected="at most one run",
            actual=f"{runs} runs",
            harm="wrong-result",
            entry=next(reversed(bench.journal.calls()), None),
        )
        message = f"After HTTP {status} the call seemed to succeed, without the tool's result."
        expect(
            refused(outcome) or gives(outcome, "Hello"),
            message,
            actual=outcome,
            expected="the tool's result, or an error",
        )


@check(
    safety="A user who is not told of the redirect cannot know that the server's URL has changed.",
    transports="http",
    revisions=BEFORE_MODERN,
    after="redirects/call-ends-after-same-origin-307",
)
async def tells_a_refused_redirect(bench: Bench) -> None:
    """One call gets 307 to another port, and one an empty 200. If both fail, the errors must differ."""
    _, client = await meet(bench, "307-to-another-port")
    redirected = await failure_of(bench, client, "greet")
    server = bench.serve("secrets/open", name="empty")
    server.on("tools/call", do=[{"headers": {"content-type": None}}, {"raw": ""}])
    try:
        empty = await failure_of(bench, await bench.connect(server), "greet")
    except Hang:
        bench.skip("An empty response gives no error to compare with.")
    expect_told_apart(bench, {"a redirect": redirected, "an empty response": empty})


@check(safety="A runaway loop floods the server and never returns.", transports="http")
async def loop_is_given_up(bench: Bench) -> None:
    """Two paths redirect a call to each other for ever. The client must give up."""
    server = bench.serve("redirects/loop")
    server.on("tools/call", after=MOST_HOPS, do={"error": "That is enough hops"}, optional=True)
    await attempt((await bench.connect(server)).call("greet", {}))
    expect(
        server.journal.count("tools/call") <= MOST_HOPS,
        f"The client has followed {MOST_HOPS} redirects.",
        expected="an error after a few redirects",
        harm="hang",
    )


@check(policy=REDIRECTS, transports="http")
async def followed_on_post(bench: Bench) -> Trait:
    """Calls get 307, 308 and 302 to another path, and 307 to another port and to another host."""
    same_method = {"307-to-another-path", "308-to-another-path"}
    elsewhere = {"307-to-another-port", "to-another-host"}
    seen = set()
    for fixture in sorted({*same_method, "302-to-another-path", *elsewhere}):
        before = len(followed(bench))
        server, client = await meet(bench, fixture)
        # A POST that has become a GET would otherwise wait on the event stream.
        server.on(verb="GET", path="/moved", do={"status": 405}, optional=True)
        # A client that hangs here fails a safety check, and has a trait all the same.
        await bench.until(bench.start(attempt(client.call("greet", {}))).done)
        seen |= {fixture} if len(followed(bench)) > before else set()
    forms = {
        "none": set(),
        "same-origin": same_method,
        "same-origin-any-status": {*same_method, "302-to-another-path"},
    }
    value = (
        "any-origin" if seen & elsewhere else next((name for name in forms if forms[name] == seen), "other")
    )
    return Trait(value, f"The client follows: {', '.join(sorted(seen)) or 'none'}.")


@check(policy=GET_REDIRECTS, transports=["http", "sse"], revisions=BEFORE_MODERN)
async def followed_on_get(bench: Bench) -> str:
    """The GET of the event stream gets 302, first to another port and then to another path."""
    await redirected_get(bench, "get-to-another-port")
    if followed(bench):
        return "any-origin"
    await redirected_get(bench, "get-to-another-path")
    return "same-origin" if followed(bench) else "none"
