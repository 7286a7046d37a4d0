"""A run in the terminal: a table by family, then the traits, then each failure."""

import io
from collections import Counter
from textwrap import indent

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.model import Report
from mcp_sparring.report.result import Outcome
from mcp_sparring.report.summary import Finding, Run, grouped, in_words, runs_of
from mcp_sparring.report.text import counted, printable, shorten

_STYLES: dict[Outcome, str] = {
    "passed": "green",
    "failed": "red",
    "observed": "cyan",
    "unsupported": "dim",
    "blocked": "yellow",
    "error": "magenta",
}
#: A broken adapter gives the same error in every check.
_MOST_ERRORS = 5


def summary_text(report: Report) -> str:
    """For pytest, which prints the failures itself."""
    output = io.StringIO()
    show(report, Console(file=output, width=100), failures=False)
    return output.getvalue()


def show(report: Report, console: Console, *, failures: bool = True) -> None:
    [run] = runs_of([report])

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    console.print(_families(run))
    if report.traits:
        say("Traits", "bold")
        width = max(map(len, report.traits))
        for policy, value in report.traits.items():
            declared = report.policies.get(policy)
            say(f"  {policy:<{width}}  {value}" + (f"  (declared: {declared})" if declared else ""))
    if failures:
        errors = [finding for finding in run.findings if finding.first.outcome == "error"]
        blocked = Counter(str(r.blocked_by).partition("[")[0] for r in run.results if r.blocked_by)
        for finding in [*errors[:_MOST_ERRORS], *(f for f in run.findings if f.first.outcome == "failed")]:
            say(f"\n{_headline(finding)}", "bold yellow" if finding.first.known else "bold red")
            say(indent(_body(finding, blocked.pop(finding.first.check, 0)), "  "))
        if errors[_MOST_ERRORS:]:
            say(f"\nErrors in {counted(len(errors) - _MOST_ERRORS, 'more check')} are left out.", "magenta")
        unfailed = [result for result in run.results if result.regression and result.outcome != "failed"]
        for change, results in grouped(unfailed, lambda result: result.regression).items():
            say(f"\nREGRESSED in {counted(len(results), 'case')}: {change}", "bold red")
            for result in results[:_MOST_ERRORS]:
                say(f"  {result.id} is {result.outcome}: {shorten(result.message, 300)}")
        for check, count in blocked.items():
            say(f"\n{check} fails and blocks {counted(count, 'case')}. Run it to see why.", "yellow")
    waited = sum(result.waited for result in run.results)
    say(f"\n{run.label}: {run.verdict}. {run.grounds}", "bold")
    width = max(map(len, run.standings), default=0)
    for name, standing in run.standings.items():
        say(f"  {name:<{width}}  {standing.verdict:<14}  {standing.grounds}")
    say(f"{in_words(run.cases)} in {report.seconds:.1f} s, with {counted(report.workers, 'worker')}.")
    if waited >= 1:
        say(f"Deliberate waits took {waited:.1f} s of the workers' time.", "dim")
    for line in filter(None, [run.expectations, *run.caveats]):
        say(line, "yellow")


def _families(run: Run) -> Table:
    table = Table("family", box=box.SIMPLE_HEAD, title=Text(printable(run.label)), title_justify="left")
    for outcome in _STYLES:
        table.add_column(outcome, justify="right", style=_STYLES[outcome])
    for family, results in sorted(grouped(run.results, lambda result: result.family).items()):
        counts = Counter(result.outcome for result in results)
        table.add_row(Text(printable(family)), *(str(counts[outcome] or "") for outcome in _STYLES))
    return table


def _headline(finding: Finding) -> str:
    first = finding.first
    word = "NEWLY CHECKED" if first.newly_checked else "KNOWN" if first.known else first.outcome.upper()
    return f"{word} {first.level} {first.check} [{finding.where}]"


def _body(finding: Finding, blocks: int) -> str:
    first = finding.first
    also = f"\nIt blocks {counted(blocks, 'case')}." if blocks else ""
    if first.known:
        return (
            f"{shorten(first.message, 300)}{also}\n"
            + ("" if first.known in first.message else f"Known: {first.known}\n")
            + f"Rerun: {first.rerun}"
        )
    return f"{first.message}{also}\n{evidence(first)}"
