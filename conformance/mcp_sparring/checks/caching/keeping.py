"""Which results a client keeps, and for how long."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, require, shown
from mcp_sparring.bench.calls import expect_greeting
from mcp_sparring.bench.client import find
from mcp_sparring.bench.lists import expect_whole_list, offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

STALE = "caching/zero-ttl-is-stale"
#: So many lists that nobody asked for are polling.
_POLLS = 3
#: Of a list that stays fresh for 60 ms.
_SIX_LIVES = 0.36

FRESH_RESULTS = Policy(
    "fresh-results",
    "What becomes of a list whose `ttlMs` has not run out. A client may always ask again.",
    {"reused": "The client answers from its cache.", "fetched": "It asks the server again."},
)
MISSING_TTL = Policy(
    "missing-ttl",
    "What becomes of a list without `ttlMs`, which servers must send and clients should do without.",
    {"stale": "It counts as 0.", "kept": "The client caches by its own rules.", "error": "Listing fails."},
)
LIST_CHANGES = Policy(
    "list-changes",
    "What the client's tools and prompts show once the server has announced a change.",
    {
        "snapshot": "The list stays as it was loaded.",
        "follows": "The list shows the change.",
        "rereads": "The client keeps no list, and asks the server each time.",
    },
    profiles={"sttp-ai": "snapshot", "dexto": "follows"},
)
RESOURCE_CHANGES = Policy(
    "resource-list-changes",
    "What the client's list of resources shows once the server has announced a change.",
    LIST_CHANGES.values,
)
REFRESH = Policy(
    "refresh",
    "What an explicit refresh does after a change that the server did not announce.",
    {"updates": "Every list shows the change.", "keeps": "A list stays as it was."},
    profiles={"dexto": "updates"},
)


async def _has_bravo(client: Client, key: str = "tools") -> bool:
    return bool(find(await client.list(key), "bravo"))


async def _add_bravo(bench: Bench, server: MockServer) -> None:
    """Change every list, and tell nobody."""
    lists = dict.fromkeys(("tools", "prompts", "resources"), ("alpha", "bravo"))
    await bench.change(server, announce=False, **lists)


def _lists(bench: Bench) -> list[str]:
    return ["tools", *filter(bench.has, ("prompts", "resources"))]


async def _expect_fetched_again(bench: Bench, fixture: str, keys: list[str], wait: float = 0) -> None:
    server, client = await bench.meet(fixture)
    for key in keys:
        await client.list(key)
    await _add_bravo(bench, server)
    await bench.sleep(wait)
    for key in keys:
        stale = f"{server.script.description} The client gave its caller the old list of {key}."
        expect(await _has_bravo(client, key), stale, missing=f"a new `{key}/list` request")


@check(spec="cache-key", needs="resources")
async def uri_is_part_of_the_key(bench: Bench) -> None:
    """Two resources stay fresh, and their URIs differ in the query. Each read must give its own content."""
    server, client = await bench.meet("caching/long-lived")
    for key in _lists(bench):
        await expect_whole_list(server, client, key)
    for item in offered_only(await client.list("resources")):
        text = "First note" if "n=1" in str(item.uri) else "Second note"
        read = await client.read_resource(str(item.uri))
        expect(
            text in shown(read), f"The read of {item.uri} gave another's content.", expected=text, actual=read
        )


@check(spec="cache-key", after="pagination/reads-every-page")
async def cursor_is_part_of_the_key(bench: Bench) -> None:
    """Two pages stay fresh, and the tools are listed twice. No page must be served for the other."""
    server, client = await bench.meet("caching/long-lived-pages")
    for _ in range(2):
        await expect_whole_list(server, client)


@check(spec="cache-mrtr", needs="resources")
async def result_of_a_retry_is_not_kept(bench: Bench) -> None:
    """A read takes two rounds, and its result has a long `ttlMs`. The next read must go to the server."""
    server, client = await bench.meet("caching/input-then-long-lived")
    uri = str(offered_only(await client.list("resources"))[0].uri)
    await attempt(client.read_resource(uri))
    reads = require(server.journal.requests("resources/read"), "the client reads the resource")
    if "requestState" not in reads[-1].params:
        bench.skip("The client does not repeat a read that needs input.")
    await client.read_resource(uri)
    asked = server.journal.count("resources/read") > len(reads)
    expect(
        asked,
        "The client cached the result of a request that had `requestState`.",
        entry=reads[-1].reply,
        missing="a new `resources/read` for the second read",
    )


@check(spec="cache-zero")
async def zero_ttl_is_stale(bench: Bench) -> None:
    """The lists have a `ttlMs` of 0, and change unannounced. The next use should fetch them again."""
    await _expect_fetched_again(bench, "caching/zero-ttl", _lists(bench))


@check(spec="cache-zero", after=STALE)
async def negative_ttl_is_zero(bench: Bench) -> None:
    """A list has a negative `ttlMs`. The client should take it for 0: neither fail nor keep the list."""
    await _expect_fetched_again(bench, "caching/negative-ttl", ["tools"])


@check(spec="cache-expiry", after=STALE)
async def expired_result_is_fetched_again(bench: Bench) -> None:
    """The lists stay fresh for 60 ms, and change unannounced. A use after that should fetch them again."""
    await _expect_fetched_again(bench, "caching/short-lived", _lists(bench), wait=0.08)


@check(spec="cache-expiry", after=("pagination/reads-every-page", STALE))
async def each_page_has_its_own_ttl(bench: Bench) -> None:
    """Page 1 stays fresh and page 2 does not. The next listing should fetch page 2 again."""
    server, client = await bench.meet("caching/short-lived-last-page")
    await expect_whole_list(server, client)
    asked = len(server.journal.cursors_received)
    await client.list_tools()
    again = len(server.journal.cursors_received) > asked
    expect(
        again,
        "The client kept page 2, whose `ttlMs` is 0, for as long as page 1.",
        missing="a new `tools/list` with the cursor of page 2",
    )


@check(spec="cache-no-poll")
async def ttl_is_no_polling_timer(bench: Bench) -> None:
    """A list stays fresh for 60 ms, and then nobody uses it. The client should not fetch it on its own."""
    server, client = await bench.meet("caching/short-lived")
    await client.list_tools()
    asked = server.journal.count("tools/list")
    polls = await bench.until(lambda: server.journal.count("tools/list") >= asked + _POLLS, _SIX_LIVES)
    expect(
        not polls,
        "The client fetches the list again each time that it expires, though nobody uses it.",
        expected="no request until the list is used",
        entry=bench.journal.requests("tools/list")[-1],
    )


@check(spec="cache-private", transports="http", needs="headers")
async def private_result_stays_with_its_token(bench: Bench) -> None:
    """Two clients in one process have different tokens. Neither must get the other's `private` list."""
    server = bench.serve("caching/long-lived")
    for token in ("Bearer first-token", "Bearer second-token"):
        await (await bench.connect(server, headers={"Authorization": token})).list_tools()
        posts = [request.exchange for request in server.journal.requests("tools/list") if request.exchange]
        own = any(post.headers.get("authorization") == token for post in posts)
        expect(
            own,
            "The client gave its caller a private list that was fetched with another token.",
            missing="a `tools/list` with the second client's own token",
        )


