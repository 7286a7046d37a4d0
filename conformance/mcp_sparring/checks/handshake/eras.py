"""Versions from 2026-07-28 on, and falling back to the era of `initialize`."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.calls import expect_greeting
from mcp_sparring.bench.endings import Failed, Spoiled
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.bench.traffic import VERSION_KEY
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import LEGACY, MODERN

FALLS_BACK = "handshake/falls-back-on-stdio"
#: No client has a reason to ask more often for a version that it has been refused.
_MOST_ATTEMPTS = 50
_BODIES = ("empty", "text", "error")
_FALLBACK = {"falls-back": "The client goes on with `initialize`.", "gives-up": "Connecting fails."}

SILENT_PROBE = Policy(
    "silent-probe",
    "What a client with a time-out of 0.5 s does when `server/discover` gets no answer on stdio.",
    _FALLBACK | {"waits": "It waits for longer, on a timer of its own."},
)
FATAL_PROBE = Policy("fatal-probe", "What a client does when a stdio server exits at its probe.", _FALLBACK)
PROBE_OUTAGE = Policy(
    "probe-outage",
    "What a client does when its probe fails on the way to the server.",
    _FALLBACK | {"stays-modern": "It tries again, or goes on without the answer."},
)
_OUTAGES = {"a-503": {"status": 503}, "a-reset": {"close": "reset"}}
EMPTY_PROBE = Policy("empty-probe", "What a client does when its probe gets an empty result.", _FALLBACK)
OLDER_VERSION = Policy(
    "older-version",
    "What a client does when the error -32022 names only 2025-11-25. The clauses allow both.",
    _FALLBACK,
)


def _probes(server: MockServer) -> list[Message]:
    return [message for message in server.journal.received() if VERSION_KEY in message.meta]


def _needs_both_eras(bench: Bench) -> None:
    if LEGACY not in bench.declaration.revisions:
        bench.skip(f"The client does not declare {LEGACY}.")
    if "era-fallback" in bench.declaration.lacks:
        bench.skip("The client speaks one era at a time, which its caller picks.")


async def _probed(bench: Bench, fixture: str) -> tuple[MockServer, Client, bool]:
    """Also says whether the client got the tools."""
    server = bench.serve(fixture)
    server.on(params={"_meta": {VERSION_KEY: MODERN}}, after=_MOST_ATTEMPTS, do="exit", optional=True)
    client = await bench.connect(server)
    tools = await usable_tools(client)
    opener = require(server.journal.received(), "the client contacts the server")[0]
    if not _probes(server):
        bench.skip(f"The client opens with {opener.method}, and makes no request of {MODERN}.")
    return server, client, bool(tools)


def _fallbacks(server: MockServer) -> list[Message]:
    """Each `initialize` that the answer to the first probe may have caused."""
    probe = _probes(server)[0]
    later = [message for message in server.journal.received("initialize") if message.index > probe.index]
    if later and not (probe.reply and probe.reply.index < later[0].index):
        raise Spoiled("The client gave up its probe before the server had answered.")
    return later


async def _detects_the_era(bench: Bench) -> bool:
    """Over HTTP that is optional, so it takes one refusal at which the client does fall back."""
    for fixture in ("legacy", *(f"probe-400-{body}" for body in _BODIES)):
        server, _, _ = await _probed(bench, f"handshake/{fixture}")
        if server.journal.received("initialize"):
            return True
    return False


async def _expect_fallback(bench: Bench, fixture: str) -> None:
    _needs_both_eras(bench)
    server, client, _ = await _probed(bench, fixture)
    if bench.transport == "http" and not (
        server.journal.received("initialize") or await _detects_the_era(bench)
    ):
        bench.skip("The client does not detect a server's era over HTTP.")
    message = "The answer to the probe shows an older server, and the client did not fall back to initialize."
    expect(
        server.journal.received("initialize"),
        message,
        actual=client.errors[:1],
        entry=_probes(server)[0].reply,
        missing="`initialize`",
    )
    await expect_greeting(server, client)


async def _expect_no_fallback(bench: Bench, fixture: str) -> None:
    server, _, _ = await _probed(bench, fixture)
    for opener in _fallbacks(server):
        raise Failed(
            f"The error shows a server of {MODERN} or later, yet the client fell back.",
            entry=opener,
            expected="no `initialize`",
        )


@check(safety="Most servers that move to a new era keep the old one.", revisions=MODERN)
async def works_with_both_eras(bench: Bench) -> None:
    """The server speaks both eras. The client may pick either, and must work."""
    await expect_greeting(*await bench.meet("handshake/both-eras"))


@check(spec="era-stdio-probe", transports="stdio")
async def probes_first_on_stdio(bench: Bench) -> None:
    """A stdio server starts. The client's first request should be `server/discover`."""
    server, client = await bench.meet("handshake/both-eras")
    await attempt(client.list_tools())
    first = require(server.journal.requests(), "the client contacts the server")[0]
    expect(
        first.method == "server/discover",
        f"The client opens with {first.method}.",
        entry=first,
        expected="`server/discover`",
    )


