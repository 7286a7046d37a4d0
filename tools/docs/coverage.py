"""Which requirements of the specification have a check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from benchmarks.official import RELEASE
from benchmarks.official.scenarios import scenarios
from mcp_sparring.catalogue import Catalogue
from mcp_sparring.catalogue.checks import Check
from mcp_sparring.catalogue.requirements import Grade, Requirement, requirements
from mcp_sparring.report.gfm import code, table
from mcp_sparring_mock.revisions import LEGACY, MODERN, Revision
from tools.docs.markup import check_links, page, prose

#: The revisions whose text the requirements were read from.
READ: tuple[Revision, ...] = (LEGACY, MODERN)
_MARKS = {"Y": "yes", "P": "partly", "N": "no"}


@dataclass(frozen=True)
class Row:
    requirement: Requirement
    #: For each revision in which it binds, the checks that have a case for it there.
    checks: dict[Revision, list[str]]

    @property
    def gaps(self) -> list[Revision]:
        return [revision for revision, checks in self.checks.items() if not checks]


def coverage(catalogue: Catalogue) -> list[Row]:
    def checks(requirement: Requirement, revision: Revision) -> list[str]:
        return [name for name, check in catalogue.checks.items() if _tests(check, requirement, revision)]

    return [
        Row(each, {revision: checks(each, revision) for revision in READ if revision in each.sources})
        for each in requirements().values()
    ]


def _tests(check: Check, requirement: Requirement, revision: Revision) -> bool:
    # The HTTP+SSE transport runs under its own, older revision, though 2025-11-25 has clauses about it.
    return requirement in check.spec and any(
        max(case.revision, LEGACY) == revision and requirement.binds(case.revision, check.since)
        for case in check.cases
    )


def coverage_page(catalogue: Catalogue) -> str:
    rows = coverage(catalogue)
    counted = [row for row in rows if not row.requirement.extension]
    groups = dict.fromkeys(row.requirement.group for row in rows)
    head = ["Requirement", "Keyword", "Clause", "Checks", "Grade", "Official suite"]
    return page(
        "Coverage of the specification",
        "Each row is a requirement on a client that a server or a caller can observe. The rows, their "
        "keywords, the grades and the marks for the official suite (`@modelcontextprotocol/conformance`) are "
        "model-labelled. The figures are counted from the [checks](checks.md), and leave out the "
        f"{len(rows) - len(counted)} rows on [extensions](extensions.md).",
        table(
            ["Revision", "Requirements", "Rows", "With a check", "Official suite: fully", "Partly"],
            _figures(counted),
        ),
        "A check is not always enough, so each `MUST` row has a grade. It is `full` if a breach of the row's "
        "text would show, `partial` if only some would, and `nominal` if nothing provokes one or there is "
        "no check.",
        table(["Revision", "MUST and MUST NOT", *map(code, get_args(Grade))], _grades(counted)),
        *(
            f"## {group}\n\n{table(head, (_cells(row) for row in rows if row.requirement.group == group))}"
            for group in groups
        ),
        "## Scenarios of the official suite",
        f"Every client scenario of its release {RELEASE}, with our checks for the same behaviour. "
        "[Figures](figures.md#beside-the-official-suite) has what the two suites make of the same clients.",
        table(["Scenario", "Checks"], ([code(each.name), check_links(each.checks)] for each in scenarios())),
    )


def _figures(rows: list[Row]) -> Iterator[list[str]]:
    for revision in READ:
        binding = [row for row in rows if revision in row.checks]
        musts = [row for row in binding if row.requirement.level == "must"]
        for name, some in (("all", binding), ("MUST and MUST NOT", musts)):
            checked = sum(bool(row.checks[revision]) for row in some)
            marks = [row.requirement.official[revision] for row in some]
            share = f"{checked} ({100 * checked // len(some)}%)"
            yield [revision, name, str(len(some)), share, str(marks.count("Y")), str(marks.count("P"))]


def _grades(rows: list[Row]) -> Iterator[list[str]]:
    for revision in READ:
        grades = [row.requirement.grade for row in rows if revision in row.checks and row.requirement.grade]
        yield [revision, str(len(grades)), *(str(grades.count(grade)) for grade in get_args(Grade))]


def _cells(row: Row) -> list[str]:
    requirement = row.requirement
    checks = check_links(sorted({name for names in row.checks.values() for name in names}))
    if row.gaps:
        reason = requirement.unchecked or ""
        checks = f"{checks}. None in {row.gaps[0]}." if checks else "None."
        checks += f" {prose(reason)}"
    marks = {revision: _MARKS[requirement.official[revision]] for revision in row.checks}
    alike = len(set(marks.values())) == 1
    return [
        f"{code(requirement.id)}: {prose(requirement.text)}",
        requirement.keyword,
        ", ".join(f"[{revision}]({requirement.url(revision)})" for revision in row.checks),
        checks.strip(),
        ": ".join(filter(None, [requirement.grade, prose(requirement.missing or "")])),
        marks.popitem()[1] if alike else ", ".join(f"{mark} in {key}" for key, mark in marks.items()),
    ]
