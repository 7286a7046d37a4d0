"""Runs every bundled client at its pinned release, and sets the reports side by side."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from mcp_sparring.environments import BundledClient, bundled
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.files import STORED, read_report, write_matrix, write_reports
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.text import printable
from mcp_sparring.settings import Settings, pairs
from mcp_sparring.suite.merge import traits_of
from tools.program import run_program
from tools.runs import REPORTS, run_suite

_FROM_SOURCE = " (built from source)"
_PATH_OR_URL = re.compile(r"://|(?<![\w@.-])[/~]")


def public_reason(error: str) -> str:
    """Its first sentence, unless that tells of the machine: the matrix gets committed."""
    sentence = re.split(r"(?<=\.)\s|\n", error.strip())[0]
    return "It could not be installed or started." if _PATH_OR_URL.search(sentence) else sentence


def _not_run(client: BundledClient, reason: str) -> Report:
    form: Literal["library", "agent"] = "agent" if client.is_agent else "library"
    return Report(
        client=Candidate(name=client.name, version=client.release, form=form), results=[], not_run=reason
    )


def _run(client: BundledClient, build: str | None, only: list[str], folder: Path) -> Report:
    spec = client.name if build else f"{client.name}@{client.release}"
    settings = Settings(client=spec, client_env=build, profile=client.profile, only=only)
    print(settings.command(), flush=True)
    try:
        report = run_suite(settings)
    except UsageError as error:
        report = _not_run(client, str(error))
    if report.not_run:
        print(printable(f"  Not run: {report.not_run}"), flush=True)
        report = _not_run(client, public_reason(report.not_run))
    else:
        print(f"  {len(report.results)} cases in {report.seconds:.0f} s", flush=True)
        report.client.version += _FROM_SOURCE if build else ""
    if only and (earlier := _stored(client, folder)).results and not earlier.filtered:
        report = _updated(earlier, report)
    write_reports(report, folder)
    return report


def _updated(whole: Report, part: Report) -> Report:
    """A whole run, which can take an hour, with the results of the cases that were run again."""
    if part.not_run or part.client.version != whole.client.version:
        reason = part.not_run or f"It is of another release, {whole.client.version}."
        raise UsageError(f"The stored report of {whole.client.name} was left as it is. {reason}")
    results = [*{result.id: result for result in (*whole.results, *part.results)}.values()]
    return whole.model_copy(update={"results": results, "traits": traits_of(results)})


def _stored(client: BundledClient, folder: Path) -> Report:
    return read_report(folder) if (folder / STORED).exists() else _not_run(client, "It was not tried.")


def _command(reports: list[Report]) -> str:
    built = [report.client.name for report in reports if report.client.version.endswith(_FROM_SOURCE)]
    flags = "".join(f" --client-env {name}=PATH" for name in built)
    return f"nox -s matrix --{flags}" if flags else "nox -s matrix"


def _faults(report: Report) -> list[str]:
    errors = [f"{result.id}: {result.message}" for result in report.results if result.outcome == "error"]
    return errors if report.complete else [*errors, "The run was cut short."]


def main(
    names: Annotated[
        list[str] | None, typer.Argument(help="Run only these clients. The others keep their stored reports.")
    ] = None,
    client_env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=PATH", help="Your own build of a client's source.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB", help="Run only these checks. A stored whole run keeps its other results."
        ),
    ] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Run nothing: use the stored reports.")] = False,
    report_dir: Annotated[Path, typer.Option(help="Where the reports go.", show_default=False)] = REPORTS,
) -> None:
    """Write matrix.md and matrix.html. Exit with 1 if any client has an `error` outcome."""
    clients, builds = bundled(), pairs("--client-env", client_env or [])
    for name in (*(names or ()), *builds):
        if name not in clients:
            raise unknown("client", name, clients)
    for name, build in builds.items():
        if not (build and Path(build).expanduser().exists()):
            raise UsageError(f"--client-env {name}={build} names a place that does not exist.")
    chosen = () if stored else names or clients
    reports = [
        _run(client, builds.get(name), only or [], report_dir / name)
        if name in chosen
        else _stored(client, report_dir / name)
        for name, client in clients.items()
    ]
    write_matrix(reports, report_dir, _command(reports))
    print(f"The matrix is in {report_dir / 'matrix.md'} and matrix.html.")
    if faults := [f"{report.client.name}: {fault}" for report in reports for fault in _faults(report)]:
        print(*map(printable, faults), sep="\n")
        raise typer.Exit(1)


if __name__ == "__main__":
    run_program(main)
