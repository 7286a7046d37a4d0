"""The pytest plugin. Until a client is named or a fixture is used, it imports nothing and changes nothing."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Literal

import pytest

from mcp_sparring.plugin.names import CARRIED, has_flag
from mcp_sparring.settings import OPTIONS

if TYPE_CHECKING:
    from mcp_sparring_mock import Mock
    from mcp_sparring_mock.respx_mock import RespxMock

_MOCKS: pytest.StashKey[list[Mock]] = pytest.StashKey()
_CONFIGURED: pytest.StashKey[bool] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcp-sparring", "MCP client conformance")
    for option in OPTIONS:
        action = "append" if option.repeats else "store"
        group.addoption(f"--mcp-{option.name}", metavar=option.placeholder, action=action, help=option.help)
        kind: Literal["linelist", "string"] = "linelist" if option.repeats else "string"
        parser.addini(option.key, option.help, type=kind)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    def replace_report() -> None:
        flags = early_config.known_args_namespace
        if _CONFIGURED not in early_config.stash and _is_wanted(early_config, flags):
            from mcp_sparring.suite.outputs import store_refusal

            store_refusal(flags.mcp_report_dir, "Pytest did not start.", early_config.inipath)

    # For a mistyped flag or a broken conftest.py, after which no hook is called.
    early_config.add_cleanup(replace_report)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_CONFIGURED] = True


# Ahead of xdist, which starts its workers in the same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if hasattr(config, "workerinput"):
        if carried := config.workerinput.get(CARRIED):
            from mcp_sparring_mock.bulk import loading

            with loading():
                from mcp_sparring.plugin.items import join_worker

                join_worker(config, carried)
    elif _is_wanted(config, config.option):
        from mcp_sparring.plugin.joining import join_run

        join_run(config)


def _is_wanted(config: pytest.Config, flags: object) -> bool:
    """A client is named, or a flag that needs one was typed."""
    keys = ("mcp_client", "mcp_client_command")
    try:
        named = any(getattr(flags, key, None) or config.getini(key) for key in keys)
    except TypeError:  # the key is there, and is no text
        return True
    return named or has_flag(config.invocation_params.args)


@pytest.fixture
def mcp_mock(request: pytest.FixtureRequest) -> Iterator[Mock]:
    """Starts mock MCP servers, which end with the test. An exception in a handler fails the test."""
    from mcp_sparring_mock import Mock

    with Mock() as mock:
        request.node.stash.setdefault(_MOCKS, []).append(mock)
        yield mock


@pytest.fixture
def mcp_respx(request: pytest.FixtureRequest) -> Iterator[RespxMock]:
    """`mcp_mock` at any `url`, for httpx and httpx2. A request for anywhere else fails the test."""
    from mcp_sparring_mock.respx_mock import RespxMock

    with RespxMock() as mock:
        request.node.stash.setdefault(_MOCKS, []).append(mock)
        yield mock


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        return (yield)
    finally:
        # Here it fails the test itself, and comes ahead of the failure that it may have caused.
        for mock in item.stash.get(_MOCKS, []):
            mock.raise_errors()
