"""A problem as a bug report in Markdown, for a maintainer who does not have the suite."""

import re
from collections.abc import Iterator

from mcp_sparring.report.evidence import STDERR_LIMIT, exchange
from mcp_sparring.report.gfm import block, code, link, prose, table, text
from mcp_sparring.report.portable import without_paths
from mcp_sparring.report.problems import Found
from mcp_sparring.report.result import Result
from mcp_sparring.report.summary import Run, grouped
from mcp_sparring.report.text import without_colour
from mcp_sparring.report.words import HARM_MEANS

_TRANSPORTS = {"stdio": "stdio", "http": "Streamable HTTP", "sse": "HTTP+SSE"}
_MOST_OTHERS = 20
_HOME = re.compile(r"(?<![\w.:-])/(?:(?:home|Users)/[\w.-]+|root)(?=/)")


def bug_report(found: Found, example: Result, run: Run) -> str:
    """It is meant to be published, so it names nobody's home. Other paths in a message may be evidence."""
    return _HOME.sub("~", "\n\n".join(filter(None, _blocks(found, example, run)))) + "\n"


def _blocks(found: Found, example: Result, run: Run) -> Iterator[str]:
    problem, report = found.problem, run.report
    transport = _TRANSPORTS.get(example.transport, example.transport)
    yield f"# {prose(problem.title)}"
    yield (
        f"Seen in {text(run.label)}, over {text(transport)}, in protocol revision {text(example.revision)}"
        + (f", with {text(run.settings)}." if run.settings else ".")
    )
    yield f"**Kind of harm:** {HARM_MEANS[problem.harm]}."
    yield "## What happens"
    yield prose(example.description, 1000)
    yield prose(example.message, 1000)
    for name, value in [("Expected", example.expected), ("Actual", example.actual)]:
        yield f"**{name}:**\n\n{block(value)}" if value else ""
    if example.journal:
        yield "## To reproduce"
        yield "Have a server answer as below. The caller is the program that uses the client."
        yield block(exchange(example.journal))
    if example.stderr.strip():
        stderr = without_paths(without_colour(example.stderr).rstrip()[-STDERR_LIMIT:])
        yield f"The client's stderr ends with:\n\n{block(stderr)}"
    yield "## Why it is wrong" if example.clauses or example.reason else ""
    yield from (f"{prose(each.sentence, 1000)} ({link('source', each.url)})" for each in example.clauses)
    yield prose(example.reason or "", 1000)
    yield f"## Suggested fix\n\n{prose(problem.fix, 1000)}"
    failed = grouped((case for case in found.cases if case.outcome == "failed"), lambda case: case.check)
    yield "## Where it shows"
    yield table(
        ["Situation", "Transports and revisions"],
        (
            [
                prose(cases[0].description or check),
                ", ".join(code(f"{c.transport}-{c.revision}") for c in cases),
            ]
            for check, cases in list(failed.items())[:_MOST_OTHERS]
        ),
    )
    yield f"Found by mcp-sparring {text(report.suite_version)} in {code(example.id)}."
    commands = {
        "To run that case again": without_paths(example.rerun or ""),
        "To have its server for a test of your own": example.serve,
    }
    yield from (f"{why}:\n\n{block(command)}" for why, command in commands.items() if command)
