import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.suite.configuration import project_settings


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
        ("mcp_client = a:B", "Cannot read .*pyproject.toml.*line 2"),
    ],
)
def test_a_slip_is_named(configure, lines, message):
    configure(lines)
    with pytest.raises(UsageError, match=message):
        project_settings({})
