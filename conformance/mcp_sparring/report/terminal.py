"""A run in the terminal: the verdicts, and then the problems in as much detail as there is room for."""

import io
import shlex
from collections import Counter
from collections.abc import Iterator
from textwrap import indent, wrap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.model import Report
from mcp_sparring.report.problems import Found
from mcp_sparring.report.summary import OUTCOMES, Run, grouped, in_words, runs_of
from mcp_sparring.report.text import counted, printable, shorten

Line = tuple[str, str]
#: With the lines of progress, a run stays within 150.
_MOST_LINES = 130
#: So few problems come with their evidence, and so few traits are listed.
_FEW_PROBLEMS, _FEW_TRAITS = 2, 8
#: A broken adapter gives the same error in every check.
_MOST_ERRORS = 3
_WIDTH = 120
_COLOURS = {"leak": "red", "wrong-result": "red", "hang": "red", "unusable": "red", "letter": "default"}


def summary_text(report: Report, *, stored: str | None = None, verbose: bool = False) -> str:
    """Without the evidence, which pytest prints itself."""
    output = io.StringIO()
    show(report, Console(file=output, width=_WIDTH), stored=stored, verbose=verbose, with_evidence=False)
    return output.getvalue()


def show(
    report: Report,
    console: Console,
    *,
    stored: str | None = None,
    verbose: bool = False,
    with_evidence: bool = True,
) -> None:
    """`stored` is where the report is. `verbose` adds the known failures, the families and the traits."""
    [run] = runs_of([report])
    layout = _Layout(min(console.width, _WIDTH) if console.is_terminal else _WIDTH, stored)
    head = [*_verdicts(run), *(_errors(run) if with_evidence else ()), *_regressions(run)]
    # Whoever selects a known failure by itself wants to see it.
    asked = verbose or (with_evidence and report.filtered and len(run.problems) <= _FEW_PROBLEMS)
    foot = [*_traits(run, verbose=verbose), *_totals(run, verbose=verbose, all_shown=asked)]
    problems = run.problems if asked else run.unexpected_problems
    if with_evidence and len(problems) <= _FEW_PROBLEMS:
        body = [line for n, found in enumerate(problems, 1) for line in layout.in_full(n, found)]
    else:
        body = layout.ranked(problems, None if verbose else _MOST_LINES - _height([*head, *foot]))
    for text, style in [*head, *body]:
        console.print(Text(printable(text), style), soft_wrap=True)
    if verbose:
        console.print(_families(run))
    for text, style in foot:
        console.print(Text(printable(text), style), soft_wrap=True)


def _height(lines: list[Line]) -> int:
    return sum(text.count("\n") + 1 for text, _ in lines)


def _verdicts(run: Run) -> Iterator[Line]:
    yield f"{run.label}: {run.verdict}. {run.grounds}", "bold"
    width = max(map(len, run.standings), default=0)
    for name, standing in run.standings.items():
        yield f"  {name:<{width}}  {standing.verdict:<14}  {standing.grounds}", ""


def _errors(run: Run) -> Iterator[Line]:
    errors = [finding for finding in run.findings if finding.first.outcome == "error"]
    for finding in errors[:_MOST_ERRORS]:
        yield f"\nERROR {finding.first.check} [{finding.where}]", "bold magenta"
        yield indent(f"{finding.first.message}\n{evidence(finding.first)}", "  "), ""
    if more := errors[_MOST_ERRORS:]:
        yield f"\nErrors in {counted(len(more), 'more check')} are left out.", "magenta"


def _regressions(run: Run) -> Iterator[Line]:
    unfailed = [result for result in run.results if result.regression and result.outcome != "failed"]
    for change, results in grouped(unfailed, lambda result: result.regression).items():
        yield f"\nREGRESSED in {counted(len(results), 'case')}: {change}", "bold red"
        for result in results[:_MOST_ERRORS]:
            yield f"  {result.id} is {result.outcome}: {shorten(result.message, 300)}", ""


