"""Closing a client whose work is under way. Each stage has a policy, and a check for every policy."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.assertions import attempt, refused, shown
from mcp_sparring.bench.leftovers import expect_gone, leftovers
from mcp_sparring.bench.logins import User
from mcp_sparring.bench.managing import CLOSES, PLAIN
from mcp_sparring.bench.waits import ending, hold_handshakes, opening, pending_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import ELICITATION, WITH_LOGINS
from mcp_sparring_mock.revisions import BEFORE_MODERN

SAFE = "Whether it drains or aborts, a closed client leaves no process, no stream and no caller waiting."


def _policy(stage: str, what: str, **profiles: str) -> Policy:
    values = {
        "drains": "Closing waits for it, and its caller gets its own result.",
        "aborts": "It is cut short.",
        "carries-on": "Closing returns first, and it still succeeds.",
    }
    return Policy(
        f"close-during-{stage}", f"What becomes of {what} when the client closes.", values, profiles
    )


IN_HANDSHAKE = _policy("handshake", "a pending handshake", dexto="drains")
IN_DISCOVERY = _policy("discovery", "the first listing of a server's tools", dexto="drains")
IN_LOGIN = _policy("login", "a login that the user has not finished", dexto="drains")
IN_RESTART = _policy("restart", "a pending restart of a server", dexto="drains")
IN_CALL = _policy("call", "a pending call")
DEADLINE = Policy(
    "drain-deadline",
    "Whether a close that waits for a pending handshake gives up. It is watched for a third of `--patience`.",
    {"none": "It goes on waiting.", "gives-up": "It stops waiting, or never waits."},
    profiles={"dexto": "none"},
)


@dataclass
class Held:
    """An operation of the client that waits for the server or the user."""

    client: Client
    work: asyncio.Task[Any]
    #: Lets it go on.
    release: Callable[[], object]
    what: str


async def _opening(bench: Bench, fixture: str, what: str) -> Held:
    server = bench.serve(f"lifecycle/{fixture}")
    client, gate = bench.open(server), server.gate("held")
    return Held(client, await opening(bench, client, lambda: gate.arrivals), gate.open, what)


async def _handshake(bench: Bench) -> Held:
    fixture = "holds-the-first-request" if bench.modern else "holds-initialize"
    return await _opening(bench, fixture, "the handshake")


async def _discovery(bench: Bench) -> Held:
    return await _opening(bench, "holds-the-list", "the first listing")


async def _login(bench: Bench) -> Held:
    server = bench.serve("lifecycle/holds-the-login")
    client, gate = User(bench).open(server), server.gate("held")
    return Held(client, await opening(bench, client, lambda: gate.arrivals), gate.open, "a login")


async def _restart(bench: Bench) -> Held:
    server, client = await bench.meet(PLAIN)
    await client.list_tools()
    gate = hold_handshakes(bench, server)
    work = bench.start(client.manage("restart", server.name))
    await bench.reached(gate, work)
    return Held(client, work, gate.open, "a restart")


async def _call(bench: Bench) -> Held:
    server, client = await bench.meet("lifecycle/holds-a-call")
    work, _ = await pending_call(bench, server, client, "work")
    return Held(client, work, server.gate("held").open, "a call")


async def _question(bench: Bench) -> Held:
    may_answer = asyncio.Event()

    async def user(_: object) -> dict[str, Any]:
        await may_answer.wait()
        return YES

    _, client = await bench.meet("naming/one-of-each", handlers={"elicitation": user})
    work = bench.start(client.call("asking", {}))
    await bench.until(lambda: client.events("elicitation") or work.done())
    if not client.events("elicitation"):
        bench.skip("The question does not reach the user.")
    return Held(client, work, may_answer.set, "a question for its user")


async def _close_during(bench: Bench, held: Held, glances: float = 1) -> Trait:
    closing = bench.start(attempt(held.client.close()))
    await bench.glance(held.work.done, glances)
    closed_first, cut_short = closing.done(), held.work.done()
    held.release()
    outcome = await ending(bench, held.work, f"The client was closed during {held.what}")
    await closing
    if cut_short or refused(outcome):
        return Trait("aborts", f"Closing cut {held.what} short. Its caller got: {shown(outcome)}")
    return Trait("carries-on" if closed_first else "drains")


async def _is_safe(bench: Bench, stage: Callable[[Bench], Awaitable[Held]]) -> None:
    held = await stage(bench)
    trait = await _close_during(bench, held)
    carried_on = trait.value == "carries-on"
    hint = "What was pending went on after the close." if carried_on else ""
    since = f"The client was closed during {held.what}"

    def left() -> list[str]:
        return leftovers(*bench.mock.servers)

    await expect_gone(bench, left, since, hint)
    # A connection that has just come up shows its stream or its process a moment later.
    if carried_on and await bench.glance(lambda: bool(left())):
        await expect_gone(bench, left, since, hint)


@check(safety=SAFE, after=CLOSES, each={"handshake": _handshake, "discovery": _discovery, "call": _call})
async def close_is_clean_during(bench: Bench, stage: Callable[[Bench], Awaitable[Held]]) -> None:
    """The client is closed while the server holds its {each}, and then the server answers.

    The operation and the close must both end, and leave nothing.
    """
    await _is_safe(bench, stage)


@check(safety=SAFE, after="lifecycle/close-is-clean-during-call", needs="elicitation", since=ELICITATION)
async def close_is_clean_during_question(bench: Bench) -> None:
    """The client is closed while its user is asked, and the user then answers.
    The call and the close must both end, and leave nothing.
    """
    await _is_safe(bench, _question)


@check(safety=SAFE, after=CLOSES, needs="restart", transports="stdio")
async def close_is_clean_during_restart(bench: Bench) -> None:
    """The client is closed while a restarted server holds its handshake. Neither process may be left."""
    await _is_safe(bench, _restart)


@check(safety=SAFE, after=CLOSES, needs="oauth", transports="http", since=WITH_LOGINS)
async def close_is_clean_during_login(bench: Bench) -> None:
    """The client is closed while its user logs in, and the user then finishes. Nothing may be left."""
    await _is_safe(bench, _login)


async def _trait(bench: Bench, stage: Callable[[Bench], Awaitable[Held]]) -> Trait:
    trait = await _close_during(bench, await stage(bench))
    if trait.value != "aborts":
        # The work succeeded, which is evidence enough: a request after the handshake may be yet to come.
        bench.met()
    return trait


def _observes(policy: Policy, **where: Any) -> Callable[[Any], Any]:
    stage = policy.name.removeprefix("close-during-")
    return check(policy=policy, after=f"lifecycle/close-is-clean-during-{stage}", **where)


@_observes(IN_HANDSHAKE, needs="concurrent-close", transports=("stdio", "http"))
async def close_during_handshake(bench: Bench) -> Trait:
    """The client is closed while the server holds its handshake, and then the server answers."""
    return await _trait(bench, _handshake)


@_observes(IN_DISCOVERY, needs="concurrent-close", transports="stdio")
async def close_during_discovery(bench: Bench) -> Trait:
    """The client is closed while the server holds the first list of tools, and then the server answers."""
    return await _trait(bench, _discovery)


@_observes(IN_LOGIN, needs=("concurrent-close", "oauth"), transports="http", since=WITH_LOGINS)
async def close_during_login(bench: Bench) -> Trait:
    """The client is closed while its user logs in, and the user then finishes."""
    return await _trait(bench, _login)


@_observes(IN_RESTART, needs="restart", transports="stdio")
async def close_during_restart(bench: Bench) -> Trait:
    """The client is closed while a restarted server holds its handshake, and then the server answers."""
    return await _trait(bench, _restart)


@_observes(IN_CALL, transports=("stdio", "http"))
async def close_during_call(bench: Bench) -> Trait:
    """The client is closed while the server holds a call, and then the server answers."""
    return await _trait(bench, _call)


@check(policy=DEADLINE, needs="concurrent-close", transports="http", revisions=BEFORE_MODERN)
async def drain_deadline(bench: Bench) -> str:
    """The client is closed while the server holds its handshake for a long time."""
    trait = await _close_during(bench, await _handshake(bench), 5)
    return "none" if trait.value == "drains" else "gives-up"
