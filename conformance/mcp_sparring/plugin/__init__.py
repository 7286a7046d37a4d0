"""The pytest plugin. Until a client is named or a fixture is used, it imports nothing and changes nothing."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Literal

import pytest

from mcp_sparring.options import OPTIONS

if TYPE_CHECKING:
    from mcp_sparring_mock import Mock
    from mcp_sparring_mock.respx_mock import RespxMock

_MOCKS: pytest.StashKey[list[Mock]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcp-sparring", "MCP client conformance")
    for name, placeholder, repeats, text in OPTIONS:
        group.addoption(
            f"--mcp-{name}", metavar=placeholder, action="append" if repeats else "store", help=text
        )
        kind: Literal["linelist", "string"] = "linelist" if repeats else "string"
        parser.addini(f"mcp_{name.replace('-', '_')}", text, type=kind)


# Ahead of xdist, which starts its workers in the same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if any(config.getoption(name) or config.getini(name) for name in ("mcp_client", "mcp_client_command")):
        from mcp_sparring.plugin.suite import start_suite

        start_suite(config)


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
