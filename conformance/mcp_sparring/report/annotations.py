"""A run as the workflow commands that GitHub Actions shows as annotations."""

from collections.abc import Iterator

from mcp_sparring.report.summary import Run, stale_advice
from mcp_sparring.report.text import counted, printable, shorten

#: GitHub shows this many errors of a step, and drops the rest.
_MOST_ERRORS = 10


def annotations(run: Run) -> str:
    red = [*run.gaps, *map(stale_advice, run.report.stale)]
    errors = [("mcp-sparring", text) for text in red]
    for found in run.unexpected_problems:
        example = found.example
        lines = [
            example.regression,
            shorten(example.message, 1000),
            found.problem.fix,
            found.reach,
            example.rerun,
        ]
        errors.append((f"{found.problem.title} ({found.problem.harm})", "\n".join(filter(None, lines))))
    for finding in run.other_trouble:
        lines = [shorten(finding.headline, 1000), f"In {finding.where}.", finding.first.rerun]
        errors.append((finding.first.check, "\n".join(filter(None, lines))))
    if len(errors) > _MOST_ERRORS:
        more = counted(len(errors) - _MOST_ERRORS + 1, "more finding")
        errors[_MOST_ERRORS - 1 :] = [("mcp-sparring", f"The job summary has {more}.")]
    warnings = [("mcp-sparring", text) for text in run.caveats if text not in red]
    return "".join([*_commands("error", errors), *_commands("warning", warnings)])


def _commands(kind: str, notes: list[tuple[str, str]]) -> Iterator[str]:
    for title, text in notes:
        name = _escaped(title).replace(":", "%3A").replace(",", "%2C")
        yield f"::{kind} title={name}::{_escaped(text)}\n"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")
