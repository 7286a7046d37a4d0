"""Very large messages. The specification sets no limit, so a bound is a choice and only loss is a fault."""

from pydantic import ByteSize, TypeAdapter

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require
from mcp_sparring.bench.calls import expect_result_or_error
from mcp_sparring.bench.lists import offered, offered_only
from mcp_sparring.bench.words import CUT_MARK
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import MockServer

KIB, MIB = 1024, 1024 * 1024
USUAL_BOUND = "10MiB"
#: A client may look at its bound once for each piece that it reads, so "just over" is two pipe buffers over.
UNDER, OVER = -KIB, 128 * KIB
ENDLESS = 16 * MIB
CUT = "A result that is cut short looks whole, and a client that hangs takes its caller with it."

STDIO_BOUND = Policy(
    "stdio-bound",
    "The longest stdio line that the client accepts. It is tried at the declared size, or else at 10 MiB.",
    {
        USUAL_BOUND: "A line just under it arrives, twice in a row, and one just over it is rejected.",
        "none": "A line over the size that was tried arrives.",
        "smaller": "A line under the size that was tried is rejected.",
    },
    profiles={"dexto": USUAL_BOUND},
    pattern=r"[1-9]\d{0,2}(KiB|MiB)",
)
HTTP_BOUND = Policy(
    "http-bound",
    "Which replies of 12 MiB the client rejects over HTTP.",
    {
        "none": "Neither form.",
        "events": "Only an event.",
        "bodies": "Only a JSON body.",
        "both": "Both forms.",
    },
)


def bound_to_try(bench: Bench) -> tuple[str, int]:
    declared = bench.declared(STDIO_BOUND) or ""
    name = declared if declared[:1].isdigit() else USUAL_BOUND
    return name, TypeAdapter(ByteSize).validate_python(name)


async def arrives(server: MockServer, client: Client) -> bool:
    """Whether the client takes the padded result. It may cut it for a model, and say so."""
    before = len(server.journal.calls())
    outcome = await attempt(client.call("large", {}))
    call = require(server.journal.calls()[before:], "a call reaches the server")[0]
    if isinstance(outcome, ClientError) or outcome.failed:
        return False
    reply = require(call.reply, "the server replies")
    # The padding stands between the start of the text and the unpadded rest of the message.
    whole = "THE END" in outcome.text and reply.size - 400 < outcome.text.count("x") <= reply.size
    expect(
        whole or CUT_MARK.search(outcome.text.replace("xx", "")),
        "The result is not whole.",
        expected=f"about {reply.size:,} characters",
        actual=len(outcome.text),
    )
    return True


async def expect_whole_or_error(bench: Bench, fixture: str) -> None:
    server, client = await bench.meet(f"oversized/{fixture}")
    await arrives(server, client)
    await expect_result_or_error(server, client, "small")


@check(safety="A picture or a document is that large, so its server cannot be used.")
async def takes_a_result_of_1_mib(bench: Bench) -> None:
    """A result has just under 1 MiB, over HTTP as a body and as an event. It must arrive.
    On its way to a model, it may be cut and marked as cut.
    """
    if bench.transport == "stdio" and bound_to_try(bench)[1] < MIB:
        bench.skip("The client declares a smaller bound.")
    _, client = await bench.meet("oversized/one-mib")
    for _ in range(2 if bench.transport == "http" else 1):
        outcome = await attempt(client.call("large", {}))
        expect(
            not refused(outcome), "The client refuses a result of 1 MiB.", actual=outcome, expected="a result"
        )


@check(safety=CUT, each={"2-mib": "two-mib", "12-mib": "twelve-mib"})
async def whole_or_error_at(bench: Bench, fixture: str) -> None:
    """A result has {each}. It must arrive whole, be marked as cut or fail, and the next call must end."""
    await expect_whole_or_error(bench, fixture)


@check(safety=CUT, transports="http")
async def large_event_is_whole_or_error(bench: Bench) -> None:
    """A result of 12 MiB comes as one event. It must arrive whole, be marked as cut or fail."""
    await expect_whole_or_error(bench, "twelve-mib-event")


@check(
    safety=CUT,
    no_reply="evident",
    after=(
        "stdio/call-ends-when-stdout-closes",
        "http/call-ends-when-the-stream-breaks",
        "http/survives-network-close-within-json",
    ),
)
async def line_with_no_end_fails(bench: Bench) -> None:
    """A reply goes on for 16 MiB, or past a larger declared bound, and breaks off. The call must fail."""
    server = bench.serve("oversized/line-with-no-end")
    if (size := bound_to_try(bench)[1] + MIB) > ENDLESS:
        server.on("tools/call", do=[{"pad": size}, {"truncate": -64}, "close"])
        bench.met()
    outcome = await attempt((await bench.connect(server)).call("large", {}))
    require(server.journal.calls(), "a call reaches the server")
    cut = isinstance(outcome, CallResult) and not refused(outcome) and "xxx" in outcome.text
    expect(not cut, "The client passed off part of a reply as a result.", actual=outcome, expected="an error")


@check(safety=CUT, transports=["stdio", "http"])
async def large_list_is_whole_or_error(bench: Bench) -> None:
    """One page of tools has 2 MiB. The client must list them all, or fail."""
    server, client = await bench.meet("oversized/large-list")
    tools = await attempt(client.list_tools())
    require(server.journal.requests("tools/list"), "the client asks for the tools")
    if not isinstance(tools, ClientError):
        expect_equal(
            len(offered_only(tools)), len(offered(server)), "The client lists only some of the tools."
        )


@check(policy=STDIO_BOUND, transports="stdio")
async def stdio_bound(bench: Bench) -> Trait:
    """Two lines are just under the bound, and then one is just over it."""
    name, size = bound_to_try(bench)
    server, client = await bench.meet("oversized/around-ten-mib")
    if name != USUAL_BOUND:
        server.on("tools/call", do={"pad": max(KIB // 2, size + UNDER)})
        server.on("tools/call", nth=3, do={"pad": size + OVER})
        bench.met()
    if not (await arrives(server, client) and await arrives(server, client)):
        return Trait("smaller", f"The client rejects a line just under {name}.")
    if await arrives(server, client):
        return Trait("none", f"The client accepts a line of {size + OVER:,} bytes, which is over {name}.")
    return Trait(name, f"The client accepts lines up to {name}.")


@check(policy=HTTP_BOUND, transports="http")
async def http_bound(bench: Bench) -> str:
    """Results of 12 MiB come as a JSON body and as an event."""
    body = await arrives(*await bench.meet("oversized/twelve-mib"))
    event = await arrives(*await bench.meet("oversized/twelve-mib-event"))
    return {(True, True): "none", (True, False): "events", (False, True): "bodies"}.get((body, event), "both")
