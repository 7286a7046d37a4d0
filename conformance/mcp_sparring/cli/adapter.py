"""`mcp-sparring adapter`: start an adapter, and test it against the protocol."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.cli.flags import flag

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
    client: Annotated[str | None, flag("client")] = None,
    client_command: Annotated[str | None, flag("client-command")] = None,
    client_env: Annotated[str | None, flag("client-env")] = None,
    with_: Annotated[list[str] | None, flag("with")] = None,
    patience: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for a response.")] = 15,
) -> None:
    """Test an adapter against the protocol alone. Exits with 1 unless every probe passes."""
    import asyncio

    from mcp_sparring.authoring.check import Finding, check_adapter
    from mcp_sparring.report.text import printable
    from mcp_sparring.suite.configuration import project_settings

    outcomes = []

    def tell(finding: Finding) -> None:
        outcomes.append(finding.outcome)
        typer.echo(f"{finding.outcome:9}{finding.title}")
        stderr = f"The end of its stderr:\n{finding.stderr}" if finding.stderr else ""
        for line in f"{finding.message}\n{stderr}".strip().splitlines():
            typer.echo(textwrap.indent(printable(line), " " * 11))

    flags = {"client": client, "client_command": client_command, "client_env": client_env, "with_": with_}
    launch = project_settings(flags).launch(lambda text: typer.echo(text, err=True))
    asyncio.run(check_adapter(launch, patience, tell))
    typer.echo(", ".join(f"{outcomes.count(each)} {each}" for each in ("passed", "failed", "untested")))
    if set(outcomes) != {"passed"}:
        raise typer.Exit(1)
