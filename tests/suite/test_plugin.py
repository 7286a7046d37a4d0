"""The plugin under plain pytest, and the examples of the README and the manual."""

import re
import shlex
from pathlib import Path

from mcp_sparring.settings import OPTIONS

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_adapter_runs_under_plain_pytest(user):
    adapter, mock_test = blocks("README.md", "python")
    (user.folder / "adapter.py").write_text(adapter)
    (user.folder / "test_mine.py").write_text(mock_test)
    (user.folder / "pyproject.toml").write_text(blocks("README.md", "toml")[0])

    ran = user.command(
        "pytest", "-k", "reads-every-page or mid_reply", "-n", "2", "--mcp-report-dir", "report"
    )
    assert ran.status == 0, ran.output
    assert "5 passed, 1 skipped" in ran.output
    assert ran.report["client"]["name"] == "MyClient"

    alone = user.command("pytest", "test_mine.py")
    assert (alone.status, "collected 1 item" in alone.output) == (0, True)
    assert "mcp-sparring did not run" in alone.output


def test_x_stops_at_the_first_failure(user):
    client = ["--mcp-client", "reference.adapter:Reference", "--mcp-option", "defect=first-page-only"]
    ran = user.command("pytest", *client, "-x", "-k", "reads-every-page", "--mcp-report-dir", "report")
    assert (ran.status, list(ran.outcomes.values()), ran.report["complete"]) == (1, ["failed"], False)
    assert "It never sent a cursor" in ran.output


def test_the_manuals_own_check_and_profile_run(user):
    (user.folder / "house.py").write_text(blocks("docs/testing.md", "python")[0])
    (user.folder / "ours.toml").write_text(blocks("docs/testing.md", "toml")[0])
    selection = ["--only", "house/*", "--only", "nulls/optional-null-undeclared"]
    ran = user.reference("--checks", "house.py", "--profile", "ours.toml", *selection)
    assert (ran.status, set(ran.outcomes.values())) == (0, {"passed"})
    assert "house/keeps-the-order[stdio-2026-07-28]" in ran.outcomes


def test_the_manual_names_every_option():
    page = (ROOT / "docs/testing.md").read_text()
    assert not [option.name for option in OPTIONS if f"`--{option.name} " not in page]


def test_unasked_it_imports_nothing_and_a_handlers_exception_fails_the_test(user):
    (user.folder / "test_mine.py").write_text(
        """
import sys

def test_light():
    ours = {name for name in sys.modules if name.startswith("mcp_sparring")}
    light = {"", ".errors", ".settings", ".plugin", ".plugin.names"}
    assert {name.removeprefix("mcp_sparring") for name in ours} <= light

async def get(url):
    import httpx
    async with httpx.AsyncClient() as client:
        await client.get(url)

def test_handler(mcp_mock):
    import asyncio
    server = mcp_mock.http()
    server.on(do=lambda entry: 1 / 0)
    asyncio.run(get(server.url))
"""
    )
    ran = user.command("pytest", "--tb=line")
    assert "1 failed, 1 passed" in ran.output
    assert "test_handler - ZeroDivisionError" in ran.output


def test_the_projects_settings_hold_in_a_subfolder_and_so_does_the_rerun_command(user):
    root, case = user.folder, "pagination/reads-every-page[stdio-2025-11-25]"
    (root / "mine.py").write_text("from reference.adapter import Reference")
    (root / "known.toml").write_text(f'[[failure]]\ncase = "{case}"\nreason = "Ours."')
    (root / "pyproject.toml").write_text(
        '[tool.pytest.ini_options]\nmcp_client = "mine:Reference"\nmcp_option = "defect=first-page-only"\n'
        'mcp_known_failures = "known.toml"\nmcp_report_dir = "sub folder/report"'
    )
    user.folder = root / "sub folder"
    user.folder.mkdir()
    ran = user.command("pytest", "--mcp-only", case)
    assert (ran.status, ran.outcomes) == (0, {case: "failed"})
    again = user.command("mcp_sparring", *shlex.split(ran.report["results"][0]["rerun"])[1:])
    assert (again.status, "Known:     Ours." in again.output) == (0, True), again.output


def test_the_ci_pages_commands_accept_todays_failures(user):
    (user.folder / "adapter.py").write_text("from reference.adapter import Reference as MyClient")
    first, job = blocks("docs/ci.md", "sh")
    ours = ["--option", "defect=first-page-only", "--only", "pagination/reads-every-page[stdio-2025-11-25]"]
    ran = [user.command("mcp_sparring", *shlex.split(line)[1:], *ours) for line in (first, job)]
    assert [each.status for each in ran] == [1, 0]
    assert "Wrote the failures to known-failures.toml" in ran[0].output
    assert "<skipped" in (user.folder / "mcp-report/junit.xml").read_text()
