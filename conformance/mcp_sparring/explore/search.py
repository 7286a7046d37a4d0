"""Runs generated scripts through the suite's runner, and shrinks those that fail."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from mcp_sparring.environments.cache import cache_root
from mcp_sparring.explore.drafts import Draft, script_of
from mcp_sparring.explore.shrinking import shrink
from mcp_sparring.report.result import Outcome, Result
from mcp_sparring.scripted.cases import as_check
from mcp_sparring.suite.facts import STUCK, Kind
from mcp_sparring.suite.runner import CaseRun, Runner
from mcp_sparring_mock import Script
from mcp_sparring_mock.script import dump_script

#: The patience once a hang is known. Whatever is reported has failed with the full one.
_HASTY = 0.25
_CONFIRMATIONS = 2
_BATCH = 50
_STUCK = {"hang": "The client hangs", "runaway": "The client never stops", "crash": "The client crashed"}


@dataclass(frozen=True)
class Example:
    """A script, and what came of it."""

    script: Script
    result: Result
    ending: Kind
    #: False if the time for shrinking ran out.
    minimal: bool = True
    #: False if the script did not fail again.
    repeats: bool = True

    @property
    def hangs(self) -> bool:
        return self.ending == "hang"

    @property
    def kind(self) -> str:
        """What stays the same while it shrinks."""
        result = self.result
        if not result.check.startswith("explore/"):
            return result.check
        if self.ending in STUCK:
            return _STUCK[self.ending]
        return re.split(r"\.\s|\.$|\n", result.message)[0]


class _OutOfTime(Exception):
    pass


class Search:
    def __init__(self, runner: Runner, progress: Callable[[str], None] = lambda _: None) -> None:
        self._runner, self._progress = runner, progress
        #: How the examples ended. Those that were tried in shrinking do not count.
        self.outcomes: Counter[Outcome] = Counter()
        self._always_broken: dict[str, bool] = {}

    def results(self, run: CaseRun) -> list[Result]:
        """The case's result, then the traffic rules that the client breaks here and keeps in the suite."""
        return [run.result, *(breach for breach in run.broken if not self._breaks_anyway(breach.id))]

    def findings(self, drafts: Iterable[Draft], shrink_seconds: float) -> Iterator[Example]:
        """The first of each kind, shrunk."""
        kinds: set[str] = set()
        hangs = False
        for draft in drafts:
            found = self._tried(script_of(draft), hasty=hangs)
            if hangs and any(each.result.unexpected and each.kind not in kinds for each in found):
                found = self._tried(script_of(draft))
            failures = [each for each in found if each.result.unexpected]
            self.outcomes[(failures or found)[0].result.outcome] += 1
            for first in (each for each in failures if each.kind not in kinds):
                kinds.add(first.kind)
                hangs |= first.hangs
                self._progress(f"Shrinking, for at most {shrink_seconds:g} s: {first.kind}.")
                yield self._confirmed(first, self._shrunk(draft, first, time.monotonic() + shrink_seconds))
                # Every further example with such a fault would cost the hard limit, or a new process.
                if first.result.outcome != "failed" or first.ending in ("runaway", "crash"):
                    return

    def _tried(self, script: Script, *, hasty: bool = False) -> list[Example]:
        runner = self._runner
        runner.patience = min(_HASTY, runner.plan.patience) if hasty else runner.plan.patience
        try:
            run = runner.run(as_check(script).cases[0])
        finally:
            runner.patience = runner.plan.patience
        return [Example(script, result, run.ending) for result in self.results(run)]

    def _again(self, script: Script, kind: str, *, hasty: bool = False) -> Example | None:
        return next(
            (f for f in self._tried(script, hasty=hasty) if f.result.unexpected and f.kind == kind), None
        )

    def _shrunk(self, draft: Draft, first: Example, deadline: float) -> Example:
        smallest = first
        # Many drafts make the same script.
        known = {dump_script(first.script, "json"): True}

        def fails(smaller: Draft) -> bool:
            nonlocal smallest
            script = script_of(smaller)
            if (key := dump_script(script, "json")) not in known:
                if time.monotonic() >= deadline:
                    raise _OutOfTime
                again = self._again(script, first.kind, hasty=first.hangs)
                known[key], smallest = bool(again), again or smallest
            return known[key]

        try:
            shrink(draft, fails)
        except _OutOfTime:
            return replace(smallest, minimal=False)
        return smallest

    def _confirmed(self, first: Example, smallest: Example) -> Example:
        for found in [smallest] * _CONFIRMATIONS + [replace(first, minimal=False)] * _CONFIRMATIONS:
            if again := self._again(found.script, first.kind):
                return replace(again, minimal=found.minimal)
        return replace(first, minimal=False, repeats=False)

    def _breaks_anyway(self, case_id: str) -> bool:
        """The suite reports such a rule already, and it would fail nearly every example."""
        if case_id not in self._always_broken:
            result = self._runner.run(self._runner.plan.catalogue.cases[case_id]).result
            self._always_broken[case_id] = result.outcome == "failed"
        return self._always_broken[case_id]


def drawn(drafts: st.SearchStrategy[Draft], seed: int, count: int) -> Iterator[Draft]:
    """That many different drafts. They come in batches, each of which begins with small ones."""
    seen: set[str] = set()
    for number in itertools.count():
        for draft in _batch(drafts, f"{seed}/{number}"):
            if (key := repr(draft)) not in seen:
                seen.add(key)
                yield draft
                if len(seen) >= count:
                    return


def _batch(drafts: st.SearchStrategy[Draft], seed: str) -> list[Draft]:
    batch: list[Draft] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=_BATCH,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(drafts)
    def collect(draft: Draft) -> None:
        batch.append(draft)

    # Even with no database, Hypothesis keeps tables in the current folder.
    set_hypothesis_home_dir(cache_root() / "hypothesis")
    try:
        collect()
    finally:
        set_hypothesis_home_dir(None)
    return batch
