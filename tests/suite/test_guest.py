"""The plugin in a project of somebody else's."""

import tomllib
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from mcp_sparring.plugin.joining import _is_asked_for

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
CASE = "pagination/reads-every-page[stdio-2025-11-25]"
TESTS = """
import asyncio, pytest

@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.fixture
async def answer():
    yield 42

@pytest.mark.anyio
async def test_anyio(answer):
    assert answer == 42

def test_asyncio():
    asyncio.run(asyncio.sleep(0))
"""


def strict_project(user, more=""):
    """Returns the flags that leave out the plugins which only our own tests need."""
    (user.folder / "tests").mkdir()
    (user.folder / "tests/test_mine.py").write_text(TESTS)
    (user.folder / "pytest.ini").write_text(f"[pytest]\nfilterwarnings = error\ntestpaths = tests\n{more}")
    needed = {"mcp-sparring", "anyio", *(Requirement(each).name for each in PROJECT["dependencies"])}
    return [f"-pno:{each.name}" for each in entry_points(group="pytest11") if each.dist.name not in needed]


def test_a_strict_project_passes_as_before(user):
    ran = user.command("pytest", "--strict-config", *strict_project(user))
    assert (ran.status, "2 passed in" in ran.output, "did not run" in ran.output) == (0, True, False), (
        ran.output
    )


def test_the_suite_joins_a_run_of_the_test_paths(user):
    ours = "mcp_client = reference.adapter:Reference\nmcp_option = defect=first-page-only\n"
    ran = user.command(
        "pytest", "tests/", *strict_project(user, f"{ours}mcp_only = {CASE}\nmcp_report_dir = report")
    )
    assert (ran.status, ran.outcomes) == (1, {CASE: "failed"})
    assert "1 failed, 2 passed in" in ran.output


def test_a_flag_with_no_client_is_refused(user):
    ran = user.command("pytest", "--mcp-known-failures", "known.toml", "--mcp-report-dir", "report")
    assert (ran.status, bool(ran.report["not_run"])) == (4, True)


@pytest.mark.parametrize(
    ("testpaths", "words", "joins"),
    [
        (["tests"], ["tests/"], True),
        (["tests"], ["."], True),
        (["tests/unit", "docs"], ["tests"], True),
        (["t*/unit"], ["tests/unit"], True),
        ([], ["tests"], True),
        (["tests"], ["tests/unit"], False),
        (["tests"], ["docs"], False),
        ([], ["tests/unit"], False),
        (["tests"], ["tests/unit", "--mcp-report-dir=report"], True),
    ],
)
def test_which_runs_it_joins(tmp_path, testpaths, words, joins):
    for folder in ("tests/unit", "docs"):
        (tmp_path / folder).mkdir(parents=True)
    config = SimpleNamespace(
        invocation_params=SimpleNamespace(args=words, dir=tmp_path),
        args=words[:1],
        args_source=pytest.Config.ArgsSource.ARGS,
        rootpath=tmp_path,
        getoption=lambda _: None,
        getini=lambda _: testpaths,
    )
    assert _is_asked_for(config) == joins


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="Older releases do not read [tool.pytest].")
def test_run_and_pytest_agree_on_a_table_with_numbers(user):
    (user.folder / "pyproject.toml").write_text(
        '[tool.pytest]\nmcp_client = "reference.adapter:Reference"\nmcp_patience = 5\nmcp_shuffle = 0\n'
        f'mcp_only = "{CASE}"\naddopts = ["--mcp-report-dir", "report"]'
    )
    commands = {user.command(*words).report["command"] for words in (["pytest"], ["mcp_sparring", "run"])}
    assert len(commands) == 1
    assert all(part in min(commands) for part in ("--patience 5", "--shuffle 0", CASE))
