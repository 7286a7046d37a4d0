"""Odd names, and names that collide within one server."""

import re
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.lists import offered
from mcp_sparring.bench.routing import (
    LONGEST,
    WRONG_TOOL,
    expect_each_reached,
    expect_none_lost,
    exposed,
    sanitised,
)
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError

ODD = [
    "dots",
    "slashes",
    "spaces",
    "non-ascii",
    "object-keys",
    "separators",
    "64-characters",
    "65-characters",
    "128-characters",
]

#: The names that the specification advises.
ADVISED = re.compile(r"[A-Za-z0-9_.-]{1,128}")

NAMES = Policy(
    "tool-names",
    "What becomes of a tool's name that a model's provider would not accept.",
    {
        "unchanged": "The caller gets the server's name.",
        "sanitised": "Each code point outside `A-Za-z0-9_-` becomes `_`, and the name is cut at 64.",
        "rewritten": "It is changed in another way.",
        "error": "Listing fails.",
    },
    profiles={"sttp-ai": "sanitised", "dexto": "unchanged"},
)
PREFIX = Policy(
    "prefix",
    "How a configured prefix joins a tool's name.",
    {
        "underscore": "`mcp` and `add` give `mcp_add`.",
        "underscore-then-cut": "The same, and the whole is then sanitised and cut at 64.",
        "error": "Listing fails, for a name that a model's provider would not accept.",
    },
    profiles={"sttp-ai": "underscore-then-cut"},
)
COLLISIONS = Policy(
    "collisions",
    "What becomes of different tools of one server that end up with one name.",
    {
        "names-all": "Listing fails, and the error names every collision.",
        "error": "Listing fails.",
        "renames": "Each gets a name of its own.",
        "lists-both": "They are listed under the one name.",
        "keeps-one": "Only one is listed.",
    },
    profiles={"sttp-ai": "names-all"},
)


async def _expect_reached(bench: Bench, fixture: str, **settings: Any) -> None:
    server, client = await bench.meet(fixture, **settings)
    reached = await expect_each_reached(bench, client, [server])
    expect(
        reached or not all(map(ADVISED.fullmatch, offered(server))),
        f"{server.script.description} They are legal, and the client cannot use them all.",
        expected="each tool, under any name",
        actual=client.errors,
    )


@check(safety=WRONG_TOOL, each=ODD, transports=["stdio", "http"])
async def reaches_name_with(bench: Bench, fixture: str) -> None:
    """Tool names have {each}. A call must carry the original name, or the client must say that it cannot.

    A name that keeps to the specification's advice must work.
    """
    await _expect_reached(bench, f"naming/{fixture}")


@check(spec="tool-case", safety=WRONG_TOOL)
async def names_are_case_sensitive(bench: Bench) -> None:
    """Three names differ only in case. The client should list and reach three tools."""
    await _expect_reached(bench, "naming/case-only")


@check(
    safety=WRONG_TOOL, each=["after-a-cut", "at-both-ends", "once-sanitised", "in-ascii"], transports="stdio"
)
async def keeps_apart_names_alike(bench: Bench, fixture: str) -> None:
    """Tools have the same name {each}. Each must be reached, or the client must say that it cannot.

    Names that keep to the specification's advice must work.
    """
    await _expect_reached(bench, f"naming/alike-{fixture}")


@check(safety=WRONG_TOOL, needs="prefix", transports=["stdio", "http"])
async def prefix_stays_off_the_wire(bench: Bench) -> None:
    """The user sets a prefix, and one tool's own name begins with it. Calls must carry the original names."""
    await _expect_reached(bench, "naming/prefix-in-a-name", prefix="mcp")


@check(policy=NAMES, transports="stdio", after=[f"naming/reaches-name-with-{odd}" for odd in ODD])
async def exposed_names(bench: Bench) -> Trait:
    """Names have punctuation, characters beyond the Basic Multilingual Plane, and 70 characters."""
    server, client = await bench.meet("naming/unfit-for-models")
    listed, tools = await client.list_tools(), server.script.tools or []
    reached = await expect_none_lost(bench, client, [server], listed)
    names = [name for tool in tools for name in exposed(server, tool, listed)]
    forms = {
        "unchanged": [tool.name for tool in tools],
        "sanitised": [sanitised(tool.name) for tool in tools],
    }
    value = next((value for value, form in forms.items() if form == names), "rewritten")
    if value == "sanitised" and not reached:
        return Trait("other", f"The client lists {names}, but cannot call each under its original name.")
    return Trait(value, f"The client lists {names}.")


@check(policy=PREFIX, needs="prefix", transports="stdio")
async def prefixed_names(bench: Bench) -> Trait:
    """The user sets the prefix `mcp`, and one name is long."""
    server, client = await bench.meet("naming/unfit-for-models", prefix="mcp")
    listed, tools = await client.list_tools(), server.script.tools or []
    names = [name for tool in tools for name in exposed(server, tool, listed)]
    joined = [f"mcp_{tool.name}" for tool in tools]
    forms = {"underscore": joined, "underscore-then-cut": list(map(sanitised, joined))}
    return Trait(
        next((value for value, form in forms.items() if form == names), "other"), f"It lists {names}."
    )


@check(
    policy=COLLISIONS,
    each={
        "as-listed": "same-name-twice",
        "after-a-cut": "alike-after-a-cut",
        "once-sanitised": "alike-once-sanitised",
    },
    transports="stdio",
)
async def collision(bench: Bench, fixture: str) -> Trait:
    """Two pairs of tools collide {each}, under a prefix where the client has one."""
    server, client = await bench.meet(f"naming/{fixture}", prefix="mcp" if bench.has("prefix") else None)
    listed, tools = await attempt(client.list_tools()), server.script.tools or []
    if isinstance(listed, ClientError):
        told = all(
            tool.name in str(listed) or sanitised(tool.name)[: LONGEST - 4] in str(listed) for tool in tools
        )
        return Trait("names-all" if told else "error", f"Listing fails: {listed}", also=("error",))
    names = [name for tool in tools for name in exposed(server, tool, listed)]
    if (
        fixture != "same-name-twice"
        and len(names) == len(tools)
        and all(map(str.endswith, names, [t.name for t in tools]))
    ):
        bench.skip("The client leaves these names as they are, so they do not collide.")
    value = (
        "keeps-one"
        if len(names) < len(tools)
        else "renames"
        if len(set(names)) == len(names)
        else "lists-both"
    )
    return Trait(value, f"The client lists {names}.")
