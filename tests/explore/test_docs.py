"""The examples of docs/explore.md."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from mcp_sparring.explore import strategies
from mock.commands import COMMAND, listening

PAGE = (Path(__file__).parents[2] / "docs" / "explore.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_the_commands_work():
    Path("mcp-findings").mkdir()
    Path("mcp-findings/overtaken.yaml").write_text(blocks("yaml")[0])
    *judging, serve = (shlex.split(line)[1:] for line in "".join(blocks("sh")).splitlines())
    for words in judging:
        run = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
        assert (run.returncode, "passed" in run.stdout) == (0, True), run.stdout + run.stderr
    with listening(*serve) as run:
        assert run.url.startswith("http://127.0.0.1:")


@pytest.mark.slow
def test_the_example_tests_pass():
    Path("test_examples.py").write_text("\n".join(blocks("python")))
    words = [COMMAND[0], "-m", "pytest", "-q", "test_examples.py"]
    run = subprocess.run(words, capture_output=True, text=True)
    assert "2 passed" in run.stdout, run.stdout


def test_every_public_strategy_is_named():
    assert set(strategies.__all__) == set(re.findall(r"`(\w+)\(", PAGE))
