"""The evidence of one result as plain text, for the views that have no layout of their own."""

from collections.abc import Iterator, Sequence

from mcp_sparring.report.result import CALLER, Result, Step
from mcp_sparring.report.text import printable, shorten, without_colour

_VALUE_LIMIT = 2_000
STDERR_LIMIT = 4_000
#: For a step that is not the point.
_STEP_LIMIT = 200


def evidence(result: Result, *, commands: bool = True) -> str:
    facts = {
        "Changed": result.regression,
        "Check": result.description,
        "Expected": result.expected,
        "Actual": result.actual,
        "Why": result.reason,
        "Blocked by": result.blocked_by,
        "Known": result.known,
    }
    lines = [labelled(name, shorten(fact, _VALUE_LIMIT)) for name, fact in facts.items() if fact]
    lines += [labelled("Required", f"{clause.sentence}\n{clause.url}") for clause in result.clauses]
    if result.retried:
        lines.append("Run twice: a timer of the client's own fired too early in the first try.")
    if result.journal:
        lines += ["", exchange(result.journal)]
    if result.stderr.strip():
        lines += ["", "End of the client's stderr:", without_colour(result.stderr).rstrip()[-STDERR_LIMIT:]]
    if commands:
        named = {"Rerun:": result.rerun, "Serve:": result.serve}
        lines += [
            "",
            *(f"{name} {line}" for name, text in named.items() for line in (text or "").splitlines()),
        ]
    return printable("\n".join(lines).strip("\n"))


def labelled(name: str, text: str) -> str:
    return f"{name + ':':<10} " + text.replace("\n", "\n" + " " * 11)


def exchange(journal: Sequence[Step]) -> str:
    several = len({step.server for step in journal} - {CALLER}) > 1
    ways = [_way(step, several) for step in journal]
    width = max(map(len, ways))
    lines = (line for step, way in zip(journal, ways, strict=True) for line in _lines(step, way.ljust(width)))
    return "\n".join(["Steps (* provokes the fault, ! is the fault):", *lines])


def _way(step: Step, several: bool) -> str:
    other = "caller" if step.server == CALLER else step.server if several else "server"
    return {"note": "", "client": f"client -> {other}"}.get(step.sender, f"{other} -> client")


def _lines(step: Step, way: str) -> Iterator[str]:
    sign = "!" if step.marked else "*" if step.provokes else " "
    lead = f"{sign} {step.seconds:6.3f}  {way}  "
    for number, text in enumerate(step.text.split("\n")):
        start = sign.ljust(len(lead) + 2) if number else lead
        yield start + shorten(text, _VALUE_LIMIT if sign.strip() else _STEP_LIMIT)