@check(spec="cache-bad-cursor", after="pagination/reads-every-page")
async def rejected_cursor_restarts_the_list(bench: Bench) -> None:
    """Page 1 is still fresh when its cursor gets -32602. The client should drop it and begin again."""
    server, client = await bench.meet("caching/short-lived-last-page")
    await client.list_tools()
    server.on("tools/list", params={"cursor": "two"}, nth=1, do={"error": -32602}, optional=True)
    if isinstance(await attempt(client.list_tools()), ClientError):
        await attempt(client.list_tools())
    requests = server.journal.requests("tools/list")
    rejected = next((request for request in requests if request.reply and request.reply.error), None)
    if rejected is None:
        bench.skip("The client never uses the cursor again.")
    following = [request for request in requests if request.index > rejected.index]
    expect(
        any(request.params.get("cursor") is None for request in following),
        "The client kept its first page after the server had rejected the cursor on it.",
        expected="tools/list without a cursor",
        entry=following[0] if following else rejected,
    )


@check(safety="A tool that the server offers all along must not vanish for a moment.", transports="stdio")
async def call_works_while_the_list_is_reread(bench: Bench) -> None:
    """The server announces a new tool and is slow to list it. A call of an old one may wait, not fail."""
    server, client = await bench.meet("caching/long-lived-lists")
    await client.call("alpha", {})
    server.on("tools/list", do={"gate": "new-list"}, optional=True)
    gate = server.gate("new-list")
    await bench.change(server, tools=["alpha", "bravo"])
    if not server.journal.sent("notifications/tools/list_changed"):
        bench.skip("The client does not listen for changes.")
    await bench.glance(lambda: gate.arrivals)
    call = bench.start(client.call("alpha", {}))
    await bench.glance(call.done)
    gate.open()
    outcome = await attempt(call)
    expect(
        not refused(outcome),
        "After `list_changed` the client refused a call of a tool that is in both the old list and the new.",
        expected="the old list to serve until the new one has come, or the call to wait for it",
        actual=outcome,
    )


