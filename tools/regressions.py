"""Runs the check for each row of known-bugs.json on the release with the bug, and on the one with its fix."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel, ConfigDict, Field
from rich.console import Console
from rich.table import Table

from mcp_sparring.catalogue import matches
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import printable, shorten
from mcp_sparring.settings import Settings
from tools.program import run_program
from tools.runs import run_suite, whole

KNOWN_BUGS = Path(__file__).with_name("known-bugs.json")


class Bug(BaseModel):
    model_config = ConfigDict(extra="forbid")

    #: A pattern, as for `--only`, of what catches it.
    check: str
    #: For a traffic rule: further checks to run, in whose traffic the bug shows.
    traffic: list[str] = []
    client: str
    buggy: str
    #: A release seen to do right, or None where the newest still has the bug.
    fixed: str | None
    #: What both releases need beside them.
    pins: list[str] = Field([], alias="with")
    #: `KEY=VALUE`, as for `--option`.
    options: list[str] = []
    policy: str | None = None
    profile: str | None = None
    #: `POLICY=VALUE`, for a bug that shows as a trait and not as a failure. Its fix shows another value.
    trait: str | None = None
    #: The variant of a table that shows it, where the fixed release still fails on another.
    variant: str | None = None
    server: str
    wrong: str
    report: str | None = None


@dataclass(frozen=True)
class Catch:
    caught: bool
    #: The cases that show the bug, or why none does.
    lines: list[str]


def read_bugs(path: Path = KNOWN_BUGS) -> list[Bug]:
    return [Bug.model_validate(row) for row in json.loads(path.read_bytes())["bugs"]]


def judge(bug: Bug, buggy: list[Result], fixed: list[Result] | None) -> Catch:
    """One and the same check must fail on the buggy release, and pass with no failure on the fixed one."""
    if errors := [result for result in (*buggy, *(fixed or ())) if result.outcome == "error"]:
        return Catch(False, ["A case has no verdict.", *_lines(errors)])
    if bug.trait:
        return _judge_trait(bug, buggy, fixed)
    if bug.variant:
        buggy, fixed = _only(bug.variant, buggy), fixed and _only(bug.variant, fixed)
    failed = [result for result in buggy if result.outcome == "failed"]
    if not failed:
        outcomes = ", ".join(sorted({result.outcome for result in buggy}))
        blocked = [result for result in buggy if result.outcome == "blocked"]
        return Catch(False, [f"No case fails on {bug.buggy}. The outcomes: {outcomes}.", *_lines(blocked)])
    if fixed is None:
        return Catch(True, _lines(failed))
    still = [result for result in fixed if result.outcome == "failed"]
    mended = {result.check for result in fixed if result.outcome == "passed"} - {r.check for r in still}
    if showing := [result for result in failed if result.check in mended]:
        return Catch(True, _lines(showing))
    return Catch(
        False, [f"No check that fails on {bug.buggy} passes on {bug.fixed}.", *_lines(still or failed)]
    )


def _only(variant: str, results: list[Result]) -> list[Result]:
    """The outcomes as they would be if each table had just that variant."""
    return [
        result.model_copy(update={"outcome": "passed"})
        if result.variants and variant not in result.variants
        else result
        for result in results
    ]


def _judge_trait(bug: Bug, buggy: list[Result], fixed: list[Result] | None) -> Catch:
    showing = [result for result in buggy if f"{result.policy}={result.trait}" == bug.trait]
    if not showing or fixed is None:
        return Catch(bool(showing), _lines(showing) or [f"No case shows {bug.trait}."])
    before = {result.id: result.trait for result in showing}
    changes = [
        f"{result.id}: {bug.trait} becomes {result.trait}."
        for result in fixed
        if result.id in before and result.trait not in (None, before[result.id])
    ]
    return Catch(
        bool(changes), changes or [f"No case that shows {bug.trait} has another trait on {bug.fixed}."]
    )


def _lines(results: list[Result]) -> list[str]:
    one_a_check = {result.check: result for result in results}.values()
    return [f"{result.id}: {shorten(result.message, 400)}" for result in one_a_check]


def _results(bug: Bug, release: str) -> list[Result]:
    settings = Settings(
        client=f"{bug.client}@{release}",
        with_=bug.pins,
        option=bug.options,
        policy=[bug.policy] if bug.policy else [],
        profile=bug.profile,
        only=[bug.check, *bug.traffic],
    )
    return [result for result in whole(run_suite(settings, 0)).results if matches(bug.check, result.id)]


def _try(bug: Bug) -> Catch:
    try:
        return judge(bug, _results(bug, bug.buggy), _results(bug, bug.fixed) if bug.fixed else None)
    except UsageError as error:
        return Catch(False, [str(error)])


def select(bugs: list[Bug], words: list[str]) -> dict[int, Bug]:
    clients = sorted({bug.client for bug in bugs})
    for word in words:
        if word.isdecimal() and word not in map(str, range(len(bugs))):
            raise UsageError(f"There is no row {word}. They run from 0 to {len(bugs) - 1}.")
        if not word.isdecimal() and word not in clients:
            raise unknown("client", word, clients)
    return {row: bug for row, bug in enumerate(bugs) if not words or {str(row), bug.client} & set(words)}


def main(
    rows: Annotated[list[str] | None, typer.Argument(help="Row numbers, from 0, or client names.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many rows run at once.")] = 3,
) -> None:
    """Exit with 1 unless every known bug is caught, and every fix passes."""
    bugs = select(read_bugs(), rows or [])
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 180
    table, missed = Table("Row", "Release", "Bug", "Caught", show_lines=True), []
    table.add_column("Evidence", overflow="fold")
    table.columns[2].max_width = 36
    with ThreadPoolExecutor(jobs) as pool:
        for (row, bug), catch in zip(bugs.items(), pool.map(_try, bugs.values()), strict=True):
            typer.echo(f"Row {row}: {'caught' if catch.caught else 'MISSED'}", err=True)
            missed += [] if catch.caught else [str(row)]
            releases = f"{bug.client}\n{bug.buggy}\n{f'fixed {bug.fixed}' if bug.fixed else 'open'}"
            evidence = printable("\n".join(catch.lines))
            table.add_row(
                str(row), releases, f"{bug.server}: {bug.wrong}", "yes" if catch.caught else "NO", evidence
            )
    console.print(table)
    console.print(f"Caught {len(bugs) - len(missed)} of {len(bugs)}.")
    if missed:
        console.print(f"To try the others again: nox -s regressions -- {' '.join(missed)}")
        raise typer.Exit(1)


if __name__ == "__main__":
    run_program(main)
