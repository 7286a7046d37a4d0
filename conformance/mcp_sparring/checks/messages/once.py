"""One call of the caller's runs a tool once."""

from bisect import bisect

from mcp_sparring.bench import Bench
from mcp_sparring.bench.logins import User
from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring_mock import Message
from mcp_sparring_mock.script import LEAVES_REPLY_INTACT


def _completed(traffic: Traffic) -> list[Message]:
    """The calls whose final result went out whole. A challenge, a redirect or a round ran no tool."""
    rules = [event for event in traffic.events if event.kind == "rule"]
    harm = [event.index for event in rules if not LEAVES_REPLY_INTACT.issuperset(event.detail["actions"])]
    return [
        request
        for request in traffic.requests
        if request.method == "tools/call"
        and request.accepted
        and (reply := request.reply)
        and "content" in reply.result
        and reply.result.get("resultType", "complete") == "complete"
        and reply.written >= reply.size
        and bisect(harm, request.index) == bisect(harm, reply.index)
    ]


async def _call(bench: Bench) -> None:
    """A login puts a layer that can resend around every request, so the call goes through one if it can."""
    logs_in = bench.transport != "stdio" and bench.has("oauth")
    if not logs_in or await User(bench).try_run(bench.serve("oauth/plain", name="guarded")):
        _, client = await bench.meet("handshake/plain")
        await client.call("greet", {})


@traffic_rule(safety="A tool that runs twice pays, sends or deletes twice.", exercise=_call)
def call_runs_once(traffic: Traffic) -> Judged:
    """A tool must run to its result no more often than the caller has called, with or without a login."""
    if traffic.calls is None:
        return
    runs = _completed(traffic)
    for number, request in enumerate(runs, 1):
        problem = (
            f"The client sends a call again that has its result already: the server ran {len(runs)} "
            f"where the caller made {traffic.calls}."
        )
        yield request, problem if number > traffic.calls else None
