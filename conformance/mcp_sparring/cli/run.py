"""`mcp-sparring run`."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mcp_sparring.cli.flags import with_flags
from mcp_sparring.errors import UsageError


class RunCommand(TyperCommand):
    """Leaves no earlier report in place when a flag is mistyped."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = list(args)
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception:
            from mcp_sparring.suite.configuration import flags_in
            from mcp_sparring.suite.outputs import store_refusal

            store_refusal(flags_in(words, "--")["report_dir"], "The command line is not valid.")
            raise


@with_flags()
def run(
    *,
    workers: Annotated[
        int | None,
        typer.Option("-n", "--workers", min=0, max=256, help="By default, chosen by cores and cases."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Print every problem, known or not, and the traits.")
    ] = False,
    **flags: Any,
) -> None:
    """Run the suite against a client."""
    from mcp_sparring.environments.head_start import head_start
    from mcp_sparring.suite.configuration import project_settings
    from mcp_sparring_mock.bulk import loading

    try:
        settings = project_settings(flags)
    except UsageError as error:
        from mcp_sparring.suite.outputs import store_refusal

        store_refusal(flags["report_dir"], str(error))
        raise
    with head_start(settings) as started:
        with loading():
            from mcp_sparring.plugin.standalone import run_suite
        raise typer.Exit(run_suite(settings, workers, started, verbose=verbose))
