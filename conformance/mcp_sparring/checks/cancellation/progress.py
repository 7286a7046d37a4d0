"""Progress notifications, in both directions."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.endings import Unprovoked
from mcp_sparring.bench.waits import pending_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ALWAYS, ELICITATION
from mcp_sparring_mock import Message

TOKENS = "cancellation/progress-tokens-are-unique"
DUE = {"slow": [1, 2], "work": [10, 20]}


def _heard(client: Client) -> dict[str, list[float]]:
    return {name: [e["progress"] for e in client.events("progress") if e["call"] == name] for name in DUE}


async def _two_calls(bench: Bench, *, must_ask: bool = False) -> tuple[Client, list[Message]]:
    """Both calls are pending at once, and their replies come after their progress has been read."""
    server, client = await bench.meet("cancellation/reports-progress")
    await client.list_tools()
    pending = [await pending_call(bench, server, client, "slow", progress="slow")]
    try:
        pending.append(await pending_call(bench, server, client, "work", progress="work"))
    except Unprovoked:
        bench.skip("The client makes one call at a time.")
    calls = [call for _, call in pending]
    if not all("progressToken" in call.meta for call in calls):
        expect(
            not must_ask,
            "The caller wants progress, and the client sends no `progressToken` for it.",
            expected="a `progressToken` in the call's `_meta`",
            entry=bench.journal.calls()[0],
        )
        bench.skip("The client asks for no progress.")
    # A client may drop progress that it has not handed on when the reply comes.
    await bench.until(lambda: all(_heard(client).values()))
    server.gate("held").open()
    for work, _ in pending:
        await work
    return client, calls


@check(spec="prog-token", since=ALWAYS, needs="progress")
async def progress_tokens_are_unique(bench: Bench) -> None:
    """Two calls with progress are pending at once. Their tokens must be strings or integers, and differ."""
    _, calls = await _two_calls(bench)
    first, second = (call.meta["progressToken"] for call in calls)
    for call, token in zip(calls, (first, second), strict=True):
        expect(
            type(token) in (str, int),
            "A progress token is no string or integer.",
            actual=token,
            entry=call,
            expected="a string or an integer",
        )
    # With no session, two equal tokens may belong to two clients. Each has a response of its own anyway.
    apart = calls[0].session != calls[1].session or (not calls[0].session and calls[0].id == calls[1].id)
    expect(
        apart or first != second,
        "Two pending calls have one progress token.",
        entry=calls[1],
        expected="a token of its own for each call",
    )


@check(
    safety="Progress that is lost or shown for another call misleads the user.",
    needs="progress",
    after=TOKENS,
)
async def progress_reaches_its_own_caller(bench: Bench) -> None:
    """Two pending calls each get progress. What a caller hears must be its own call's, in order."""
    client, _ = await _two_calls(bench, must_ask=True)
    for name, heard in _heard(client).items():
        # A client may limit the rate, and so leave some out.
        own = [value for value in DUE[name] if value in heard] or DUE[name]
        expect_equal(heard, own, f"The caller of `{name}` did not hear its own progress.")


@check(
    safety="Progress can cross a cancellation, so a token that nobody waits for is everyday traffic.",
    transports="stdio",
)
async def stray_progress_is_survived(bench: Bench) -> None:
    """The server sends progress for tokens that nobody gave. Both of two calls must get their results."""
    _, client = await bench.meet("cancellation/stray-progress")
    for _ in range(2):
        expect_text(await client.call("work", {}), "Done", "Stray progress upset a call.")


@check(spec="prog-emit", since=ELICITATION, needs="elicitation")
async def own_progress_is_orderly(bench: Bench) -> None:
    """A question has a progress token. Any progress must carry that token, rise, and end with the answer."""
    server, client = await bench.meet("cancellation/asks-for-progress", handlers={"elicitation": YES})
    await client.call("work", {})
    answer = require(server.journal.responses(), "the client answers the question")[0]
    await client.close()
    if not server.journal.received("notifications/progress"):
        bench.skip("The client reports no progress of its own.")
    last = float("-inf")
    for notice in server.journal.received("notifications/progress"):
        token, value = notice.params.get("progressToken"), notice.params.get("progress")
        expect_equal(token, "asked", "The client's progress has a token that nobody gave.", entry=notice)
        # Over HTTP each message is a POST of its own, and they may overtake each other.
        if bench.transport == "stdio" and isinstance(value, int | float):
            expect(
                value > last,
                "The client's progress did not rise.",
                entry=notice,
                expected=f"more than {last}",
                actual=value,
            )
            expect(
                notice.index < answer.index,
                "The client sent progress after its answer.",
                entry=notice,
                expected="no progress after the answer",
            )
            last = value
