"""Sums the runs of cases, from any number of workers, into a report and its files."""

import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from mcp_sparring.catalogue.extensions import EXTENSIONS
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from mcp_sparring.suite.causes import TRAFFIC_RULE
from mcp_sparring.suite.known_failures_update import NEW_FILE, updated_known_failures
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.profiles import Profile, frozen_profile_text, read_profile_file
from mcp_sparring.suite.runner import CaseRun
from mcp_sparring.suite.toml_files import read_text, write_toml


def traits_of(results: list[Result]) -> dict[str, str]:
    traits: dict[str, set[str]] = {}
    for result in results:
        if result.policy and result.trait:
            traits.setdefault(result.policy, set()).add(result.trait)
    return {policy: " | ".join(sorted(values)) for policy, values in sorted(traits.items())}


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
        """The traffic rules that were fine in their own exercise, and are not with all the cases in."""
        return [r for r in self._final() if r.unexpected and not self._results[r.id].unexpected]

    def _final(self) -> list[Result]:
        unsure, results = self._unsure(), []
        for _, result in sorted(self._results.items()):
            case = self._plan.catalogue.cases[result.id]
            if case.check.judge:
                result = self._merged(result).model_copy()
                self._plan.known.judge(result, settled=result.id not in unsure)
            results.append(result)
        return results

    def _merged(self, result: Result) -> Result:
        breaches = self._broken.get(result.id)
        if breaches and result.outcome not in ("failed", "error"):
            # Workers finish in any order, and the result must not depend on it.
            source = min(breaches)
            result = breaches[source].model_copy(update={"seconds": result.seconds})
            result.message += f" Seen in {source}" + (
                f" and {len(breaches) - 1} more." if breaches.keys() - {source} else "."
            )
            result.cause = TRAFFIC_RULE
        elif result.id in self._held and result.outcome == "unsupported":
            result = result.model_copy(
                update={"outcome": "passed", "message": "", "exempt": False, "cause": None}
            )
        return result

    def report(self, selected: set[str], workers: int) -> Report:
        plan, declared = self._plan, self._plan.declaration
        results = self._final()
        left_out = {
            case.extension or case.revision
            for case in plan.usual
            if case.level == "must" and case.id not in selected and not plan.lacks(case)
        }
        judged = [*sorted(declared.revisions), *(name for name in EXTENSIONS if name in declared.features)]
        return Report(
            client=Candidate(**declared.model_dump(include={"name", "version", "features", "form"})),
            results=results,
            traits=traits_of(results),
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
            whole_revisions=[each for each in judged if each not in left_out],
            complete=selected <= self._results.keys(),
            stale=plan.known.stale(results, self._unsure()),
        )

    def _unsure(self) -> set[str]:
        """The cases that a fuller run might end otherwise."""
        plan = self._plan
        missing = {case.id for case in plan.usual if case.id not in self._results}
        # A traffic rule may meet traffic, or be broken, only in a case that did not run.
        ran = [plan.catalogue.cases[key] for key in self._results] if missing else []
        return missing | {case.id for case in ran if case.check.judge and not plan.lacks(case)}

    def write_files(self, report: Report) -> list[str]:
        """Write what the settings ask for. Returns a line for the user about each."""
        from mcp_sparring.report.files import write_reports

        settings, told = self._plan.settings, []
        known, frozen = settings.write_known_failures, settings.freeze_policies
        if settings.report_dir:
            write_reports(report, Path(settings.report_dir))
            told.append(f"The report is in {Path(settings.report_dir, 'report.html')}.")
        if not report.complete:
            unwritten = filter(None, [known, frozen])
            return told + [f"{file} is not written: the run was cut short." for file in unwritten]
        # Both are read again, since they may have been edited during the run.
        if known:
            self._update_known_failures(known, report)
            told.append(f"Wrote the failures to {known}. Accept them with --known-failures.")
        if frozen:
            self._update_profile(frozen, report)
            told.append(f"Wrote the traits to {frozen}. Hold the client to them with --profile.")
        return told

    def _update_known_failures(self, file: str, report: Report) -> None:
        # Read again, since it may have been edited during the run.
        path = Path(file)
        text = read_text(path) if path.exists() else NEW_FILE
        known = self._plan.known_in(file if path.exists() else None)
        write_toml(path, updated_known_failures(text, known, report, self._unsure()))

    def _update_profile(self, file: str, report: Report) -> None:
        path = Path(file)
        text = read_text(path) if path.exists() else None
        earlier = Profile() if text is None else read_profile_file(file, self._plan.catalogue)
        write_toml(path, frozen_profile_text(text, earlier, report))
