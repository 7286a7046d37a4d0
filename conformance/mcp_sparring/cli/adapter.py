"""`mcp-sparring adapter`: start an adapter, and test it against the protocol."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import CLIENT, with_flags

app = typer.Typer(help="Write and test the adapter that plugs in your client.", no_args_is_help=True)


@app.command()
def new(
    file: Annotated[
        Path, typer.Argument(help="Ends in .py for Python, .mjs for JavaScript, or .yaml for an agent.")
    ] = Path("adapter.py"),
) -> None:
    """Write an adapter or an agent file for you to edit."""
    from mcp_sparring.adapter_check.starter import write_starter

    starter = write_starter(file)
    typer.echo(f"Wrote {' and '.join(map(str, starter.files))}. Next:")
    for step in starter.next_steps:
        typer.echo(f"  {step}")


@app.command()
@with_flags(*CLIENT)
def check(
    *,
    patience: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for a response.")] = 15,
    **flags: Any,
) -> None:
    """Test an adapter or an agent file, with plain servers. Exits with 1 unless every probe passes."""
    import asyncio

    from mcp_sparring.adapter_check.agent import check_agent
    from mcp_sparring.adapter_check.check import ProbeResult, check_adapter
    from mcp_sparring.environments import launch_of
    from mcp_sparring.report.text import printable
    from mcp_sparring.suite.configuration import project_settings

    outcomes, settings = [], project_settings(flags)

    def tell(probed: ProbeResult) -> None:
        outcomes.append(probed.outcome)
        typer.echo(f"{probed.outcome:9}{probed.title}")
        stderr = f"The end of its output:\n{settings.secrets.log(probed.stderr)}" if probed.stderr else ""
        for line in f"{settings.secrets.text(probed.message)}\n{stderr}".strip().splitlines():
            typer.echo(textwrap.indent(printable(line), " " * 11))

    launch = launch_of(settings, lambda text: typer.echo(text, err=True))
    asyncio.run((check_agent if launch.agent else check_adapter)(launch, patience, tell))
    typer.echo(", ".join(f"{outcomes.count(each)} {each}" for each in ("passed", "failed", "untested")))
    if set(outcomes) != {"passed"}:
        raise typer.Exit(1)
