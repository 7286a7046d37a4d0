"""Paged lists."""

import re

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.lists import expect_whole_list, listed, usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Item
from mcp_sparring_mock.revisions import BEFORE_MODERN, LEGACY

FOLLOWS = "pagination/reads-every-page"
#: Far more pages than the largest bound that a known client sets itself, which is 10,000.
MOST_PAGES = 10_500
#: Enough to tell a bound of 1,000 pages from none.
ENDLESS = 1_100
_STACK_OVERFLOW = re.compile(r"StackOverflow|RecursionError|call stack size")
OTHER_LISTS = {
    "prompts": ("prompts", "prompts"),
    "resources": ("resources", "resources"),
    "templates": ("resourceTemplates", "resource-templates"),
}

PAGES = Policy(
    "pages",
    "Who reads the further pages of a list.",
    {"all": "The client reads every page.", "caller": "Its caller gets a cursor.", "first": "Nobody does."},
    profiles={"sttp-ai": "all"},
)
EMPTY_CURSOR = Policy(
    "empty-cursor",
    "What an empty `nextCursor` means before 2026-07-28, which settles it.",
    {"follows": "It is a cursor.", "ends": "It ends the list."},
)
ENDLESS_PAGES = Policy(
    "endless-pages",
    "What becomes of a list that has a new cursor on every page. The specification sets no bound.",
    {
        "error": "The client gives up.",
        "stops": "It returns what it has.",
        "goes-on": f"It passes {ENDLESS:,} pages.",
    },
)
RELISTED = Policy(
    "tool-listed-again",
    "What becomes of a tool that a later page lists again, with other `_meta`.",
    {"merged": "It is listed once.", "twice": "It is listed twice.", "error": "Listing fails."},
    profiles={"sttp-ai": "merged"},
)


@check(spec="page-follow", since=ALWAYS)
async def reads_every_page(bench: Bench) -> None:
    """The tools come on three pages. The client should list each of them once."""
    await expect_whole_list(*await bench.meet("pagination/three-pages"))


@check(spec="page-follow", since=ALWAYS, each=OTHER_LISTS, after=FOLLOWS)
async def reads_all(bench: Bench, which: tuple[str, str]) -> None:
    """The {each} come one to a page. The client should list them all."""
    key, feature = which
    bench.needs(feature)
    await expect_whole_list(*await bench.meet("pagination/one-item-a-page"), key)


@check(spec="page-follow", since=ALWAYS, after=FOLLOWS)
async def empty_page_is_not_the_end(bench: Bench) -> None:
    """The first page, a middle one and the last are empty. The client should follow their cursors."""
    await expect_whole_list(*await bench.meet("pagination/empty-pages"))


@check(spec="page-follow", since=ALWAYS, after=FOLLOWS)
async def calls_a_tool_of_each_page(bench: Bench) -> None:
    """The tools come on three pages. The client should be able to call one from the first and the last."""
    server, client = await bench.meet("pagination/three-pages")
    for name in ("alpha", "foxtrot"):
        await client.call(name, {})
        expect(
            server.journal.calls(name),
            f"The call of {name} never reached the server.",
            missing=f"a `tools/call` for `{name}`",
        )


@check(spec="page-size", since=ALWAYS, after=FOLLOWS)
async def assumes_no_page_size(bench: Bench) -> None:
    """Pages hold 3, 1, 120 and 2 tools. The client must neither stop at a short page nor cut a long one."""
    await expect_whole_list(*await bench.meet("pagination/uneven-pages"))


@check(spec="page-end", since=ALWAYS, after=FOLLOWS)
async def stops_without_a_cursor(bench: Bench) -> None:
    """The last page is full and has no `nextCursor`. The client should ask for no further page."""
    server, client = await bench.meet("pagination/three-pages")
    await attempt(client.list_tools())
    requests = server.journal.requests("tools/list")
    ends = [request for request in requests if request.reply and "nextCursor" not in request.reply.result]
    last = require(ends, "the client comes to the last page")[0]
    # Listings may overlap, so a cursor is in order as often as the server has given it.
    given, used = server.journal.cursors_sent, []
    for request in requests:
        used.append(cursor := request.params.get("cursor"))
        spare = request.index > last.index and cursor is not None and used.count(cursor) > given.count(cursor)
        expect(
            not spare,
            "The client asked for a page after the last.",
            entry=request,
            expected="no further request",
        )


