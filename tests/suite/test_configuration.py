import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.suite.configuration import project_settings, pytest_settings


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda lines: (tmp_path / "pyproject.toml").write_text(f"[tool.pytest.ini_options]\n{lines}")


def test_a_flag_wins_and_one_way_to_name_the_client_replaces_the_other(configure):
    configure('mcp_client = "a:B"\nmcp_patience = 5\nmcp_level = """\nmust\n\n safety"""\nmcp_only = ["x"]')
    settings = project_settings({"client_command": "node a.mjs", "only": ["y"], "level": None})
    assert settings.command() == (
        "mcp-sparring run --client-command 'node a.mjs' --patience 5 --only y --level must --level safety"
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('mcp_known_failure = "known.toml"', "Did you mean 'mcp_known_failures'"),
        ('mcp-client = "a:B"', "Did you mean 'mcp_client'"),
        ('mcp_client_command = ["node", "a.mjs"]', "takes one value"),
        ("mcp_report_dir = true", "takes DIR, not True"),
        ("mcp_client = a:B", "Cannot read .*pyproject.toml.*line 2"),
    ],
)
def test_a_slip_is_named(configure, lines, message):
    configure(lines)
    with pytest.raises(UsageError, match=message):
        project_settings({})


#: In pytest's order.
FILES = {
    "pytest.toml": "[pytest]\nmcp_patience = {}\nmcp_only = ['a', 'b']",
    ".pytest.toml": "[pytest]\nmcp_patience = {}\nmcp_only = ['a', 'b']",
    "pytest.ini": "[pytest]\nmcp_patience = {}\nmcp_only =\n  a\n  b",
    ".pytest.ini": "[pytest]\nmcp_patience = {}\nmcp_only =\n  a\n  b",
    "pyproject.toml": "[tool.pytest]\nmcp_patience = {}\nmcp_only = ['a', 'b']",
    "tox.ini": "[pytest]\nmcp_patience = {}\naddopts = -q --mcp-only a --mcp-only=b",
    "setup.cfg": "[tool:pytest]\nmcp_patience = {}\nmcp_only =\n  a\n  b",
}


def test_each_of_pytests_files_is_read_in_its_order(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/pyproject.toml").write_text("[project]")
    (tmp_path / "sub/tox.ini").write_text("[tox]")
    monkeypatch.chdir(tmp_path / "sub")
    for number, (name, text) in enumerate(reversed(FILES.items()), 1):
        (tmp_path / name).write_text(text.format(number + 0.5), encoding="utf-8-sig", newline="\r\n")
        settings = project_settings({})
        assert (settings.patience_seconds, settings.only) == (number + 0.5, ["a", "b"])
    (tmp_path / "sub/pytest.ini").touch()
    assert project_settings({}).patience is None


def test_pytests_override_wins_over_its_file(tmp_path):
    (path := tmp_path / "ours.toml").write_text(FILES["pytest.toml"].format(5))
    assert pytest_settings({}, path, ["mcp_patience=7"]).patience == "7"
