"""Whether the suite takes part in a run of the user's own pytest."""

import glob
from pathlib import Path
from typing import Any

import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.plugin.names import has_flag
from mcp_sparring.report.text import printable
from mcp_sparring.settings import OPTIONS
from mcp_sparring.suite.configuration import pytest_settings


def join_run(config: pytest.Config) -> None:
    if not _is_asked_for(config):
        config.pluginmanager.register(_LeftOut())
        return
    from mcp_sparring.plugin.controller import Controller
    from mcp_sparring.suite.outputs import store_refusal

    flags = {option.field: config.getoption(option.key) for option in OPTIONS}
    try:
        try:
            settings = pytest_settings(flags, config.inipath, config.getoption("override_ini") or [])
        except UsageError as error:
            store_refusal(flags["report_dir"], str(error), config.inipath)
            raise
        config.pluginmanager.register(Controller(config, settings))
    except UsageError as error:
        raise pytest.UsageError(printable(str(error))) from None


def _is_asked_for(config: pytest.Config) -> bool:
    """A client in the configuration file does not join a run of just some of the project's tests."""
    # Only a typed flag counts: one in `addopts` is there in every run.
    if (
        has_flag(config.invocation_params.args)
        or config.getoption("mcp_client")
        or config.getoption("mcp_client_command")
    ):
        return True
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        return True
    root, patterns = config.rootpath.resolve(), config.getini("testpaths")
    given = [Path(config.invocation_params.dir, arg).resolve() for arg in config.args]
    if not patterns:
        return any(root.is_relative_to(path) or (path.parent == root and path.is_dir()) for path in given)
    found = [root / name for each in patterns for name in glob.glob(each, root_dir=root, recursive=True)]
    covered = any(whole.resolve().is_relative_to(path) for whole in (root, *found) for path in given)
    return covered or not set(patterns).isdisjoint(config.args)


class _LeftOut:
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(
            "mcp-sparring did not run: it joins only a run of the project's test paths."
        )
