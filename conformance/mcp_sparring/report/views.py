"""Which files are made from stored runs."""

from collections.abc import Callable, Sequence

from mcp_sparring.report.badge import badge
from mcp_sparring.report.changes import compare
from mcp_sparring.report.html import page
from mcp_sparring.report.junit import junit
from mcp_sparring.report.markdown import changes_markdown, matrix_markdown, run_markdown
from mcp_sparring.report.model import Report
from mcp_sparring.report.summary import runs_of

#: A file's name, and what renders its content.
Views = dict[str, Callable[[], str]]


def views_of(reports: Sequence[Report], *, changes: bool = False) -> Views:
    """The views of one run, of several side by side, or of the changes between two."""
    runs = runs_of(reports)
    if changes:
        moved = compare(*runs)
        return {"changes.md": lambda: changes_markdown(moved), "changes.html": lambda: page(runs, moved)}
    if len(runs) > 1:
        return matrix_views(reports)
    [run] = runs
    return {
        "report.md": lambda: run_markdown(run),
        "junit.xml": lambda: junit(run),
        "badge.svg": lambda: badge(run),
        "report.html": lambda: page(runs),
    }


def matrix_views(reports: Sequence[Report], command: str = "mcp-sparring report") -> Views:
    """`command` is what the Markdown tells its reader to run to make it again."""
    runs = runs_of(reports)
    return {"matrix.md": lambda: matrix_markdown(runs, command), "matrix.html": lambda: page(runs)}
