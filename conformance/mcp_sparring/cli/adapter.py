"""`mcp-sparring adapter`: start an adapter, and test it against the protocol."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_sparring.errors import UsageError

if TYPE_CHECKING:
    from mcp_sparring.driver.launch import Launch

app = typer.Typer(help="Write and test the adapter that plugs in your client.", no_args_is_help=True)


@app.command()
def new(
    file: Annotated[Path, typer.Argument(help="Ends in .py for Python, or .mjs for JavaScript.")] = Path(
        "adapter.py"
    ),
) -> None:
    """Write a working adapter for you to edit."""
    from mcp_sparring.authoring.starter import write_starter

    starter = write_starter(file)
    typer.echo(f"Wrote {' and '.join(map(str, starter.files))}. Next:")
    for step in starter.next_steps:
        typer.echo(f"  {step}")


@app.command()
def check(
    client: Annotated[
        str | None, typer.Option(metavar="SPEC", help="A bundled client, module:Class or file.py:Class.")
    ] = None,
    client_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="The command of an adapter in any language.")
    ] = None,
    extra: Annotated[
        list[str] | None, typer.Option("--with", metavar="PACKAGE", help="Install this beside the client.")
    ] = None,
    client_env: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your own environment or checkout of the client.")
    ] = None,
    patience: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for a response.")] = 15,
) -> None:
    """Test an adapter against the protocol alone. Exits with 1 unless every probe passes."""
    import asyncio

    from mcp_sparring.authoring.check import Finding, check_adapter
    from mcp_sparring.report.text import printable

    outcomes = []

    def tell(finding: Finding) -> None:
        outcomes.append(finding.outcome)
        typer.echo(f"{finding.outcome:9}{finding.title}")
        stderr = f"The end of its stderr:\n{finding.stderr}" if finding.stderr else ""
        for line in f"{finding.message}\n{stderr}".strip().splitlines():
            typer.echo(textwrap.indent(printable(line), " " * 11))

    asyncio.run(check_adapter(_launch(client, client_command, extra or [], client_env), patience, tell))
    typer.echo(", ".join(f"{outcomes.count(each)} {each}" for each in ("passed", "failed", "untested")))
    if set(outcomes) != {"passed"}:
        raise typer.Exit(1)


def _launch(spec: str | None, command: str | None, extra: list[str], environment: Path | None) -> "Launch":
    from mcp_sparring.driver.launch import Launch
    from mcp_sparring.environments import resolve

    if spec and not command:
        return resolve(
            spec, extra=extra, environment=environment, progress=lambda text: typer.echo(text, err=True)
        )
    if spec or not (command and command.strip()):
        raise UsageError("Name the adapter with either --client SPEC or --client-command CMD.")
    if extra or environment:
        raise UsageError("--with and --client-env go with --client, not with --client-command.")
    try:
        return Launch(shlex.split(command), cwd=str(Path.cwd()))
    except ValueError as error:
        raise UsageError(f"Could not read --client-command {command!r}: {error}.") from error
