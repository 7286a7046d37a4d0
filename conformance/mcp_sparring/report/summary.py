"""What every view says about a run: its verdict, scores, findings and caveats."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar, get_args

from mcp_sparring.catalogue.levels import LEVELS as LEVELS
from mcp_sparring.catalogue.levels import Level
from mcp_sparring.catalogue.problems import Problem
from mcp_sparring.report.model import Report
from mcp_sparring.report.problems import Found, problems_in, rank
from mcp_sparring.report.result import TROUBLE, VERDICTS, Outcome, Result
from mcp_sparring.report.text import counted
from mcp_sparring.report.verdicts import Standing, Verdict
from mcp_sparring.report.words import FORMS

#: Gravest first. A check has the gravest outcome among its cases.
OUTCOMES: tuple[Outcome, ...] = ("failed", "error", "blocked", "passed", "observed", "unsupported")

Overall = Verdict | Literal["partly conformant", "not run"]
Key = TypeVar("Key", bound=Hashable)


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: defaultdict[Key, list[Result]] = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def gravity(result: Result) -> tuple[int, int]:
    return OUTCOMES.index(result.outcome), LEVELS.index(result.level)


def excused(result: Result) -> bool:
    return result.outcome in TROUBLE and not result.unexpected


def urgency(result: Result) -> tuple[bool, tuple[int, int]]:
    """Unexpected results first, then by gravity."""
    return not result.unexpected, gravity(result)


@dataclass(frozen=True)
class Score:
    """How some checks went, each counted once however many cases it has."""

    checks: Counter[Outcome]
    tone: Level | Outcome
    """The level of the gravest failure or, when nothing failed, the gravest outcome."""
    known: bool
    """There are failures, and the known-failures file lists them all."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Score":
        gravest = [min(cases, key=gravity) for cases in grouped(results, lambda r: r.check).values()]
        worst = min(gravest, key=gravity)
        return cls(
            checks=Counter(result.outcome for result in gravest),
            tone=worst.level if worst.outcome == "failed" else worst.outcome,
            known=worst.outcome in TROUBLE and not any(result.unexpected for result in results),
        )

    @property
    def tried(self) -> int:
        """The checks that were to pass or fail."""
        return self.checks.total() - self.checks["observed"] - self.checks["unsupported"]

    @property
    def figure(self) -> str:
        if self.tried:
            return f"{self.checks['passed']}/{self.tried}"
        return "seen" if self.tone == "observed" else "n/a"

    @property
    def in_words(self) -> str:
        return in_words(self.checks)


def in_words(outcomes: Counter[Outcome]) -> str:
    return ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in OUTCOMES if outcomes[outcome])


@dataclass(frozen=True)
class Finding:
    """The cases of one check that ended in the same way. The first stands for them all."""

    cases: list[Result]

    @property
    def first(self) -> Result:
        return self.cases[0]

    @property
    def where(self) -> str:
        return ", ".join(f"{case.transport}-{case.revision}" for case in self.cases)

    @property
    def headline(self) -> str:
        now = f"Blocked by {self.first.blocked_by}" if self.first.blocked_by else self.first.message
        return " ".join(filter(None, [self.first.regression, now]))