@check(spec="era-stdio-probe", transports="stdio")
async def falls_back_on_stdio(bench: Bench) -> None:
    """An older server answers the probe with "Method not found". A client of both eras should initialize."""
    await _expect_fallback(bench, "handshake/legacy")


@check(
    spec="era-stdio-anycode",
    transports="stdio",
    after=FALLS_BACK,
    each=["invalid-params", "invalid-request", "own-code"],
)
async def falls_back_at(bench: Bench, error: str) -> None:
    """An older server gives the probe another error ({each}). The client must fall back just the same."""
    await _expect_fallback(bench, f"handshake/probe-{error}")


@check(spec="era-http-body", transports="http", each=_BODIES)
async def falls_back_at_400(bench: Bench, body: str) -> None:
    """An older server gives the probe 400 and a body of its own ({each}).

    A client that falls back at any such refusal should initialize after this one.
    """
    await _expect_fallback(bench, f"handshake/probe-400-{body}")


@check(
    safety="Older servers refuse a method that they do not know in many ways.",
    transports="http",
    revisions=MODERN,
    each=("404", "405", "422", "200"),
    after="handshake/falls-back-at-400-error",
)
async def falls_back_at_status(bench: Bench, status: str) -> None:
    """An older server refuses the probe with HTTP {each}, and no error of the newer era.
    A client that falls back at a 400 must initialize after this too.
    """
    await _expect_fallback(bench, f"handshake/probe-{status}")


@check(
    safety="An older server must answer 400 to a version header that it does not know.",
    transports="http",
    revisions=MODERN,
)
async def fallback_drops_the_refused_version(bench: Bench) -> None:
    """An older server refuses the probe. The `initialize` that follows must not have the probe's header."""
    server, _, _ = await _probed(bench, "handshake/probe-400-error")
    if not (openers := _fallbacks(server)):
        bench.skip("The client does not fall back.")
    for post in (opener.exchange for opener in openers if opener.exchange):
        stale = post.headers.get("mcp-protocol-version") == MODERN
        expect(
            not stale,
            f"The client's `initialize` has the version header of {MODERN}.",
            entry=post,
            expected=f"no `MCP-Protocol-Version: {MODERN}`",
        )


@check(spec="era-stdio-stay", transports="stdio")
async def stays_modern_on_stdio(bench: Bench) -> None:
    """The probe gets -32022, which names only a later version. The client should not try `initialize`."""
    await _expect_no_fallback(bench, "handshake/only-a-later-version")


@check(
    spec="era-http-body",
    transports="http",
    each={
        "only-a-later-version": ["only-a-later-version"],
        "header-mismatch": ["header-mismatch", "missing-capability"],
    },
)
async def stays_modern_at(bench: Bench, fixtures: list[str]) -> None:
    """The probe gets 400 with an error of the newer era ({each}, or one like it).

    The client should not try `initialize`.
    """
    for fixture in fixtures:
        await _expect_no_fallback(bench, f"handshake/{fixture}")


