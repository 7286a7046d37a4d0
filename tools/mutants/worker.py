"""One warm adapter of a rewritten SDK, which serves many mutants."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.settings import DEFAULT_PATIENCE, Settings
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import Runner
from tools.mutants.record import Baseline, Fate, Verdict
from tools.mutants.switches import VARIABLE, Rewritten, Switches

#: The patience of a first try, in seconds.
_HASTY = 1


class Worker:
    def __init__(self, sdk: Rewritten, folder: Path) -> None:
        path = folder / f"switches-{os.getpid()}"
        self._switches = Switches(path, len(sdk.mutants))
        launch = replace(sdk.launch, env={**sdk.launch.env, VARIABLE: str(path)})
        self.runner = Runner(Plan(Settings()), Driver(launch, DEFAULT_PATIENCE))
        self.runner.greet()

    def cases(self) -> list[str]:
        """Those of a default run. Every case is judged by the traffic rules, so theirs add nothing."""
        plan = self.runner.plan
        return [case.id for case in plan.cases if not (plan.lacks(case) or case.check.judge)]

    def measure(self, case: str) -> Baseline:
        catalogue = self.runner.plan.catalogue
        if catalogue.cases[case].check.id in catalogue.rested_on:
            self.runner.forget()
        self._switches.reset()
        self.runner.patience = _HASTY
        verdict, seconds = self._run(case)
        return Baseline(verdict=verdict, seconds=seconds, taken=self._switches.taken())

    def hunt(self, number: int, cases: dict[str, Verdict], always_broken: set[str], *, hasty: bool) -> Fate:
        """Try cases, given with their usual verdicts, until one has another that is due to the mutant."""
        fate, patience = Fate(), _HASTY if hasty else DEFAULT_PATIENCE
        self._switch_off(number, patience)
        for case, usual in cases.items():
            fate.tried.append(case)
            verdict = self._run(case)[0]
            if not verdict.departs_from(usual, always_broken):
                continue
            # Neither a flake nor the short patience may be the cause.
            self._switch_off(0, DEFAULT_PATIENCE)
            usual_again = self._run(case)[0]
            self._switch_off(number, DEFAULT_PATIENCE)
            if verdict.departs_from(usual_again, always_broken) and self._run(case)[0] == verdict:
                fate.noticed_by, fate.verdict = case, verdict
                break
            self._switch_off(number, patience)
        return fate

    def _switch_off(self, number: int, patience: float) -> None:
        self._switches.reset(number)
        self.runner.patience = patience
        self.runner.forget()
        # A case leaves its folders, which would do the work of a mutant that fails to make them.
        for folder in sorted(self.runner.subject.workspace.home.rglob("*"), reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()

    def _run(self, case: str) -> tuple[Verdict, float]:
        run = self.runner.run(self.runner.plan.catalogue.cases[case])
        result, broken = run.result, {rule.check for rule in run.broken}
        outcome = "failed" if result.outcome == "blocked" else result.outcome
        verdict = Verdict(outcome=outcome, trait=result.trait, leak=result.harm == "leak", broken=broken)
        return verdict, result.seconds


#: That of this process, in a pool. Its warden clears up after it.
_worker: Worker


def start(sdk: Rewritten, folder: Path) -> None:
    global _worker
    _worker = Worker(sdk, folder)


def work(method: Callable[..., Any], *arguments: object, **options: object) -> Any:
    return method(_worker, *arguments, **options)
