"""The Markdown views: one run, several side by side, and what changed between two."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from mcp_sparring.report.changes import Change, Changes
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.gfm import block, code, link, prose, table, text
from mcp_sparring.report.portable import portable, portable_command
from mcp_sparring.report.problems import Found
from mcp_sparring.report.summary import (
    LEVELS,
    Finding,
    ProblemRow,
    Run,
    Score,
    TraitRow,
    by_form,
    family_names,
    in_words,
    problem_rows,
    trait_rows,
    verdict_names,
)
from mcp_sparring.report.text import counted, shorten
from mcp_sparring.report.words import HARM_MEANS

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
    "❌ must, 🔶 safety (no clause forbids it, but no user would accept it), 🔸 should or policy, ❗ error, "
    "⛔ blocked (a more basic check fails). "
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
    if problems := run.unexpected_problems:
        yield f"## {counted(len(problems), 'problem')}, the gravest harm first"
        yield from (_problem(number, found) for number, found in enumerate(problems, 1))
    if run.other_trouble:
        yield "## Errors and other changes"
        yield _findings(run.other_trouble)
    for finding in run.other_trouble:
        yield _folded("Evidence", block(f"{finding.first.id}\n{finding.headline}\n{evidence(finding.first)}"))
    if known := run.known_problems:
        rows = [
            [found.problem.harm, prose(found.problem.title), text(found.example.known or "")]
            for found in known
        ]
        yield _folded(
            counted(len(known), "known problem"), _capped(["Harm", "Problem", "Reason given"], rows)
        )
    if run.results:
        yield "## Checks"
        yield table(["Level", "Passed", "Checks"], _scores(run.levels.items()))
        yield table(["Family", "Passed", "Checks"], _scores(run.families.items()))
        yield _LEGEND
    if traits := trait_rows([run]):
        yield _folded(counted(len(traits), "trait"), _traits(traits, ["Observed"]))


def _problem(number: int, found: Found) -> str:
    problem, example = found.problem, found.example
    sources = "".join(f" ({link(clause.id, clause.url)})" for clause in example.clauses[:1])
    facts = {
        "Harm": f"{problem.harm}. {HARM_MEANS[problem.harm]}.",
        "Seen": prose(" ".join(filter(None, [example.regression, example.message])), 1000),
        "Fix": prose(problem.fix, 1000),
        "Required" if example.clauses else "Why": prose(found.requirement or "", 1000) + sources,
        "Checks": text(found.reach),
    }
    cases = "\n".join(f"{case.outcome:<8}{case.id}" for case in found.cases[:_ROWS_A_TABLE])
    parts = [
        f"### {number}. {prose(problem.title)}",
        "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact),
        block(example.rerun) if example.rerun else "",
        _folded("Evidence and cases", f"{block(evidence(example))}\n\n{block(cases)}"),
    ]
    return "\n\n".join(filter(None, parts))


def _matrix_blocks(runs: Sequence[Run], command: str) -> Iterator[str]:
    yield "# MCP clients side by side"
    suites = ", ".join(sorted({run.report.suite_version for run in runs} - {""}))
    ran = [run for run in runs if run.results]
    source = f"{counted(len(ran), 'run')} of mcp-sparring {text(suites)}".strip()
    yield f"Made by {code(portable(command))} from {source}. Each run's command is in its section."
    yield from _for_each_form(runs, _clients)
    yield _LEGEND
    yield _warning([portable(f"{run.label}: {caveat}") for run in runs for caveat in run.caveats])
    if rows := problem_rows(ran):
        yield "## Problems"
        yield _capped(["Harm", "Problem", "Clients"], [_shared(row, ran) for row in rows])
    if verdict_names(ran):
        yield "## Verdicts"
        yield "✅ conformant, ❌ not conformant, ❔ undecided. An empty cell: the client does not have it."
        yield from _for_each_form(ran, _verdicts)
    if ran:
        yield "## Families"
        yield from _for_each_form(ran, _families)
    if trait_rows(ran):
        yield "## Traits"
        yield "Choices on which good clients differ. One fails only where another value was declared."
        yield from _for_each_form(ran, lambda some: _traits(trait_rows(some), list(map(_label, some))))
    for run in (run for group in by_form(runs).values() for run in group):
        yield f"## {_label(run)}"
        yield f"{_verdict(run)}. {text(portable(run.grounds), 1000)}"
        yield block(portable_command(run.report.command)) if run.report.command else ""
        if run.problems:
            yield _capped(["Harm", "Problem", "Checks", "Seen"], [_in_a_row(each) for each in run.problems])
        if run.other_trouble:
            yield _findings(run.other_trouble)


def _for_each_form(runs: Sequence[Run], render: Callable[[Sequence[Run]], str]) -> Iterator[str]:
    groups = by_form(runs)
    for heading, group in groups.items():
        yield f"### {heading}" if len(groups) > 1 else ""
        yield render(group)


def _clients(runs: Sequence[Run]) -> str:
    def row(run: Run) -> list[str]:
        harms = Counter(found.problem.harm for found in run.problems)
        problems = ", ".join(f"{count} {harm}" for harm, count in harms.items())
        return [_label(run), _verdict(run), *(_cell(run.levels.get(level)) for level in LEVELS), problems]

    return table(["Client", "Verdict", *LEVELS, "Problems"], map(row, runs))


def _verdicts(runs: Sequence[Run]) -> str:
    def mark(run: Run, name: str) -> str:
        return _VERDICT_MARKS[run.standings[name].verdict] if name in run.standings else ""

    rows = ([text(name), *(mark(run, name) for run in runs)] for name in verdict_names(runs))
    return table(["Revision or extension", *map(_label, runs)], rows)


def _families(runs: Sequence[Run]) -> str:
    rows = ([text(name), *(_cell(run.families.get(name)) for run in runs)] for name in family_names(runs))
    return table(["Family", *map(_label, runs)], rows)


def _shared(row: ProblemRow, runs: Sequence[Run]) -> list[str]:
    harm = row.problem.harm
    clients = (
        _label(run) + ("" if found.problem.harm == harm else f" ({found.problem.harm})")
        for run, found in zip(runs, row.found, strict=True)
        if found
    )
    return [harm, prose(row.problem.title), ", ".join(clients)]


def _in_a_row(found: Found) -> list[str]:
    title = prose(found.problem.title) + (" (known)" if found.known else "")
    return [found.problem.harm, title, text(found.reach), prose(portable(found.example.message), 200)]


def _changes_blocks(changes: Changes) -> Iterator[str]:
    before, after = changes.before, changes.after
    yield f"# From {text(before.label)} to {text(after.label)}"
    yield f"Before: {_verdict(before)}. After: {_verdict(after)}."
    yield _warning([f"{run.label}: {caveat}" for run in (before, after) for caveat in run.caveats])
    if not changes.kinds and not changes.traits:
        yield "No outcome and no trait changed."
    for word, problems in [("New", changes.new_problems), ("Mended", changes.mended_problems)]:
        if problems:
            yield f"**{word}: {counted(len(problems), 'problem')}**"
            yield _capped(["Harm", "Problem", "Checks", "Seen"], [_in_a_row(each) for each in problems])
    for kind, found in changes.kinds.items():
        yield f"## {kind}: {counted(changes.cases(kind), 'case')}"
        yield _capped(["Check", "Harm", "Cases", "Before", "After", "Message"], list(map(_change, found)))
    if changes.traits:
        yield "## Traits"
        yield _traits(changes.traits, ["Before", "After"])


def _change(change: Change) -> list[str]:
    said = prose(change.headline) or (change.said_before and f"Before: {prose(change.said_before)}")
    harm = change.problem.harm if change.problem else ""
    return [code(change.first.check), harm, text(change.where), change.before, change.after, said]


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


def _findings(findings: Sequence[Finding]) -> str:
    rows = [
        [code(f.first.check), f.first.outcome, text(f.where), prose(portable(f.headline))] for f in findings
    ]
    return _capped(["Check", "Outcome", "Cases", "What happened"], rows)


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
