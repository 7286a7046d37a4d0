"""Time-outs in a client that holds several servers, which often reaches them by another path."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, refused
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.cancelling import NEVER
from mcp_sparring.bench.waits import ending, pending_call
from mcp_sparring.catalogue.checks import check


@check(
    safety="One silent server stalls the application, whatever time-out its user has set.",
    transports="http",
    needs=("multi-server", "timeout"),
    after="cancellation/call-times-out",
)
async def call_times_out_beside_another_server(bench: Bench) -> None:
    """One of two servers never answers a call. That must end at its time-out, and the other must serve."""
    silent = bench.serve(NEVER)
    other = bench.serve(name="other", tools=[{"name": "assist", "result": "Gladly"}])
    seconds = bench.short_timeout()
    client = await bench.connect(silent, other, timeouts={"request": seconds, "call": seconds})
    work, _ = await pending_call(bench, silent, client, "slow")
    outcome = await ending(bench, work, f"The time-out of {seconds} s is over")
    expect(
        refused(outcome),
        "The call got no reply, yet it succeeded.",
        actual=outcome,
        expected="an error",
        harm="wrong-result",
    )
    expect_text(await client.call("assist", {}), "Gladly", "The other server does not serve any more.")