@check(safety="A legal server cannot be used.", revisions=BEFORE_MODERN, transports="stdio")
async def hints_bind_no_older_server(bench: Bench) -> None:
    """Before 2026-07-28, a list has `ttlMs` and `cacheScope` with values that came to be illegal.

    They are unknown keys there, so the client must list and call.
    """
    await expect_greeting(*await bench.meet("caching/early-hints"))


@check(policy=FRESH_RESULTS, revisions=MODERN, transports="http")
async def fresh_results(bench: Bench) -> str:
    """The tools stay fresh for ten minutes, and are listed twice."""
    return "reused" if await _keeps(*await bench.meet("caching/long-lived"), "tools") else "fetched"


@check(policy=MISSING_TTL, revisions=MODERN, transports="http")
async def missing_ttl(bench: Bench) -> str:
    """The list of tools has no `ttlMs`, and is asked for twice."""
    return "kept" if await _keeps(*await bench.meet("caching/no-ttl"), "tools") else "stale"


async def _keeps(server: MockServer, client: Client, key: str) -> bool:
    await client.list(key)
    asked = server.journal.count(f"{key}/list")
    await client.list(key)
    return server.journal.count(f"{key}/list") == asked


async def _after_announcement(bench: Bench, keys: list[str]) -> Trait | str:
    server, client = await bench.meet("caching/lists-change")
    kept = [key for key in keys if await _keeps(server, client, key)]
    await client.call("alpha", {})
    stale = [key for key in keys if not await _has_bravo(client, key)]
    if stale:
        # The client may still be fetching them.
        await bench.glance(lambda: False)
        stale = [key for key in stale if not await _has_bravo(client, key)]
    if not stale:
        return "follows" if kept else Trait("rereads", also=("follows",))
    return (
        "snapshot" if keys[0] in stale else Trait("other", f"Its {keys[0]} follow, but not its {stale[0]}.")
    )


@check(policy=LIST_CHANGES, transports="stdio")
async def list_changes(bench: Bench) -> Trait | str:
    """A call adds a tool and a prompt, and the server sends `list_changed` for each."""
    return await _after_announcement(bench, [key for key in _lists(bench) if key != "resources"])


@check(policy=RESOURCE_CHANGES, transports="stdio", needs="resources")
async def resource_list_changes(bench: Bench) -> Trait | str:
    """A call adds a resource, and the server sends `list_changed`."""
    return await _after_announcement(bench, ["resources"])


@check(policy=REFRESH, transports="stdio", needs="refresh")
async def refresh(bench: Bench) -> Trait | str:
    """The lists stay fresh for ten minutes and change unannounced. The caller asks for a refresh."""
    server, client = await bench.meet("caching/long-lived-lists")
    for key in _lists(bench):
        await client.list(key)
    await _add_bravo(bench, server)
    await client.manage("refresh")
    stale = [key for key in _lists(bench) if not await _has_bravo(client, key)]
    return Trait("keeps", f"Its {' and '.join(stale)} stay as they were.") if stale else "updates"
