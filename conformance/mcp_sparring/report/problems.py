"""The failures of a run, gathered into problems and ranked by harm."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from mcp_sparring.catalogue.levels import HARMS, LEVELS, Harm, Level
from mcp_sparring.catalogue.problems import Problem, declared_problems, diagnose, policy_problem
from mcp_sparring.report.result import Result, Stored
from mcp_sparring.report.text import counted
from mcp_sparring_mock.revisions import LEGACY


class StoredProblem(Stored):
    """A problem as `report.json` has it."""

    id: str
    title: str
    harm: Harm
    fix: str
    checks: list[str]
    """Those that failed."""
    blocks: list[str]
    """The checks that reach no verdict until it is mended."""
    example: str
    """The id of the simplest case that shows it."""
    known: bool
    """The known-failures file accepts all its cases."""


@dataclass(frozen=True)
class Found:
    """A problem that a run has shown."""

    problem: Problem
    #: Its failed cases, the simplest first, and then the cases that those block.
    cases: list[Result]

    @property
    def example(self) -> Result:
        return self.cases[0]

    @cached_property
    def checks(self) -> list[str]:
        """Where only the blocked cases were selected, the checks that block them."""
        failed = [case.check for case in self.cases if case.outcome == "failed"]
        return list(dict.fromkeys(failed or (check_of(case.blocked_by or case.id) for case in self.cases)))

    @cached_property
    def blocks(self) -> list[str]:
        return sorted({case.check for case in self.cases if case.outcome == "blocked"} - {*self.checks})

    @property
    def level(self) -> Level:
        failed = [case for case in self.cases if case.outcome == "failed"]
        return min((case.level for case in failed or self.cases), key=LEVELS.index)

    @property
    def known(self) -> bool:
        return not any(case.unexpected for case in self.cases)

    @property
    def requirement(self) -> str | None:
        """The sentence that its example breaks, or else why no user accepts it."""
        if self.example.blocked_by:
            return None
        return self.example.clauses[0].sentence if self.example.clauses else self.example.reason

    @property
    def reach(self) -> str:
        more = f" and {len(self.checks) - 1} more" if self.checks[1:] else ""
        blocks = f" It blocks {counted(len(self.blocks), 'other check')}." if self.blocks else ""
        failed = sum(case.outcome == "failed" for case in self.cases)
        return f"{self.checks[0]}{more}" + (f", in {counted(failed, 'case')}." if failed else ".") + blocks

    def stored(self) -> StoredProblem:
        return StoredProblem(
            **vars(self.problem),
            checks=self.checks,
            blocks=self.blocks,
            example=self.example.id,
            known=self.known,
        )


def check_of(case_id: str) -> str:
    return case_id.partition("[")[0]


def problem_of(result: Result, shown: Harm | None, own: Problem | None = None) -> Problem:
    """For a failed case, or for the one that blocks it. `own` is what the check itself declares."""
    if result.blocked_by:
        return diagnose(check_of(result.blocked_by), "", shown)
    if result.policy and result.trait:
        return policy_problem(result.policy)
    default: Harm = "unusable" if result.level == "safety" else "letter"
    return diagnose(
        result.check, result.description, shown, own=own, default=default, is_policy=bool(result.policy)
    )


def problems_in(results: Iterable[Result]) -> list[Found]:
    """The most urgent first."""
    trouble = {result.id: result for result in results if result.outcome in ("failed", "blocked")}
    gathered: dict[str, list[tuple[Problem, Result]]] = {}
    for result in trouble.values():
        root = trouble.get(result.blocked_by or "", result)
        problem = root.problem or problem_of(root, root.harm)
        gathered.setdefault(problem.id, []).append((problem, result))
    found = []
    for pairs in gathered.values():
        pairs.sort(key=_simplicity)
        found.append(Found(pairs[0][0], [result for _, result in pairs]))
    return sorted(found, key=lambda each: (rank(each.problem), LEVELS.index(each.level), each.problem.id))


def rank(problem: Problem) -> tuple[int, int]:
    """By harm, and then in the order of their declaration."""
    return HARMS.index(problem.harm), _places().get(problem.id, len(_places()))


@cache
def _places() -> dict[str, int]:
    return {name: place for place, name in enumerate(declared_problems())}


def _simplicity(pair: tuple[Problem, Result]) -> tuple[object, ...]:
    """A variant has a longer name than the plain case, and most readers know 2025-11-25 best."""
    problem, case = pair
    gravity = case.outcome != "failed", HARMS.index(problem.harm), LEVELS.index(case.level)
    return *gravity, len(case.check), case.check, case.revision != LEGACY, case.id
