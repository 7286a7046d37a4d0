"""Runs a check once, and keeps what is needed to judge it."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import Body, Check
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.driver.driver import Driver
from mcp_sparring.driver.process import AdapterExited
from mcp_sparring.findings import AdapterBroke, NotMet, Spoiled, Stuck
from mcp_sparring.report.model import Step
from mcp_sparring.suite.steps import steps
from mcp_sparring.traffic import Verdict, judge_servers
from mcp_sparring_mock import Entry, Event, Journal
from mcp_sparring_mock.revisions import Revision, Transport

_OPENERS = ("initialize", "server/discover", "ping")


@dataclass
class Trial:
    #: What the check returned or raised.
    ending: Trait | str | Exception | None
    #: Why the journal does not show that the client met the stimulus.
    unmet: str | None = None
    #: The client sent something; and it got as far as a request after the handshake.
    came: bool = False
    got_in: bool = False
    #: The check vouches for the evidence itself.
    vouched: bool = False
    spoiled: bool = False
    logs_in: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    journal: Journal | None = None
    #: The index of the first entry after the check had ended.
    end: int | None = None
    fixture: str | None = None
    stderr: str = ""
    seconds: float = 0
    waited: float = 0

    def steps(self, marked: Entry | None) -> list[Step]:
        return steps(self.journal, marked, self.end) if self.journal else []


async def run_trial(
    driver: Driver,
    body: Body,
    transport: Transport,
    revision: Revision,
    *,
    options: Mapping[str, str],
    policies: Mapping[str, str],
    rules: Sequence[Check] = (),
) -> Trial:
    try:
        adapter = await driver.adapter()
    except AdapterBroke as error:
        return Trial(error)
    adapter.mark_stderr()
    bench, began = Bench(driver, adapter, transport, revision, options, policies), time.monotonic()
    discard = True
    try:
        trial = _observed(bench, await _ending(bench, body))
        # A client that only waited can be closed like any other, which is far quicker than a new adapter.
        spins = isinstance(trial.ending, Stuck) and bench.adapter.is_working()
        discard = spins or isinstance(trial.ending, AdapterBroke)
        if not discard:
            await bench.close_clients()
        trial.stderr = bench.adapter.stderr()
        try:
            bench.mock.raise_errors()
            trial.verdicts = await asyncio.wrap_future(bench.mock.submit(_judge_traffic(bench, rules)))
        except Exception as error:
            trial.ending, trial.unmet, trial.vouched = (
                RuntimeError("The mock or a traffic rule broke."),
                None,
                True,
            )
            trial.ending.__cause__ = error
        discard = discard or any(client.events("crash") for client in bench.clients)
    finally:
        await bench.clear(discard=discard)
    trial.seconds = time.monotonic() - began
    trial.waited = min(bench.waited, trial.seconds)
    return trial


async def _judge_traffic(bench: Bench, rules: Sequence[Check]) -> list[Verdict]:
    """It runs on the mock's loop, so that no entry changes under a rule."""
    return judge_servers(bench.mock.servers, rules, bench.calls)


async def _ending(bench: Bench, body: Body) -> Trait | str | Exception | None:
    try:
        ending = await body(bench)
        for client in bench.clients:
            client.raise_crash()
    except Exception as error:
        return error
    return ending


def _observed(bench: Bench, ending: Trait | str | Exception | None) -> Trial:
    entries, received = list(bench.journal), bench.journal.received()
    came = any(not isinstance(entry, Event) or entry.kind == "launch" for entry in entries)
    if came and isinstance(ending, AdapterExited):
        ending = Stuck(f"The client crashed. {ending}")
    unfired = [rule for server in bench.mock.servers for rule in server.unfired_rules]
    unmet = None
    if isinstance(ending, NotMet):
        unmet = str(ending)
    elif not came and not bench.evidence:
        unmet = "The client never contacted the server."
    elif unfired and not bench.evidence:
        unmet = f"The client never set off the rule for {unfired[0].when.model_dump(exclude_none=True)}."
    errors = [error for client in bench.clients for error in client.errors]
    if unmet and errors:
        unmet += f" Its `{errors[0].operation}` failed: {errors[0]}"
    elif unmet and isinstance(ending, Stuck):
        unmet += f" {ending}"
    methods = [message.method for message in received]
    gave_up_probing = bench.modern and methods[:1] == ["server/discover"] and "initialize" in methods
    return Trial(
        ending,
        unmet,
        came=came,
        got_in=any(m.kind == "request" and m.accepted and m.method not in _OPENERS for m in received),
        vouched=bench.evidence and not unmet,
        spoiled=isinstance(ending, Spoiled) or (gave_up_probing and isinstance(ending, Exception)),
        logs_in=any(getattr(server.script.auth, "oauth", None) for server in bench.mock.servers),
        journal=bench.journal,
        end=entries[-1].index + 1 if entries else 0,
        fixture=bench.fixture,
    )
