"""Runs a check once, and gathers the facts."""

import asyncio
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcp_sparring.bench import Bench
from mcp_sparring.bench.endings import Crash, Exempt, Failed, Hang, Runaway, Spoiled, Unprovoked
from mcp_sparring.bench.login_style import has_login
from mcp_sparring.bench.scene import Conditions, Scene
from mcp_sparring.bench.story import Story
from mcp_sparring.catalogue.checks import Body, Check
from mcp_sparring.catalogue.levels import Harm
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.clients.errors import Broke, ClientError, Exited, Unsupported
from mcp_sparring.clients.interface import Subject
from mcp_sparring.suite.facts import FAULTS, Ending, Facts, Kind
from mcp_sparring.suite.traffic_rules import RuleFinding, judge_servers
from mcp_sparring_mock import Event, Journal
from mcp_sparring_mock.script import LEAVES_REPLY_INTACT

_OPENERS = ("initialize", "server/discover", "ping")
_OUTPUT_KEPT = 4_000
_NOTICEABLE_LAG = 0.5
_KINDS: list[tuple[type[Exception], Kind, Harm | None]] = [
    (Hang, "hang", "hang"),
    (Runaway, "runaway", "hang"),
    (Crash, "crash", "unusable"),
    (Unprovoked, "unprovoked", None),
    (Exempt, "exempt", None),
    (Unsupported, "unable", None),
    (Broke, "broke", None),
    (Spoiled, "broke", None),
]


# `asyncio.Runner` takes the repr of every result.
@dataclass(frozen=True, repr=False)
class Trial:
    """The facts, what the runner needs to know to try again, and the evidence for a reader."""

    facts: Facts
    #: A timer of the client's own fired too early, so the facts are not to be trusted.
    spoiled: bool = False
    #: The endpoints of a login that the client came to. None if no server wanted a login.
    login_steps: frozenset[str] | None = None
    journal: Journal | None = None
    story: Story | None = None
    output: str = ""
    seconds: float = 0
    waited: float = 0
    retried: bool = False


async def run_trial(
    subject: Subject, body: Body, conditions: Conditions, rules: Sequence[Check] = ()
) -> Trial:
    try:
        await subject.ready()
    except Broke as error:
        return Trial(Facts(Ending("broke", str(error))))
    subject.mark_output()
    bench, began = Bench(Scene(subject, conditions)), time.monotonic()
    discard = True
    try:
        result = await _result_of(bench, body)
        await bench.scene.watch.catch_up()
        trial = _observed(bench, result)
        # A client that only waited can be closed like any other, which is far quicker than a new process.
        discard = trial.facts.ending.kind in ("runaway", "crash", "broke")
        if not discard:
            await _close_clients(bench)
        trial = replace(
            trial, facts=await _with_journal(bench, trial.facts, rules), output=subject.output(_OUTPUT_KEPT)
        )
        discard = discard or any(client.events("crash") for client in bench.clients)
    finally:
        await _clear(bench, discard=discard)
    seconds = time.monotonic() - began
    return replace(trial, seconds=seconds, waited=min(bench.scene.waited, seconds))


async def _result_of(bench: Bench, body: Body) -> Trait | str | Exception | None:
    try:
        result = await body(bench)
        for client in bench.clients:
            client.raise_crash()
    except Exception as error:
        return error
    return result


def _ending(result: Trait | str | Exception | None) -> Ending:
    if not isinstance(result, Exception):
        return Ending("finished", trait=Trait(result) if isinstance(result, str) else result)
    if isinstance(result, Failed):
        return Ending("failed", str(result), **vars(result))
    if isinstance(result, AssertionError):
        line = traceback.extract_tb(result.__traceback__)[-1].line
        return Ending("failed", str(result) or f"This does not hold: {line}")
    if isinstance(result, ClientError):
        message, expected = (
            f"The client's `{result.operation}` failed: {result}",
            f"`{result.operation}` succeeds",
        )
        return Ending("client-error", message, expected, harm="unusable", about=result)
    known = (Ending(kind, str(result), harm=harm) for its, kind, harm in _KINDS if isinstance(result, its))
    return next(known, None) or _broken("The check broke.", result)


def _broken(what: str, error: Exception) -> Ending:
    return Ending("broke", f"{what}\n{''.join(traceback.format_exception(error))}")


