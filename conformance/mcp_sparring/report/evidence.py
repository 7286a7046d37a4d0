"""The evidence of one result as plain text, for the views that have no layout of their own."""

from mcp_sparring.report.result import Result, Step
from mcp_sparring.report.text import printable, shorten, without_colour

_ARROWS = {"client": "->", "server": "<-", "note": "  "}
_VALUE_LIMIT = 2_000
_STEP_LIMIT = 300


def evidence(result: Result) -> str:
    facts = {
        "Changed": result.regression,
        "Check": result.description,
        "Expected": result.expected,
        "Actual": result.actual,
        "Why": result.reason,
        "Blocked by": result.blocked_by,
        "Known": result.known,
    }
    lines = [f"{name + ':':<10} {shorten(fact, _VALUE_LIMIT)}" for name, fact in facts.items() if fact]
    lines += [f"Clause:    {clause.keyword}: {clause.text} ({clause.url})" for clause in result.clauses]
    if result.retried:
        lines.append("Run twice: a timer of the client's own spoiled the first try.")
    if result.journal:
        lines += ["", "Journal (-> from the client, <- to it, ! at fault):", *map(_line, result.journal)]
    if result.stderr.strip():
        lines += ["", "End of the client's stderr:", without_colour(result.stderr).rstrip()[-_VALUE_LIMIT:]]
    commands = {"Rerun:": result.rerun, "Serve:": result.serve}
    lines += ["", *(f"{name} {command}" for name, command in commands.items() if command)]
    return printable("\n".join(lines).strip("\n"))


def _line(step: Step) -> str:
    mark = "!" if step.marked else " "
    return (
        f"{mark} {step.seconds:7.3f} {_ARROWS[step.sender]} {step.server}: {shorten(step.text, _STEP_LIMIT)}"
    )
