"""Sums the runs of cases, from any number of workers, into a report and its files."""

import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from mcp_sparring.suite.known_failures import KnownFailure, excuse, known_failures_text, stale
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.profiles import frozen_profile_text
from mcp_sparring.suite.runner import CaseRun


class ReportBuilder:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._began, self._started = time.monotonic(), datetime.now(UTC)
        self._results: dict[str, Result] = {}
        self._held: set[str] = set()
        self._broken: dict[str, dict[str, Result]] = {}

    def add(self, run: CaseRun) -> None:
        self._results[run.result.id] = run.result
        self._held.update(run.held)
        for breach in run.broken:
            self._broken.setdefault(breach.id, {})[run.result.id] = breach

    def late_failures(self) -> list[Result]:
        """The traffic rules that held in their own exercise, and were broken in another case."""
        merged = [self._merged(result) for result in self._results.values() if result.outcome != "failed"]
        return [result for result in merged if result.outcome == "failed"]

    def _merged(self, result: Result) -> Result:
        breaches = self._broken.get(result.id)
        if breaches and result.outcome not in ("failed", "error"):
            # Workers finish in any order, and the result must not depend on it.
            source = min(breaches)
            result = breaches[source].model_copy(update={"seconds": result.seconds})
            result.message += f" Seen in {source}" + (
                f" and {len(breaches) - 1} more." if breaches.keys() - {source} else "."
            )
            result.known = excuse(result, self._plan.known)
        elif result.id in self._held and result.outcome == "unsupported":
            result = result.model_copy(update={"outcome": "passed", "message": "", "exempt": False})
        return result

    def report(self, selected: set[str], workers: int) -> Report:
        plan, declared = self._plan, self._plan.declaration
        results = [self._merged(result) for _, result in sorted(self._results.items())]
        traits: dict[str, set[str]] = {}
        for result in results:
            if result.policy and result.trait:
                traits.setdefault(result.policy, set()).add(result.trait)
        left_out = {
            c.revision for c in plan.usual if c.level == "must" and c.id not in selected and not plan.lacks(c)
        }
        return Report(
            client=Candidate(name=declared.name, version=declared.version, features=declared.features),
            results=results,
            traits={policy: " | ".join(sorted(values)) for policy, values in sorted(traits.items())},
            profile=plan.settings.profile,
            policies=plan.profile.policies,
            options=plan.settings.secrets.settings(plan.options),
            command=plan.settings.command(),
            suite_version=version("mcp-sparring"),
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._began, 2),
            workers=workers,
            selected=len(selected),
            filtered=not selected >= {case.id for case in plan.usual},
            whole_revisions=[each for each in sorted(declared.revisions) if each not in left_out],
            complete=selected <= self._results.keys(),
            stale=self._stale(plan.known, results),
        )

    def _stale(self, known: list[KnownFailure], results: list[Result]) -> list[str]:
        missing = [case.id for case in self._plan.usual if case.id not in self._results]
        # A traffic rule may be broken only in a case that did not run.
        rules = [case.id for case in self._plan.usual if case.check.judge] if missing else []
        return stale(known, results, missing + rules)

    def write_files(self, report: Report) -> list[str]:
        """Write what the settings ask for. Returns a line for the user about each."""
        from mcp_sparring.report.files import write_file, write_reports

        settings, told = self._plan.settings, []
        known, frozen = settings.write_known_failures, settings.freeze_policies
        if settings.report_dir:
            write_reports(report, Path(settings.report_dir))
            told.append(f"The report is in {Path(settings.report_dir, 'report.html')}.")
        if not report.complete:
            unwritten = filter(None, [known, frozen])
            return told + [f"{file} is not written: the run was cut short." for file in unwritten]
        if known:
            now_stale = self._stale(self._plan.rewritten, report.results)
            write_file(Path(known), known_failures_text(Path(known), report, now_stale))
            told.append(f"Wrote the failures to {known}. Accept them with --known-failures.")
        if frozen:
            write_file(Path(frozen), frozen_profile_text(report, self._plan.refrozen))
            told.append(f"Wrote the traits to {frozen}. Hold the client to them with --profile.")
        return told
