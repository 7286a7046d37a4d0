"""`mcp-sparring explain`: one check, case or problem in full."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import with_flags
from mcp_sparring.errors import UsageError


@with_flags("checks")
def explain(
    name: Annotated[str, typer.Argument(metavar="ID", help="Of a check, a case or a problem.")] = "",
    stored: Annotated[
        Path | None,
        typer.Option("--from", metavar="RUN", help="A report.json or its folder, to show what happened."),
    ] = None,
    bug_report: Annotated[
        bool, typer.Option("--bug-report", help="Print its problem as a bug report, in Markdown.")
    ] = False,
    **flags: Any,
) -> None:
    """Explain a check, a case or a problem. With no ID, list all the problems of a stored run."""
    if not name and (bug_report or stored is None):
        raise UsageError("Name a check, a case or a problem, such as pagination/reads-every-page.")
    if stored is not None:
        told = _from_a_run(name, stored, bug_report=bug_report)
    elif bug_report:
        raise UsageError("--bug-report needs --from DIR. Store a run there with `run --report-dir DIR`.")
    else:
        told = _from_the_catalogue(name, flags["checks"] or [])
    # As bytes, because the evidence is UTF-8 whatever the locale says.
    typer.echo(told.rstrip("\n").encode())


def _from_a_run(name: str, stored: Path, *, bug_report: bool) -> str:
    from mcp_sparring.report import bug_report as writing
    from mcp_sparring.report.explanation import look_up, of_cases
    from mcp_sparring.report.files import read_report
    from mcp_sparring.report.summary import runs_of
    from mcp_sparring.report.terminal import summary_text

    [run] = runs_of([read_report(stored)])
    if not name:
        return summary_text(run.report, stored=str(stored), verbose=True)
    cases, found = look_up(name, run)
    if not bug_report:
        return of_cases(cases, found, run)
    if found is None:
        raise UsageError(f"{name} shows no problem in that run: its outcome is `{cases[0].outcome}`.")
    example = cases[0] if cases[0].outcome == "failed" else found.example
    if example.outcome != "failed":
        raise UsageError(f"{name} is blocked by {example.blocked_by}, which that run lacks. Run that case.")
    return writing.bug_report(found, example, run)


def _from_the_catalogue(name: str, own: list[str]) -> str:
    from mcp_sparring.catalogue import matches
    from mcp_sparring.catalogue.merged import current_id
    from mcp_sparring.catalogue.problems import declared_problems, usual_problem
    from mcp_sparring.report.explanation import of_check, of_problem
    from mcp_sparring.suite.loading import load_catalogue

    catalogue, name = load_catalogue(own), current_id(name)
    if declared := declared_problems().get(name):
        checks = [
            check
            for check in catalogue.checks
            if usual_problem(check) is declared.problem or any(matches(each, check) for each in declared.also)
        ]
        return of_problem(declared.problem, checks)
    check = catalogue.cases[name].check if name in catalogue.cases else catalogue.checks.get(name)
    if check is None:
        raise UsageError(catalogue.no_match(name))
    return of_check(check)
