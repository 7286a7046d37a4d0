"""`mcp-sparring report`: stored runs, rendered again."""

from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.errors import UsageError


def report(
    stored: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="A report.json, or the folder that holds one.")
    ],
    changes: Annotated[
        bool, typer.Option("--changes", help="Show what changed from the first run to the second.")
    ] = False,
    annotations: Annotated[
        bool, typer.Option("--annotations", help="Print one run as annotations for GitHub Actions.")
    ] = False,
    report_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write every view here, instead of printing the Markdown."),
    ] = None,
) -> None:
    """Render a stored run again, set several side by side, or show what changed between two."""
    from mcp_sparring.report.files import read_report, write_views
    from mcp_sparring.report.text import printable
    from mcp_sparring.report.views import views_of

    if changes and len(stored) != 2:
        raise UsageError(f"--changes compares two runs, the earlier one first, and was given {len(stored)}.")
    if annotations:
        from mcp_sparring.report.annotations import annotations as commands
        from mcp_sparring.report.summary import runs_of

        if len(stored) != 1 or report_dir:
            raise UsageError("--annotations takes one run, and no --report-dir.")
        typer.echo(commands(*runs_of([read_report(stored[0])])).encode(), nl=False)
        return
    views = views_of([read_report(path) for path in stored], changes=changes)
    if report_dir is None:
        markdown = next(view for name, view in views.items() if name.endswith(".md"))
        # As bytes, because Markdown is UTF-8 whatever the locale says.
        typer.echo(markdown().encode(), nl=False)
    else:
        for path in write_views(views, report_dir):
            typer.echo(printable(str(path)))