class _Layout:
    def __init__(self, width: int, stored: str | None) -> None:
        self._width, self._stored = max(width, 60), stored

    def ranked(self, problems: list[Found], room: int | None) -> list[Line]:
        """All in detail if they fit. Else the last ones get two lines each, and then none."""
        detailed = [[*self._brief(n, each), self._show_it(each)] for n, each in enumerate(problems, 1)]
        short = [[_title(n, each), (f"    {each.example.id}", "dim")] for n, each in enumerate(problems, 1)]
        listed = full = len(problems)
        lines: list[Line] = []
        while listed:
            lines = [(f"\n{counted(len(problems), 'problem')}, the gravest harm first:", "bold")]
            lines += [line for block in detailed[:full] for line in block]
            if full < len(problems):
                how = self._explain("CASE") if self._stored else "Run again with --only CASE"
                lines.append((f"\nThe others, each with a case that shows it. {how} tells all.", "bold"))
                lines += [line for block in short[full:listed] for line in block]
            if listed < len(problems):
                lines.append((f"And {len(problems) - listed} more, which --verbose lists.", "bold"))
            if room is None or _height(lines) <= room or listed == full <= 5:
                break
            full, listed = (full - 1, listed) if full > 5 else (full, listed - 1)
        return lines

    def in_full(self, number: int, found: Found) -> Iterator[Line]:
        example = found.example
        yield "", ""
        yield _title(number, found)
        yield self._field("Fix", found.problem.fix)
        yield self._field("Checks", found.reach)
        yield f"\n    {example.outcome.upper()} {example.level} {example.id}", "bold"
        yield indent(f"{example.message}\n{evidence(example)}", "    "), ""

    def _brief(self, number: int, found: Found) -> Iterator[Line]:
        example = found.example
        yield "", ""
        yield _title(number, found)
        fields = {
            "Seen": shorten(example.message, 400),
            "Changed": example.regression,
            "Known": example.known,
            "Fix": found.problem.fix,
            "Required" if example.clauses else "Why": found.requirement,
            "Checks": found.reach,
        }
        yield from (self._field(name, text) for name, text in fields.items() if text)

    def _show_it(self, found: Found) -> Line:
        is_stored = self._stored and not found.example.blocked_by
        command = self._explain(found.example.id) if is_stored else found.example.rerun
        return f"    {'Show it:':<10}{command or found.example.id}", ""

    def _explain(self, what: str) -> str:
        return shlex.join(["mcp-sparring", "explain", what, "--from", self._stored or ""])

    def _field(self, name: str, text: str) -> Line:
        lead = f"    {name + ':':<10}"
        lines = wrap(" ".join(text.split()), self._width - len(lead), break_on_hyphens=False)
        return lead + f"\n{' ' * len(lead)}".join(lines), ""


def _title(number: int, found: Found) -> Line:
    problem, known = found.problem, ", known" if found.known else ""
    colour = _COLOURS.get(problem.harm, "yellow")
    return f"{number:>2}. {problem.title} ({problem.harm}, {found.level}{known})", f"bold {colour}"


def _traits(run: Run, *, verbose: bool) -> Iterator[Line]:
    traits = run.report.traits
    if traits and (verbose or len(traits) <= _FEW_TRAITS):
        yield "\nTraits", "bold"
        width = max(map(len, traits))
        for policy, value in traits.items():
            declared = run.report.policies.get(policy)
            yield f"  {policy:<{width}}  {value}" + (f"  (declared: {declared})" if declared else ""), ""


def _totals(run: Run, *, verbose: bool, all_shown: bool) -> Iterator[Line]:
    report = run.report
    yield (
        f"\n{in_words(run.cases)} in {report.seconds:.1f} s, with {counted(report.workers, 'worker')}.",
        "bold",
    )
    if verbose and (waited := sum(result.waited for result in run.results)) >= 1:
        yield f"Deliberate waits took {waited:.1f} s of the workers' time.", "dim"
    if not verbose and len(report.traits) > _FEW_TRAITS:
        yield f"{counted(len(report.traits), 'trait')} were observed. --verbose lists them.", "dim"
    if run.expectations:
        yield run.expectations + ("" if all_shown else " --verbose shows them."), "yellow"
    yield from ((line, "yellow") for line in run.caveats)


def _families(run: Run) -> Table:
    table = Table("family", box=box.SIMPLE_HEAD)
    for outcome in OUTCOMES:
        table.add_column(outcome, justify="right")
    for family, results in sorted(grouped(run.results, lambda result: result.family).items()):
        counts = Counter(result.outcome for result in results)
        table.add_row(Text(printable(family)), *(str(counts[outcome] or "") for outcome in OUTCOMES))
    return table