@dataclass(frozen=True)
class Run:
    """A report under the label that tells it from the others beside it."""

    report: Report
    label: str

    @cached_property
    def results(self) -> list[Result]:
        """In order of id: workers finish in any order, and a view must not change with it."""
        return sorted(self.report.results, key=lambda result: result.id)

    @cached_property
    def verdict(self) -> Overall:
        if self.report.not_run is not None:
            return "not run"
        verdicts = {standing.verdict for standing in self.revision_standings.values()}
        if len(verdicts) > 1:
            return "partly conformant" if "conformant" in verdicts else "not conformant"
        return next(iter(verdicts), "undecided")

    @cached_property
    def standings(self) -> dict[str, Standing]:
        return self.report.standings

    @cached_property
    def revision_standings(self) -> dict[str, Standing]:
        """An extension has no bearing on the overall verdict."""
        return {name: standing for name, standing in self.standings.items() if not standing.is_extension}

    def revisions(self, verdict: Verdict) -> list[str]:
        return [name for name, standing in self.revision_standings.items() if standing.verdict == verdict]

    @cached_property
    def cases(self) -> Counter[Outcome]:
        return Counter(result.outcome for result in self.results)

    @cached_property
    def families(self) -> dict[str, Score]:
        return {name: Score.of(cases) for name, cases in grouped(self.results, lambda r: r.family).items()}

    @cached_property
    def levels(self) -> dict[Level, Score]:
        groups = grouped(self.results, lambda r: r.level)
        return {level: Score.of(groups[level]) for level in LEVELS if level in groups}

    @cached_property
    def findings(self) -> list[Finding]:
        """Most urgent first."""
        trouble = (result for result in self.results if result.outcome in TROUBLE or result.unexpected)
        groups = grouped(trouble, lambda r: (urgency(r), r.check))
        return [Finding(groups[key]) for key in sorted(groups)]

    @cached_property
    def problems(self) -> list[Found]:
        return problems_in(self.results)

    @cached_property
    def unexpected_problems(self) -> list[Found]:
        """Of the cases that the known-failures file does not accept."""
        return problems_in(result for result in self.results if result.unexpected)

    @cached_property
    def known_problems(self) -> list[Found]:
        return problems_in(filter(excused, self.results))

    @cached_property
    def other_trouble(self) -> list[Finding]:
        """What is unexpected and no problem: errors, and regressions that are no failures."""
        unexpected = (finding for finding in self.findings if finding.first.unexpected)
        return [finding for finding in unexpected if finding.first.outcome not in ("failed", "blocked")]

    @property
    def settings(self) -> str:
        return _settings(self.report)

    def failed(self, level: Level) -> int:
        """How many checks of that level failed."""
        return self.levels[level].checks["failed"] if level in self.levels else 0

    @property
    def grounds(self) -> str:
        """Why the verdict is what it is, and what else failed."""
        if self.report.not_run is not None:
            return self.report.not_run
        others = [counted(n, f"{level} check") for level in LEVELS[1:] if (n := self.failed(level))]
        if in_extensions := self._failed_musts(in_extensions=True):
            others.insert(0, f"{counted(in_extensions, 'must check')} of extensions")
        aside = f" Failed without bearing on that verdict: {', '.join(others)}." if others else ""
        return self._grounds_in_must() + aside

    def _failed_musts(self, *, in_extensions: bool) -> int:
        failed = (r for r in self.results if (r.level, r.outcome) == ("must", "failed"))
        return len({result.check for result in failed if bool(result.extension) == in_extensions})

    def _grounds_in_must(self) -> str:
        failed = self._failed_musts(in_extensions=False)
        sentences = {
            "conformant": "It conforms to {}.",
            "not conformant": f"{counted(failed, 'must check')} failed, in {{}}.",
            "undecided": "Too few must checks were judged to tell for {}.",
        }
        said = [
            sentences[verdict].format(", ".join(revisions))
            for verdict in get_args(Verdict)
            if (revisions := self.revisions(verdict))
        ]
        return (
            " ".join(said) or f"No must check{' of a revision' if self.standings else ''} reached a verdict."
        )

    @property
    def gaps(self) -> list[str]:
        """What keeps the run from being green, apart from its results."""
        if self.report.not_run is not None:
            return [f"The client was not run: {self.report.not_run}"]
        gaps = []
        if not self.report.complete:
            done, selected = len(self.results), self.report.selected
            kept = f"{done:,} of {counted(selected, 'case')}" if selected > done else counted(done, "case")
            gaps.append(f"The run was cut short. It holds the results of {kept}.")
        if not any(self.cases[outcome] for outcome in VERDICTS):
            gaps.append("No case reached a verdict.")
        return gaps

    @property
    def caveats(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        if self.report.not_run is not None:
            return []
        caveats = self.gaps
        if self.report.filtered:
            caveats.append("The run was filtered: a selection left out part of the suite.")
        if errors := self.cases["error"]:
            caveats.append(f"In {counted(errors, 'case')} the adapter or the suite broke.")
        return caveats + self._since_the_record() + [stale_advice(entry) for entry in self.report.stale]

    def _since_the_record(self) -> list[str]:
        said, update = [], "--write-known-failures"
        if changed := sum(result.regression is not None for result in self.results):
            said.append(
                f"The client has regressed in {counted(changed, 'case')}. To accept that, run with {update}."
            )
        if new := [result for result in self.results if result.newly_checked]:
            failed = sum(result.outcome == "failed" for result in new)
            said.append(
                f"Newly checked by this release: {counted(len(new), 'case')}, of which {failed:,} "
                f"failed. Run with {update} to hold the client to them."
            )
        return said

    @property
    def expectations(self) -> str:
        """How the failures stand against the known-failures file. Empty when it excused none."""
        known = sum(map(excused, self.results))
        unexpected = sum(result.unexpected for result in self.results)
        return f"Known failures cover {counted(known, 'case')}; {unexpected:,} unexpected." if known else ""


def stale_advice(entry: str) -> str:
    return f"The known failure {entry} now passes. Remove it from the known-failures file."


def runs_of(reports: Sequence[Report]) -> list[Run]:
    """Label each report by client and release, then, where needed, by its settings and position."""
    labels = [report.client.label for report in reports]
    labels = _told_apart(labels, [_settings(report) for report in reports])
    labels = _told_apart(labels, [f"run {number}" for number in range(1, len(reports) + 1)])
    return [Run(report, label) for report, label in zip(reports, labels, strict=True)]


def _settings(report: Report) -> str:
    profile = [f"profile {report.profile}"] if report.profile else []
    return ", ".join(profile + [f"{key}={value}" for key, value in sorted(report.options.items())])


def _told_apart(labels: list[str], marks: list[str]) -> list[str]:
    pairs = list(zip(labels, marks, strict=True))
    variants = Counter(label for label, _ in set(pairs))
    return [f"{label} ({mark})" if mark and variants[label] > 1 else label for label, mark in pairs]


def by_form(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The libraries, and then the agent programs, under their headings."""
    groups = {name: [run for run in runs if run.report.client.form == form] for form, name in FORMS.items()}
    return {name: group for name, group in groups.items() if group}


@dataclass(frozen=True)
class ProblemRow:
    """One problem, and what each run showed of it."""

    #: With the gravest harm that any run showed.
    problem: Problem
    found: list[Found | None]


def problem_rows(runs: Sequence[Run]) -> list[ProblemRow]:
    by_id = [{found.problem.id: found for found in run.problems} for run in runs]
    problems = sorted(
        (found.problem for run in runs for found in run.problems), key=lambda p: (rank(p), p.id)
    )
    gravest = {problem.id: problem for problem in reversed(problems)}
    return [
        ProblemRow(gravest[name], [each.get(name) for each in by_id])
        for name in dict.fromkeys(problem.id for problem in problems)
    ]


def verdict_names(runs: Sequence[Run]) -> list[str]:
    """The revisions, and then the extensions."""
    names = {(standing.is_extension, name) for run in runs for name, standing in run.standings.items()}
    return [name for _, name in sorted(names)]


def family_names(runs: Sequence[Run]) -> list[str]:
    return sorted({family for run in runs for family in run.families})


@dataclass(frozen=True)
class TraitRow:
    """One policy, and what each run observed of it."""

    policy: str
    about: str
    observed: list[str | None]
    declared: list[str | None]
    broken: list[bool]
    """A case failed because the observed value is not the declared one."""
    cases: dict[str, Result]
    """For each value, a case that showed it."""

    @property
    def differs(self) -> bool:
        return len(self.holders) > 1

    @property
    def holders(self) -> dict[str, list[int]]:
        """Each observed value, the commonest first, with the positions of the runs that have it."""
        values = Counter(value for value in self.observed if value is not None)
        return {
            value: [number for number, seen in enumerate(self.observed) if seen == value]
            for value, _ in values.most_common()
        }


def trait_rows(runs: Sequence[Run]) -> list[TraitRow]:
    cases = [(n, r) for n, run in enumerate(runs) for r in run.results if r.level == "policy" and r.policy]
    about = {result.policy: result.reason for _, result in cases if result.reason}
    by_policy = grouped((result for _, result in cases), lambda result: result.policy)
    broken = {(number, result.policy) for number, result in cases if result.outcome == "failed"}
    return [
        TraitRow(
            policy,
            about.get(policy, ""),
            observed=[run.report.traits.get(policy) for run in runs],
            declared=[run.report.policies.get(policy) for run in runs],
            broken=[(number, policy) in broken for number in range(len(runs))],
            cases={case.trait: case for case in reversed(by_policy.get(policy, [])) if case.trait},
        )
        for policy in sorted({policy for run in runs for policy in run.report.traits})
    ]
