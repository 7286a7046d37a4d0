"""Runs generated scripts through the suite's runner, and shrinks those that fail."""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.environments.cache import cache_root
from mcp_sparring.explore.cases import as_check
from mcp_sparring.report.model import Outcome, Result
from mcp_sparring.suite.runner import Runner
from mcp_sparring_mock import Script
from mcp_sparring_mock.script import dump_script

#: The patience while a hang shrinks. What comes of that is confirmed with the full one.
_HASTY = 0.25
_CONFIRMATIONS = 2
_STUCK = re.compile(r"The client (hangs|crashed|blocks|keeps busy|is in a loop)")


@dataclass(frozen=True)
class Finding:
    script: Script
    result: Result
    #: False if the time for shrinking ran out.
    minimal: bool = True
    #: False if the script did not fail again.
    repeats: bool = True

    @property
    def kind(self) -> str:
        """What stays the same while it shrinks."""
        result = self.result
        if not result.check.startswith("explore/"):
            return result.check
        return re.split(r"[.,\n]| after ", result.message)[0]


class _Found(Exception):
    pass


class _Enough(BaseException):
    """Hypothesis lets this through. It has no bound on shrinking, and counts repeated scripts."""


class Search:
    def __init__(self, runner: Runner, progress: Callable[[str], None] = lambda _: None) -> None:
        self._runner, self._progress = runner, progress
        #: How the examples ended. Those that were tried in shrinking do not count.
        self.outcomes: Counter[Outcome] = Counter()
        self._tried: dict[str, list[Finding]] = {}
        self._always_broken: dict[str, bool] = {}

    def judge(self, case: Case) -> list[Result]:
        """The case's result, then the traffic rules that the client breaks here and keeps in the suite."""
        run = self._runner.run(case)
        return [run.result, *(breach for breach in run.broken if not self._breaks_anyway(breach.id))]

    def findings(
        self, scripts: st.SearchStrategy[Script], *, seed: int, examples: int, shrink_seconds: float
    ) -> Iterator[Finding]:
        """One for each kind. Each round draws the same examples again, and remembers how they ended."""
        kinds: set[str] = set()
        while trail := self._round(scripts, kinds, seed, examples, shrink_seconds):
            kinds.add(trail[0].kind)
            yield self._confirmed(trail[0], trail[-1])
            # Every further example with that fault would cost the patience.
            if trail[0].result.outcome != "failed" or _STUCK.match(trail[0].kind):
                return

    def _round(
        self, scripts: st.SearchStrategy[Script], known: set[str], seed: int, examples: int, seconds: float
    ) -> list[Finding]:
        """The first finding of a new kind, and the ever smaller ones of that kind."""
        trail: list[Finding] = []
        deadline, driver = float("inf"), self._runner.driver

        @hypothesis.seed(seed)
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=10 * examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(scripts)
        def holds(script: Script) -> None:
            nonlocal deadline
            key = dump_script(script, "json")
            spent = time.monotonic() >= deadline if trail else self.outcomes.total() >= examples
            if spent and key not in self._tried:
                raise _Enough
            for found in self._remembered(key, script, counts=not trail):
                if found.kind == trail[0].kind if trail else found.kind not in known:
                    if not trail:
                        self._progress(f"Shrinking, for at most {seconds:g} s: {found.kind}.")
                        deadline = time.monotonic() + seconds
                        if found.kind.startswith("The client hangs"):
                            driver.patience = min(_HASTY, driver.patience)
                    trail.append(found)
                    raise _Found

        try:
            with contextlib.suppress(_Found), _home_in_cache():
                holds()
        except _Enough:
            trail += [replace(last, minimal=False) for last in trail[-1:]]
        finally:
            driver.patience = self._runner.plan.patience
        return trail

    def _remembered(self, key: str, script: Script, *, counts: bool) -> list[Finding]:
        """Many draws give the same script. One answer for each also keeps races from Hypothesis."""
        if key not in self._tried:
            results = self.judge(as_check(script).cases[0])
            self._tried[key] = [Finding(script, result) for result in results if result.unexpected]
            if counts:
                self.outcomes[
                    self._tried[key][0].result.outcome if self._tried[key] else results[0].outcome
                ] += 1
        return self._tried[key]

    def _confirmed(self, first: Finding, smallest: Finding) -> Finding:
        for found, minimal in [(smallest, smallest.minimal), (first, False)]:
            for _ in range(_CONFIRMATIONS):
                for result in self.judge(as_check(found.script).cases[0]):
                    again = Finding(found.script, result, minimal)
                    if result.unexpected and again.kind == first.kind:
                        return again
        return Finding(first.script, first.result, minimal=False, repeats=False)

    def _breaks_anyway(self, case_id: str) -> bool:
        """The suite reports such a rule already, and it would fail nearly every example."""
        if case_id not in self._always_broken:
            result = self._runner.run(self._runner.plan.catalogue.cases[case_id]).result
            self._always_broken[case_id] = result.outcome == "failed"
        return self._always_broken[case_id]


@contextlib.contextmanager
def _home_in_cache() -> Iterator[None]:
    """Even with no database, Hypothesis keeps tables in the current folder."""
    set_hypothesis_home_dir(cache_root() / "hypothesis")
    try:
        yield
    finally:
        set_hypothesis_home_dir(None)