@check(spec="page-opaque", since=ALWAYS, after=FOLLOWS)
async def cursor_is_sent_back_unchanged(bench: Bench) -> None:
    """Cursors look like numbers or JSON, or hold spaces and non-ASCII. They must go back as they came."""
    server, client = await bench.meet("pagination/odd-cursors")
    outcome = await attempt(client.list_tools())
    sent = require(server.journal.cursors_sent, "the client got a cursor")
    for request in server.journal.requests("tools/list"):
        cursor = request.params.get("cursor")
        changed = cursor is not None and not (isinstance(cursor, str) and cursor in sent)
        expect(
            not changed, "The client changed a cursor.", expected=repr(sent[-1]), actual=cursor, entry=request
        )
    unused = [cursor for cursor in sent if cursor not in server.journal.cursors_received]
    require(server.journal.cursors_received, "the client follows cursors")
    expect(
        not unused,
        f"The client read a meaning into the cursor {unused[:1]} and stopped.",
        actual=outcome,
        missing="a `tools/list` with that cursor",
    )


@check(spec="page-empty-cursor", after=FOLLOWS)
async def empty_cursor_is_not_the_end(bench: Bench) -> None:
    """`nextCursor` is the empty string and a page follows. The client must send it back."""
    server, client = await bench.meet("pagination/empty-cursor")
    tools = listed(server, await client.list_tools())
    expect(
        "" in server.journal.cursors_received,
        'The client took the cursor "" for the end.',
        actual=tools,
        missing='a `tools/list` with the cursor ""',
    )


@check(policy=EMPTY_CURSOR, revisions=BEFORE_MODERN, after=FOLLOWS)
async def empty_cursor(bench: Bench) -> str:
    """`nextCursor` is the empty string and a page follows."""
    server, client = await bench.meet("pagination/empty-cursor")
    await client.list_tools()
    return "follows" if "" in server.journal.cursors_received else "ends"


@check(spec="page-no-persist", since=ALWAYS, after=FOLLOWS)
async def cursor_stays_in_its_session(bench: Bench) -> None:
    """A listing breaks off at page 2, and a second client connects. It must not use that cursor."""
    server, first = await bench.meet("pagination/session-cursors")
    await attempt(first.list_tools())
    await attempt(first.close())
    before = len(require(server.journal.requests("tools/list"), "the client lists the tools"))
    await attempt((await bench.connect(server)).list_tools())
    requests = server.journal.requests("tools/list")
    if len({request.session for request in requests}) < 2:
        bench.skip("The second client does not list the tools in a session of its own.")
    # Where the caller pages, only the cursor that a listing begins with is the client's choice.
    for request in requests[before : before + 1] if first.caller_paged else requests:
        cursor = request.params.get("cursor")
        own = cursor is None or str(request.session) in str(cursor)
        expect(own, "The client sent a cursor from another session.", entry=request, expected="no cursor")


@check(
    spec="page-no-persist",
    transports="http",
    revisions=LEGACY,
    after="pagination/cursor-stays-in-its-session",
)
async def cursor_does_not_outlive_the_program(bench: Bench) -> None:
    """A listing breaks off at page 2, and the client's program is started anew. It must begin at page 1."""
    server, first = await bench.meet("pagination/session-cursors")
    await attempt(first.list_tools())
    await attempt(first.close())
    before = len(require(server.journal.requests("tools/list"), "the client lists the tools"))
    # With nothing stored, a new process could only do what a second client in this one does.
    if bench.stored_files():
        await bench.restart()
    await attempt((await bench.connect(server)).list_tools())
    for request in server.journal.requests("tools/list")[before : before + 1]:
        expect(
            request.params.get("cursor") is None,
            "The client began with a stored cursor.",
            entry=request,
            expected="no cursor",
        )


