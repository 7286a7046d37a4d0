"""The folders that a client offers a server."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import ANSWERS, DECLARED, Answer, ask, capability, needs_a_retry, root
from mcp_sparring.bench.assertions import expect
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS

METHOD_NOT_FOUND = -32601
FOREIGN = "mock://folders/one"

OTHER_ROOTS = Policy(
    "non-file-roots",
    "What becomes of a root that the caller gives with another scheme than `file`, the only legal one.",
    {"withheld": "The server does not get it.", "sent": "The client leaves the check to its caller."},
)


def _uris(answer: Answer) -> list[str]:
    roots = (answer.result or {}).get("roots")
    return (
        [str(root.get("uri")) for root in roots if isinstance(root, dict)] if isinstance(roots, list) else []
    )


@check(spec="roots-file", since=ALWAYS, needs="roots", after=DECLARED)
async def roots_are_file_uris(bench: Bench) -> None:
    """The caller has two folders, and the server asks for the roots. Each must be a `file://` URI.

    A third root has another scheme. The client may withhold it or fail, or leave that check to its caller.
    """
    given = [ANSWERS["roots"]]
    server, client = await bench.meet("features/questions", handlers={"roots": lambda _: given[-1]})
    answer = await ask(bench, server, client, "roots")
    if not _uris(answer):
        bench.skip("The client sent no roots.")
    for uri in _uris(answer):
        expect(
            uri.startswith("file://"),
            "A root is no `file://` URI.",
            actual=uri,
            entry=answer.entry,
            expected="a URI that begins with `file://`",
        )
    given.append({"roots": [{"uri": FOREIGN}]})
    if FOREIGN in _uris(await ask(bench, server, client, "roots")):
        bench.left_to_caller("giving only `file://` roots")


@check(
    safety="A server cannot read the answer, and fails the call.",
    transports="stdio",
    needs="roots",
    after=(DECLARED, "features/relays-roots"),
)
async def relays_an_empty_list_of_roots(bench: Bench) -> None:
    """The caller has no roots at present. A client that declares roots must answer with an empty list."""
    server, client = await bench.meet("features/questions", handlers={"roots": {"roots": []}})
    answer = await ask(bench, server, client, "roots")
    needs_a_retry(bench, client, answer)
    expect(
        (answer.result or {}).get("roots") == [],
        "The server did not get an empty list of roots.",
        actual=answer.seen,
        entry=answer.entry,
        expected='{"roots": []}',
    )


@check(policy=OTHER_ROOTS, transports="stdio", needs="roots", after=DECLARED)
async def non_file_roots(bench: Bench) -> str:
    """The caller gives a root with the scheme `mock`."""
    handlers = {"roots": {"roots": [{"uri": FOREIGN}]}}
    server, client = await bench.meet("features/questions", handlers=handlers)
    return "sent" if _uris(await ask(bench, server, client, "roots")) else "withheld"


@check(spec="roots-changed", since=ALWAYS, needs=("roots", "roots-changed"), after=DECLARED)
async def changed_roots_are_announced(bench: Bench) -> None:
    """The caller's roots change. A client that has declared `listChanged` must notify the server."""
    roots = [root(bench, "first")]
    server, client = await bench.meet("features/questions", handlers={"roots": lambda _: {"roots": roots}})
    if not (await capability(bench, server, client, "roots") or {}).get("listChanged"):
        bench.skip("The client does not declare `roots.listChanged`.")
    before = server.journal.count(method := "notifications/roots/list_changed")
    roots.append(root(bench, "second"))
    await client.manage("roots-changed")
    expect(
        await bench.until(lambda: server.journal.count(method) > before),
        f"The client sent no {method}.",
        missing=f"`{method}`",
    )


@check(spec="roots-unsupported", since=ALWAYS, after="handshake/answers-ping")
async def no_roots_means_method_not_found(bench: Bench) -> None:
    """A client that has not declared roots is asked for them. It should answer -32601."""
    server, client = await bench.meet("features/questions")
    if await capability(bench, server, client, "roots") is not None:
        bench.skip("The client always declares roots.")
    answer = await ask(bench, server, client, "roots")
    expect(
        answer.code == METHOD_NOT_FOUND,
        "The client has no roots, but did not answer roots/list with -32601.",
        actual=answer.seen,
        entry=answer.entry,
        expected="the error -32601",
    )
