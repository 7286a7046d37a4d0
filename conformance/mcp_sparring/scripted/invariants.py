"""Plays a script's calls, and holds the client to what is true with every legal server.

Messages hold no detail of the script, so that one message stands for one kind of fault while it shrinks.
"""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, shown
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.routing import sanitised
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult, Item
from mcp_sparring.scripted.fidelity import expect_arguments, expect_faithful
from mcp_sparring_mock import Gate, Message, MockServer, Script
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.script import Tool

#: Parameters that no language or framework has a use of its own for.
_PLAIN_KEY = re.compile(r"[a-z]")


@dataclass
class _Made:
    tool: Tool
    arguments: Json | None
    #: How many calls the server had taken before this one.
    after: int
    outcome: asyncio.Task[CallResult | ClientError]


async def hold_to_invariants(bench: Bench, script: Script) -> None:
    server = bench.serve(script.changed(revisions=[bench.revision]))
    client = await bench.connect(server)
    listed = await attempt(client.list_tools())
    if server.journal.requests("tools/list"):
        bench.met()
    if isinstance(listed, ClientError):
        if server.journal.requests("tools/list") and any(map(_may_be_refused, script.tools or ())):
            bench.skip(f"The client says that it cannot take these tools: {listed}")
        raise Failed(
            "The client cannot list the tools of a legal server.",
            actual=shown(listed),
            expected="the list of tools",
        )
    made = await _make_calls(bench, server, client, await _exposed_names(bench, client, script, listed))
    calls = server.journal.calls()
    ends = [*(each.after for each in made), len(calls)][1:]
    for each, end in zip(made, ends, strict=True):
        _judge_call(bench, each, calls[each.after : end])


def _may_be_refused(tool: Tool) -> bool:
    """Whether a client has cause to say that it cannot offer the tool to a model."""
    return sanitised(tool.name) != tool.name or _has_odd_keys(tool.input_schema)


def _has_odd_keys(schema: Any) -> bool:
    if isinstance(schema, list):
        return any(map(_has_odd_keys, schema))
    if not isinstance(schema, dict):
        return False
    keys = schema.get("properties")
    odd = isinstance(keys, dict) and not all(map(_PLAIN_KEY.fullmatch, keys))
    return odd or _has_odd_keys(list(schema.values()))


async def _exposed_names(bench: Bench, client: Client, script: Script, listed: list[Item]) -> dict[str, str]:
    """What the client calls each tool that it lists."""
    names, found = [item.name for item in listed], {}
    unpaged = bench.declared("pages") == "first" and bool(script.paging.sizes or script.page_size)
    for tool in script.tools or ():
        own = [item.name for item in listed if item.own_name == tool.name]
        expect(
            own or unpaged or (_may_be_refused(tool) and await client.warnings(about=tool.name)),
            "A tool is silently missing from the client's list.",
            expected=f"{tool.name!r} under any name, an error, or a warning that names it",
            actual=names,
        )
        if own:
            found[tool.name] = name = min(own, key=len)
            expect(
                names.count(name) == 1,
                "The client lists one name more than once.",
                actual=names,
                expected="each name once",
            )
    return found


async def _make_calls(bench: Bench, server: MockServer, client: Client, names: dict[str, str]) -> list[_Made]:
    """In order. A call that waits at a gate does not hold up the next, and the gates open at the end."""
    script, made = server.script, list[_Made]()
    tools = {tool.name: tool for tool in script.tools or ()}
    gates = [
        server.gate(name) for name in sorted({a.gate for rule in script.rules for a in rule.do if a.gate})
    ]

    def all_pending_are_held() -> bool:
        held = sum(gate.holding for gate in gates if not gate.is_open)
        return sum(not each.outcome.done() for each in made) <= held

    async def release(waiting: list[Gate]) -> None:
        for gate in waiting:
            gate.open()
            await bench.glance(all_pending_are_held)

    for call in script.calls or ():
        if call.tool in names:
            task = bench.start(attempt(client.call_tool(names[call.tool], call.arguments)))
            # Of several calls that hang only one is awaited, and asyncio would print the others.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            made.append(_Made(tools[call.tool], call.arguments, len(server.journal.calls()), task))
            if not gates or await bench.glance(all_pending_are_held) is None:
                await release(gates)
                await task
    await release(gates)
    await asyncio.gather(*(each.outcome for each in made))
    return made


def _judge_call(bench: Bench, made: _Made, arrivals: list[Message]) -> None:
    tool, outcome = made.tool, made.outcome.result()
    asked = f"a call of {tool.name!r} with {shown(made.arguments)}"
    if not arrivals:
        expect(
            refused(outcome), "A call succeeded without reaching the server.", expected=asked, actual=outcome
        )
        expect(_may_be_refused(tool), "The client refuses a valid call.", expected=asked, actual=outcome)
        return
    call = arrivals[0]
    expect(
        len(arrivals) == 1,
        "One call reached the server more than once.",
        entry=arrivals[-1],
        expected="one `tools/call`",
    )
    expect_equal(call.params.get("name"), tool.name, "A call went to another tool.", entry=call)
    schema = tool.input_schema if isinstance(tool.input_schema, dict) else {}
    expect_arguments(call, made.arguments or {}, schema, bench.declared("nulls"))
    if call.reply is None:
        raise Failed(
            "A call ended before the server had replied.",
            actual=shown(outcome),
            entry=call,
            expected="the server's reply",
        )
    expect_faithful(call.reply, outcome, renders=bench.has("rendered"))