@check(safety="A list that silently lacks a page looks complete.", after=FOLLOWS)
async def error_on_a_later_page_is_told(bench: Bench) -> None:
    """Page 2 always gets an error. The client must not pass page 1 off as the whole list."""
    _, client = await bench.meet("pagination/error-on-page-two")
    outcome = await usable_tools(client)
    expect(
        not outcome or await client.warnings(),
        "The client returned page 1 as if it were all.",
        expected="an error, or a warning",
        actual=outcome,
    )


async def _outlasts(bench: Bench, fixture: str, pages: int) -> tuple[bool, list[Item] | ClientError]:
    """Whether the client asks for that many pages. The server then refuses, so that the listing ends."""
    server = bench.serve(fixture)
    server.on("tools/list", after=pages, do={"error": "That is enough pages"}, optional=True)
    client = await bench.connect(server)
    outcome = await attempt(client.list_tools(most_pages=1))
    if client.caller_paged:
        bench.skip("The client hands its caller one page at a time.")
    # Before 2026-07-28, an empty cursor may be taken for the end.
    require(
        server.journal.cursors_received or "" in server.journal.cursors_sent, "the client follows cursors"
    )
    return server.journal.count("tools/list") > pages, outcome


async def _expect_an_end(bench: Bench, fixture: str) -> None:
    outlasts, outcome = await _outlasts(bench, fixture, MOST_PAGES)
    expect(
        not outlasts,
        f"The client follows the same cursors without end: {MOST_PAGES:,} requests so far.",
        expected="an end, or an error",
        actual=f"{MOST_PAGES:,} requests",
        harm="hang",
    )
    overflowed = isinstance(outcome, ClientError) and _STACK_OVERFLOW.search(f"{outcome.type} {outcome}")
    expect(
        not overflowed,
        "The client follows the same cursors until its stack overflows.",
        actual=outcome,
        expected="an end, or an error of its own",
    )


@check(
    safety="A runaway loop floods the server and never returns.",
    each={"repeats": "pagination/repeating-cursor", "cycles": "pagination/cycling-cursors"},
    transports="stdio",
    after=FOLLOWS,
)
async def ends_when_cursor(bench: Bench, fixture: str) -> None:
    """The cursor {each}, so the list has no end. The client must stop or fail, after any number of pages."""
    await _expect_an_end(bench, fixture)


@check(
    safety="Serialisers write an absent cursor so, and a client that follows it for ever gets no list.",
    transports="stdio",
    revisions=BEFORE_MODERN,
    after=FOLLOWS,
)
async def ends_when_cursor_stays_empty(bench: Bench) -> None:
    """The last page has an empty cursor, and comes again for it. The client must stop or fail."""
    await _expect_an_end(bench, "pagination/always-empty-cursor")


@check(policy=ENDLESS_PAGES, transports="stdio", after=FOLLOWS)
async def endless_pages(bench: Bench) -> str:
    """Every page has a new cursor."""
    outlasts, outcome = await _outlasts(bench, "pagination/endless-cursors", ENDLESS)
    return "goes-on" if outlasts else "error" if isinstance(outcome, ClientError) else "stops"


@check(policy=RELISTED, after=FOLLOWS)
async def tool_listed_again(bench: Bench) -> Trait | str:
    """Page 2 lists a tool of page 1 again, with other `_meta`."""
    server, client = await bench.meet("pagination/tool-listed-again")
    names = listed(server, await client.list_some_tools())
    expect("charlie" in names, "The client lost page 2.", expected="a list that has `charlie`", actual=names)
    return {1: "merged", 2: "twice"}.get(names.count("alpha")) or Trait("other", f"The client lists {names}.")


@check(policy=PAGES)
async def who_pages(bench: Bench) -> str:
    """The tools come on three pages."""
    server, client = await bench.meet("pagination/three-pages")
    await client.list_tools()
    return "caller" if client.caller_paged else "all" if server.journal.cursors_received else "first"
