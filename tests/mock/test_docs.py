"""The examples and tables of docs/scripting.md."""

import re
import subprocess
from pathlib import Path

import pytest

from mcp_sparring_mock import Journal, Script, load_script
from mcp_sparring_mock.script import Action, parse_script
from mock.commands import COMMAND, listening
from mock.peers import End, text_of
from mock.sdk import needs_sdk_2

PAGE = (Path(__file__).parents[2] / "docs" / "scripting.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_first_commands_serve_and_copy_a_fixture(connect, tmp_path):
    serve, _, copy, _ = (line.split()[1:] for line in examples("sh")[0].splitlines())
    with listening(*serve) as run:
        assert connect(run).open().ask("tools/list")["result"]["nextCursor"]
    with (tmp_path / copy[-1]).open("w") as file:
        subprocess.run([*COMMAND, *copy[:-2]], stdout=file, check=True)
    assert load_script(tmp_path / copy[-1]) == load_script(serve[1])


def test_the_scripts_do_what_they_say(mock, connect):
    dying, composed = (connect(mock.http(parse_script(text))).open() for text in examples("yaml"))
    assert text_of(dying.call("search")) == "found"
    dying.request("tools/call", name="search")
    assert [len(dying.read_raw()), dying.read()] == [20, End("dropped")]
    assert composed.call("search", _meta={"progressToken": 1})["method"] == "notifications/progress"
    assert composed.fetch("POST", composed.message("tools/call", name="search")).status == 307


@pytest.mark.parametrize(("number", "fixture"), [(0, "mcp_mock"), (1, "mcp_respx")])
@needs_sdk_2
async def test_the_example_tests_pass(number, fixture, request):
    exec(examples("python")[number], names := {})
    [test] = [value for name, value in names.items() if name.startswith("test_")]
    await test(request.getfixturevalue(fixture))


def test_every_key_action_and_assertion_is_named():
    keys = {field.alias or name for model in (Script, Action) for name, field in model.model_fields.items()}
    assertions = {name for name in vars(Journal) if name.startswith("assert_")}
    unnamed = (keys | assertions) - set(re.findall(r"`(\w+)`", PAGE))
    assert unnamed <= {"version", "description", "rules", "call"}
