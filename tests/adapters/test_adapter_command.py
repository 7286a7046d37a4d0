"""`mcp-sparring adapter`, and the examples of docs/adapters.md."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mcp_sparring.cli.adapter import app
from mcp_sparring.errors import UsageError

PAGE = (Path(__file__).parents[2] / "docs/adapters.md").read_text()
KITLESS = Path(__file__).with_name("kitless_adapter.py")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def adapter(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def follow(commands):
    for program, *arguments in map(shlex.split, commands):
        if program == "mcp-sparring":
            done = adapter(*arguments[1:])
            assert done.exit_code == 0, done.output
        else:
            subprocess.run([program, *arguments], check=True)
    return done.output


def check_kitless(fault, patience=15):
    command = shlex.join([sys.executable, "-I", "-S", str(KITLESS), fault])
    return adapter("check", "--client-command", command, "--patience", str(patience))


def test_the_python_starter_passes_with_the_documented_additions():
    follow(examples("sh")[0].splitlines()[:1])
    Path("more.py").write_text(examples("python")[0])
    done = adapter("check", "--client", "more.py:WithPrompts")
    assert done.exit_code == 0, done.output
    assert "A cancelled request" in done.output


@pytest.mark.slow
@pytest.mark.parametrize("commands", examples("sh"), ids=["python", "javascript"])
def test_the_documented_commands_pass(commands):
    Path("package.json").write_text("{}")
    assert " 0 failed, 0 untested" in follow(commands.splitlines())


@pytest.mark.slow
def test_the_go_adapter_passes():
    assert " 0 failed, 0 untested" in follow(["mcp-sparring adapter check --client go-sdk"])


@pytest.mark.parametrize(("existing", "asked"), [("adapter.py", "adapter.py"), ("kit.mjs", "adapter.mjs")])
def test_new_replaces_nothing(existing, asked, tmp_path):
    Path(existing).write_text("mine")
    with pytest.raises(UsageError, match=f"{existing} exists"):
        adapter("new", asked)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {existing: "mine"}


def test_two_javascript_adapters_share_their_kit():
    assert "kit.mjs" in adapter("new", "one.mjs").output
    assert adapter("new", "two.mjs").output.startswith("Wrote two.mjs. ")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("new adapter.rb", "must end in .py"),
        ("check", "Name a client"),
        ("check --client go-sdk --client-command x", "not both"),
        ("check --client-command ./absent", "Cannot start"),
        ("check --client-command 'x", "No closing quotation"),
    ],
)
def test_bad_usage_is_explained(arguments, advice):
    with pytest.raises(UsageError, match=advice):
        adapter(*arguments.split())


def test_a_sound_adapter_with_no_kit_passes():
    done = check_kitless("none")
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crashes", "no module named my_client"),
        ("feature-typo", "Did you mean 'prompts'?"),
        ("no-operation", "`list_prompts` of the feature `prompts`"),
        ("accepts-anything", "An unknown operation gave a result"),
        ("error-kind", "The adapter broke in `call_tool`"),
        ("close-once", "`close` the second time"),
        ("answers-twice", "Each gets one response"),
        ("prints", "starting up"),
        pytest.param("blocks", "No response to `ping`", marks=pytest.mark.slow),
        pytest.param("lingers", "after its stdin had ended", marks=pytest.mark.slow),
    ],
)
def test_each_fault_fails_its_own_probe(fault, message):
    done = check_kitless(fault, 3 if fault in ("blocks", "lingers") else 15)
    assert done.exit_code == 1
    assert message in done.output
    # An adapter that blocks does not see the end of stdin either.
    assert f" {2 if fault == 'blocks' else 1} failed, 0 untested" in done.output


@pytest.mark.slow
def test_a_failing_client_is_not_blamed_on_its_adapter():
    done = check_kitless("client-fails")
    assert done.exit_code == 1
    assert "The client failed `list_tools`" in done.output
    assert " 0 failed" in done.output