@check(spec="ver-retry")
async def gives_up_without_a_shared_version(bench: Bench) -> None:
    """Every request gets -32022, which names only a later version. The client should give up."""
    server, _, _ = await _probed(bench, "handshake/only-a-later-version")
    expect(
        len(_probes(server)) <= _MOST_ATTEMPTS,
        "The client keeps asking for a version that was refused.",
        expected="an error for the caller",
        harm="hang",
    )
    _expect_own_version(server)


def _expect_own_version(server: MockServer) -> None:
    for request in _probes(server):
        message = "The client claims a version from the server's list that it cannot know."
        expect(request.meta[VERSION_KEY] != "2999-01-01", message, expected=MODERN, entry=request)


@check(spec="ver-retry")
async def retries_only_a_shared_version(bench: Bench) -> None:
    """One request gets -32022, with an unknown version and then 2026-07-28. A retry should name that."""
    server, _, _ = await _probed(bench, "handshake/version-refused-once")
    _expect_own_version(server)


@check(
    safety="The server has a version that the client knows, so they can work together.",
    revisions=MODERN,
    transports="stdio",
)
async def picks_a_shared_version(bench: Bench) -> None:
    """`supportedVersions` has an unknown version first, and then 2026-07-28. The client must take that."""
    server, client, _ = await _probed(bench, "handshake/later-version-first")
    if not server.journal.requests("server/discover"):
        bench.skip("The client does not ask for the server's versions.")
    _expect_own_version(server)
    await expect_greeting(server, client)


@check(spec="era-cache")
async def remembers_the_era(bench: Bench) -> None:
    """The server is an older one. Once the client knows, it should not probe that process or origin again."""
    _needs_both_eras(bench)
    server, client, _ = await _probed(bench, "handshake/legacy")
    if not server.journal.requests("initialize"):
        bench.skip("The client does not fall back to this server.")
    for _ in range(2):
        await client.call("greet", {})
    openers = server.journal.requests("initialize")
    for probe in _probes(server):
        known = any(o.index < probe.index and (probe.exchange or o.session == probe.session) for o in openers)
        expect(
            not known,
            "The client probed again for an era that it knew the server to lack.",
            entry=probe,
            expected="no second probe",
        )


async def _fallback(bench: Bench, fixture: str) -> str:
    _needs_both_eras(bench)
    server, _, listed = await _probed(bench, fixture)
    return "falls-back" if listed and server.journal.requests("initialize") else "gives-up"


@check(policy=FATAL_PROBE, transports="stdio", revisions=MODERN)
async def fatal_probe(bench: Bench) -> str:
    """An older server exits at a first message that is not `initialize`."""
    return await _fallback(bench, "handshake/probe-exit")


@check(policy=PROBE_OUTAGE, transports="http", revisions=MODERN, each=_OUTAGES)
async def probe_meets(bench: Bench, fault: dict[str, object]) -> str:
    """A server speaks both eras, and the first probe meets {each}, which says nothing of its era."""
    _needs_both_eras(bench)
    server = bench.serve("handshake/both-eras")
    server.on("server/discover", nth=1, do=fault)
    if not await usable_tools(await bench.connect(server)):
        return "gives-up"
    return "falls-back" if server.journal.requests("initialize") else "stays-modern"


@check(policy=EMPTY_PROBE, revisions=MODERN)
async def empty_probe(bench: Bench) -> str:
    """An older server answers the probe with an empty result."""
    return await _fallback(bench, "handshake/probe-empty-result")


@check(policy=OLDER_VERSION, revisions=MODERN)
async def older_version(bench: Bench) -> str:
    """The probe gets -32022, which names only 2025-11-25."""
    return await _fallback(bench, "handshake/only-an-older-version")


@check(policy=SILENT_PROBE, transports="stdio", revisions=MODERN, needs="timeout")
async def silent_probe(bench: Bench) -> str:
    """An older server never answers the probe."""
    _needs_both_eras(bench)
    server = bench.serve("handshake/probe-silence")
    listing = bench.start(attempt(bench.open(server, timeouts={"request": 0.5}).list_tools()))
    await bench.until(lambda: listing.done() or server.journal.count("initialize"), 1.5)
    if not _probes(server):
        bench.skip(f"The client makes no request of {MODERN}.")
    return "falls-back" if server.journal.count("initialize") else "gives-up" if listing.done() else "waits"
