"""Known failures and profiles as people save them."""

import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.profiles import read_profile


@pytest.mark.parametrize(
    ("text", "says"),
    [("```toml\nversion = 1\n```", "code fence"), ("version =\xa01", "no-break spaces"), ("\n", "is empty")],
)
def test_the_true_cause_is_named(tmp_path, text, says):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(UsageError, match=says):
        read_profile(str(tmp_path / "p.toml"), load_catalogue())
