"""The Markdown views: one run, several side by side, and what changed between two."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from mcp_sparring.report.changes import Changes
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.gfm import block, code, table, text
from mcp_sparring.report.portable import portable, portable_command
from mcp_sparring.report.summary import (
    LEVELS,
    Finding,
    Run,
    Score,
    TraitRow,
    family_names,
    in_words,
    trait_rows,
)
from mcp_sparring.report.text import counted, shorten

#: GitHub drops a step's summary that is over 1 MiB. This leaves room for what else the step writes.
SIZE_LIMIT = 900_000
_ROWS_A_TABLE = 200
_LEFT_OUT = "The rest is left out to fit a job summary. The HTML report has it."

_VERDICT_MARKS = {
    "conformant": "✅",
    "partly conformant": "🟡",
    "not conformant": "❌",
    "undecided": "❔",
    "not run": "➖",
}
_TONE_MARKS = {"must": "❌", "safety": "🔶", "should": "🔸", "policy": "🔸", "error": "❗", "blocked": "⛔"}
_LEGEND = (
    "Checks passed, of those tried. A check passes when all its cases do. The mark is the gravest trouble: "
    "❌ must, 🔶 safety, 🔸 should or policy, ❗ error, ⛔ blocked. "
    "`seen`: only traits were observed. `n/a`: unsupported. Only must decides the word “conformant”."
)


def run_markdown(run: Run) -> str:
    return _document(_run_blocks(run))


def matrix_markdown(runs: Sequence[Run], command: str) -> str:
    """Fit to commit: it names no path, port or duration of the machine that made the runs."""
    return _document(_matrix_blocks(runs, command))


def changes_markdown(changes: Changes) -> str:
    return _document(_changes_blocks(changes))


def _document(blocks: Iterable[str]) -> str:
    """Blocks come most important first, and each is whole, so the document can end after any of them."""
    kept, size = [], len(_LEFT_OUT)
    for part in filter(None, blocks):
        size += len(part.encode()) + 2
        if size >= SIZE_LIMIT:
            kept.append(_LEFT_OUT)
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def _run_blocks(run: Run) -> Iterator[str]:
    yield f"# {text(run.label)}: {_verdict(run)}"
    yield text(run.grounds, 1000)
    if run.report.not_run is not None:
        return
    yield _warning(run.caveats)
    if run.standings:
        standings = (
            [text(name), _marked(each.verdict), each.grounds] for name, each in run.standings.items()
        )
        yield table(["Revision or extension", "Verdict", "Grounds"], standings)
    cases = counted(len(run.results), "case")
    yield f"{cases} in {run.report.seconds:.1f} s: {in_words(run.cases) or 'none'}."
    yield run.expectations
    yield block(shorten(run.report.command, 2000)) if run.report.command else ""
    unexpected = [finding for finding in run.findings if finding.first.unexpected]
    if unexpected:
        yield "## Unexpected"
        yield _findings(unexpected, "What happened", lambda finding: text(finding.headline))
    if run.results:
        yield "## Checks"
        yield table(["Level", "Passed", "Checks"], _scores(run.levels.items()))
        yield table(["Family", "Passed", "Checks"], _scores(run.families.items()))
        yield _LEGEND
    if known := run.findings[len(unexpected) :]:
        yield "## Known failures"
        yield _findings(known, "Reason given", lambda finding: text(finding.first.known or ""))
    if rows := trait_rows([run]):
        yield _folded(counted(len(rows), "trait"), _traits(rows, ["Observed"]))
    if unexpected:
        yield "## Evidence"
    for finding in unexpected:
        yield f"### {text(finding.first.id)}\n\n{text(finding.headline, 1000)}"
        if details := evidence(finding.first):
            yield _folded("Clause, journal and commands", block(details))


def _matrix_blocks(runs: Sequence[Run], command: str) -> Iterator[str]:
    yield "# MCP clients side by side"
    suites = ", ".join(sorted({run.report.suite_version for run in runs} - {""}))
    source = f"{counted(len(runs), 'run')} of mcp-sparring {text(suites)}".strip()
    yield f"Made by {code(portable(command))} from {source}. Each run's command is in its section."
    yield table(
        ["Client", "Verdict", *LEVELS],
        ([_label(run), _verdict(run), *(_cell(run.levels.get(level)) for level in LEVELS)] for run in runs),
    )
    yield _LEGEND
    yield _warning([portable(f"{run.label}: {caveat}") for run in runs for caveat in run.caveats])
    if ran := [run for run in runs if run.results]:
        labels = [_label(run) for run in ran]
        yield "## Families"
        yield table(
            ["Family", *labels],
            ([text(name), *(_cell(run.families.get(name)) for run in ran)] for name in family_names(ran)),
        )
        if rows := trait_rows(ran):
            yield "## Traits"
            yield "Choices on which good clients differ. One fails only where another value was declared."
            yield _traits(rows, labels)
    for run in runs:
        yield f"## {_label(run)}"
        yield f"{_verdict(run)}. {text(portable(run.grounds), 1000)}"
        yield block(portable_command(run.report.command)) if run.report.command else ""
        if run.findings:
            yield _findings(run.findings, "What happened", lambda f: text(portable(f.headline), 200))


def _changes_blocks(changes: Changes) -> Iterator[str]:
    before, after = changes.before, changes.after
    yield f"# From {text(before.label)} to {text(after.label)}"
    yield f"Before: {_verdict(before)}. After: {_verdict(after)}."
    yield _warning([f"{run.label}: {caveat}" for run in (before, after) for caveat in run.caveats])
    if not changes.kinds and not changes.traits:
        yield "No outcome and no trait changed."
    for kind, found in changes.kinds.items():
        yield f"## {kind}: {counted(sum(len(change.cases) for change in found), 'case')}"
        rows = [[code(c.first.check), text(c.where), c.before, c.after, text(c.headline)] for c in found]
        yield _capped(["Check", "Cases", "Before", "After", "Message"], rows)
    if changes.traits:
        yield "## Traits"
        yield _traits(changes.traits, ["Before", "After"])


def _label(run: Run) -> str:
    # A label can hold an option's value, and so a path.
    return text(portable(run.label))


def _verdict(run: Run) -> str:
    return _marked(run.verdict)


def _marked(verdict: str) -> str:
    return f"{_VERDICT_MARKS[verdict]} {verdict}"


def _warning(caveats: list[str]) -> str:
    lines = [f"> - {text(caveat)}" for caveat in caveats[:_ROWS_A_TABLE]]
    return "\n".join(["> [!WARNING]", *lines]) if lines else ""


def _cell(score: Score | None) -> str:
    if score is None:
        return ""
    return f"{_TONE_MARKS.get(score.tone, '')} {score.figure}{' (known)' if score.known else ''}".strip()


def _scores(scores: Iterable[tuple[str, Score]]) -> list[list[str]]:
    return [[text(name), _cell(score), score.in_words] for name, score in scores]


def _findings(findings: Sequence[Finding], heading: str, remark: Callable[[Finding], str]) -> str:
    def row(finding: Finding) -> list[str]:
        first = finding.first
        outcome = first.outcome if first.unexpected else f"{first.outcome} (known)"
        return [code(first.check), first.level, outcome, text(finding.where), remark(finding)]

    return _capped(["Check", "Level", "Outcome", "Cases", heading], [row(finding) for finding in findings])


def _capped(head: list[str], rows: list[list[str]]) -> str:
    more = len(rows) - _ROWS_A_TABLE
    return table(head, rows[:_ROWS_A_TABLE]) + (f"\n\nThe HTML report has {more:,} more." if more > 0 else "")


def _traits(rows: Sequence[TraitRow], labels: list[str]) -> str:
    def cell(observed: str | None, declared: str | None, broken: bool) -> str:
        value = text(portable(observed or ""))
        return f"🔸 {value} (declared: {text(declared or '')})" if broken else value

    return table(
        ["Policy", *labels],
        ([code(row.policy), *map(cell, row.observed, row.declared, row.broken)] for row in rows),
    )


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
