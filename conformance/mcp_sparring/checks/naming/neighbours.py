"""What works with one server must work with two."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.managing import neighbour
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import STRUCTURED
from mcp_sparring_mock import MockServer


async def _abilities(bench: Bench, *others: MockServer) -> dict[str, object]:
    server = bench.serve("naming/one-of-each")
    handlers = {"elicitation": YES} if bench.has("elicitation") else {}
    client = await bench.connect(server, *others, handlers=handlers)
    more: dict[str, Any] = {"meta": {"example.com/tenant": "blue"}} if bench.has("call-meta") else {}
    more |= {"progress": "mine"} if bench.has("progress") else {}
    report, failure = [await attempt(client.call(tool, {}, **more)) for tool in ("report", "fails")]
    first, second = (server.journal.calls(tool) for tool in ("report", "fails"))
    if handlers:
        await attempt(client.call("asking", {}))
    abilities: dict[str, object] = {
        "gives a result's text": "A summary" in told(report),
        "gives its structured content": "Bergen" in told(report),
        "gives its `_meta`": "trace-7" in told(report),
        "tells of a tool's error": refused(failure) and "Quota" in told(failure),
        "keeps one session for its calls": first and second and first[-1].session == second[-1].session,
        "sends the caller's `_meta`": first and first[-1].meta.get("example.com/tenant") == "blue",
        "asks for progress": "progress" in more and first and "progressToken" in first[-1].meta,
        "asks its user": client.events("elicitation"),
    }
    await attempt(client.close())
    return abilities


@check(
    safety="A program that works breaks silently when its user configures one more server.",
    since=STRUCTURED,
    transports=("stdio", "http"),
    needs="multi-server",
)
async def second_server_takes_nothing_away(bench: Bench) -> None:
    """One client has a server alone, and another has it beside a second one.

    What the first does with results, errors, sessions, progress and questions, the other must do too.
    """
    alone, beside = await _abilities(bench), await _abilities(bench, neighbour(bench))
    lost = [ability for ability, has in alone.items() if has and not beside[ability]]
    expect(
        not lost,
        f"With one server the client {' and '.join(lost)}. With two it does not.",
        expected="the same with two servers",
    )