def _observed(bench: Bench, result: Trait | str | Exception | None) -> Trial:
    scene, journal = bench.scene, bench.journal
    entries, received = list(journal), journal.received()
    scene.story.end, scene.story.held_to_the_end = journal.now(), bench.mock.holding
    contacted = any(not isinstance(entry, Event) or entry.kind == "launch" for entry in entries)
    ending = _ending(
        Crash(f"The client crashed. {result}") if contacted and isinstance(result, Exited) else result
    )
    missed = _missed_stimulus(bench, ending, contacted=contacted)
    facts = Facts(
        ending,
        contacted=contacted,
        past_handshake=any(m.kind == "request" and m.accepted and m.method not in _OPENERS for m in received),
        missed_stimulus=missed,
        evidence_confirmed=scene.confirmed and not missed,
        server_at_fault=not all(
            LEAVES_REPLY_INTACT.issuperset(e.detail["actions"]) for e in journal.events("rule")
        ),
        needed=frozenset(scene.needed),
        left_to_caller=tuple(sorted(scene.left_to_caller)),
    )
    methods = [message.method for message in received]
    gave_up_probing = bench.modern and methods[:1] == ["server/discover"] and "initialize" in methods
    # A check that asks for the short time-out itself means one operation to run into it.
    fired_early = scene.timeouts_fired > (not (missed or scene.conditions.timed))
    # The client's own timers run on while the suite is behind.
    outrun = gave_up_probing or scene.watch.lost > _NOTICEABLE_LAG
    disturbed = (outrun and ending.kind in (*FAULTS, "unprovoked")) or (
        fired_early and (bool(missed) or ending.kind not in ("finished", "hang"))
    )
    wants_login = any(has_login(server.script) for server in bench.mock.servers)
    return Trial(
        facts,
        spoiled=disturbed or isinstance(result, Spoiled),
        login_steps=frozenset(exchange.endpoint for exchange in journal.exchanges()) if wants_login else None,
        journal=journal,
        story=scene.story,
    )


def _missed_stimulus(bench: Bench, ending: Ending, *, contacted: bool) -> str | None:
    unfired = [rule for server in bench.mock.servers for rule in server.unfired_rules]
    if ending.kind == "unprovoked":
        missed = ending.message
    elif bench.scene.confirmed or (contacted and not unfired):
        return None
    elif contacted:
        missed = f"The client never set off the rule for {unfired[0].when.model_dump(exclude_none=True)}."
    else:
        missed = "The client never contacted the server."
    for error in (error for client in bench.clients for error in client.errors):
        return f"{missed} Its `{error.operation}` failed: {error}"
    return f"{missed} {ending.message}" if ending.kind in FAULTS else missed


async def _with_journal(bench: Bench, facts: Facts, rules: Sequence[Check]) -> Facts:
    """Add what only the whole journal shows: leaks, and the breaches of traffic rules."""

    async def read() -> tuple[Ending, list[RuleFinding]]:
        # On the mock's loop, so that no entry changes meanwhile.
        return _leak(bench) or facts.ending, judge_servers(bench.mock.servers, rules, bench.scene.calls)

    try:
        bench.mock.raise_errors()
        ending, findings = await asyncio.wrap_future(bench.mock.submit(read()))
    except Exception as error:
        return replace(facts, ending=_broken("The mock or a traffic rule broke.", error))
    return replace(facts, ending=ending, rules={finding.case: finding for finding in findings})


def _leak(bench: Bench) -> Ending | None:
    try:
        for expect_no_leak in bench.scene.leak_checks:
            expect_no_leak()
    except Failed as failure:
        return replace(_ending(failure), harm="leak")
    return None


async def _close_clients(bench: Bench) -> None:
    """Close what the check left open. How a client closes is for the lifecycle checks to judge."""
    await bench.scene.end_tasks()
    bench.mock.open_gates()
    for client in bench.clients:
        if client.closing is None:
            client.begin_close()
    await bench.scene.settles(lambda: all(client.idle for client in bench.clients))


async def _clear(bench: Bench, *, discard: bool) -> None:
    """Stop the mock, and leave the client fit for the next case or else end it."""
    scene = bench.scene
    await scene.end_tasks()
    bench.mock.close()
    if discard or not await scene.settles(lambda: all(client.idle for client in bench.clients)):
        scene.subject.discard()
    for client in bench.clients:
        client.release()
    scene.resources.close()
    scene.subject.workspace.remove_stored_files()
