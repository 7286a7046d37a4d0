"""One check, case or problem in full, as plain text."""

from collections.abc import Iterator
from difflib import get_close_matches

from mcp_sparring.catalogue.checks import Check
from mcp_sparring.catalogue.merged import current_id
from mcp_sparring.catalogue.problems import Problem, diagnose
from mcp_sparring.errors import UsageError
from mcp_sparring.report.evidence import evidence, labelled
from mcp_sparring.report.problems import Found, problems_in
from mcp_sparring.report.result import Result
from mcp_sparring.report.summary import Run, gravity
from mcp_sparring.report.text import printable
from mcp_sparring.report.words import HARM_MEANS, LEVEL_MEANS, OUTCOME_MEANS


def look_up(name: str, run: Run) -> tuple[list[Result], Found | None]:
    """The cases that a problem's, a check's or a case's id stands for, the most telling first."""
    for found in run.problems:
        if found.problem.id == name:
            return found.cases, found
    cases = [case for case in run.results if {name, current_id(name)} & {case.id, case.check}]
    if not cases:
        names = {word for case in run.results for word in (case.id, case.check)}
        nearest = get_close_matches(name, [*names, *(found.problem.id for found in run.problems)], n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise UsageError(f"The run has no case, check or problem {name!r}.{hint}")
    first = next((found.example for found in problems_in(cases)), None) or min(cases, key=gravity)
    cases.sort(key=lambda case: case is not first)
    return cases, next((found for found in run.problems if any(c is first for c in found.cases)), None)


def of_cases(cases: list[Result], found: Found | None, run: Run) -> str:
    return printable("\n".join(_case_lines(cases, found, run)))


def _case_lines(cases: list[Result], found: Found | None, run: Run) -> Iterator[str]:
    first, *others = cases
    yield f"{first.id}: {first.outcome} in {run.label}"
    yield from filter(None, [first.message, f"{first.policy}: {first.trait}" if first.trait else ""])
    yield ""
    yield labelled("Outcome", f"{first.outcome}. {OUTCOME_MEANS[first.outcome]}.")
    yield labelled("Level", f"{first.level}. {LEVEL_MEANS[first.level]}.")
    if found:
        yield from _problem_lines(found.problem)
    yield evidence(first)
    if others:
        yield "\nOther cases:"
        yield from (f"  {case.outcome:<11}  {case.id}" for case in others)
    if found and (checks := [check for check in found.checks if check != first.check]):
        yield "\nThe same problem fails:"
        yield from (f"  {check}" for check in checks)
    if found and first.outcome == "failed" and found.blocks:
        yield "\nUntil it is mended, these have no verdict:"
        yield from (f"  {check}" for check in found.blocks)


def _problem_lines(problem: Problem) -> Iterator[str]:
    yield labelled("Problem", f"{problem.title} ({problem.id})")
    yield labelled("Harm", f"{problem.harm}. {HARM_MEANS[problem.harm]}.")
    yield labelled("Fix", problem.fix)


def of_check(check: Check) -> str:
    return printable("\n".join(_check_lines(check)))


def _check_lines(check: Check) -> Iterator[str]:
    yield f"{check.id}\n{check.description}\n"
    levels = {case.level: case.revision for case in sorted(check.cases, key=lambda case: case.revision)}
    for level in levels:
        where = ", ".join(f"{c.transport}-{c.revision}" for c in check.cases if c.level == level)
        yield labelled("Level", f"{level}. {LEVEL_MEANS[level]}.\nIn {where}")
    for requirement in check.spec:
        revisions = [case.revision for case in check.cases if requirement in check.binding(case.revision)]
        yield labelled(
            "Required", "\n".join([requirement.text, *map(requirement.url, sorted(revisions)[-1:])])
        )
    if check.safety:
        yield labelled("Why", check.safety)
    if policy := check.policy:
        values = (f"{value}: {meaning}" for value, meaning in policy.values.items())
        yield labelled("Policy", "\n".join([f"{policy.name}. {policy.about}", *values]))
    else:
        yield from _problem_lines(diagnose(check.id, check.description, None, own=check.problem))
    rests_on = [name for name in check.after if name != check.id]
    yield from (
        labelled(name, ", ".join(ids))
        for name, ids in [("Needs", check.features), ("Rests on", rests_on)]
        if ids
    )
    yield f"\nTo try it: mcp-sparring run --client CLIENT --only {check.id}"


def of_problem(problem: Problem, checks: list[str]) -> str:
    return "\n".join([*_problem_lines(problem), labelled("Checks", "\n".join(checks))])
