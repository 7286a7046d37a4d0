"""`mcp-sparring run`."""

from typing import Annotated

import typer

from mcp_sparring.cli.flags import flag


def run(
    client: Annotated[str | None, flag("client")] = None,
    client_command: Annotated[str | None, flag("client-command")] = None,
    client_env: Annotated[str | None, flag("client-env")] = None,
    with_: Annotated[list[str] | None, flag("with")] = None,
    option: Annotated[list[str] | None, flag("option")] = None,
    profile: Annotated[str | None, flag("profile")] = None,
    policy: Annotated[list[str] | None, flag("policy")] = None,
    checks: Annotated[list[str] | None, flag("checks")] = None,
    patience: Annotated[str | None, flag("patience")] = None,
    only: Annotated[list[str] | None, flag("only")] = None,
    level: Annotated[list[str] | None, flag("level")] = None,
    revision: Annotated[list[str] | None, flag("revision")] = None,
    shuffle: Annotated[str | None, flag("shuffle")] = None,
    known_failures: Annotated[str | None, flag("known-failures")] = None,
    write_known_failures: Annotated[str | None, flag("write-known-failures")] = None,
    freeze_policies: Annotated[str | None, flag("freeze-policies")] = None,
    report_dir: Annotated[str | None, flag("report-dir")] = None,
    workers: Annotated[
        int | None,
        typer.Option("-n", "--workers", min=0, max=256, help="By default, chosen by cores and cases."),
    ] = None,
) -> None:
    """Run the suite against a client."""
    flags = dict(locals())
    from mcp_sparring.plugin.standalone import run_suite
    from mcp_sparring.suite.configuration import project_settings

    raise typer.Exit(run_suite(project_settings(flags), workers))
