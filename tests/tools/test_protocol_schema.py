"""The published schema of the adapter protocol describes what really passes between driver and adapter."""

import json
import re
import shlex
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.launch import Launch, python_launch
from mcp_sparring.settings import Settings
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import Runner
from tools.docs import DOCS
from tools.docs.protocol_schema import OPERATIONS, protocol_schema

SCHEMA = protocol_schema()
REFERENCE = "reference.adapter:Reference"


def validator(name):
    return Draft202012Validator({"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{name}"})


def record(folder, features):
    """For each process of the reference adapter, its input and output in one case of each feature."""
    adapter = shlex.join(python_launch(REFERENCE).argv)
    tapped = ["sh", "-c", f'tee "$0/$$.in" | {adapter} | tee "$0/$$.out"', str(folder)]
    launch, checks = Launch(tapped, {"PYTHONPATH": str(Path(__file__).parents[1])}), load_catalogue().checks
    needing = ([check for check in checks.values() if feature in check.needs][:1] for feature in features)
    with Runner(Plan(Settings(client=REFERENCE)), Driver(launch, 3)) as runner:
        runner.greet()
        for check in dict.fromkeys(check for found in needing for check in found):
            runner.run(check.cases[-1])
    for path in folder.glob("*.in"):
        # An adapter is killed when its work is done, so its last line may be unfinished.
        sides = (path.with_suffix(side).read_bytes().split(b"\n")[:-1] for side in (".in", ".out"))
        yield [[json.loads(line) for line in side] for side in sides]


@pytest.mark.parametrize(
    "features",
    [
        pytest.param(["prompts", "resources", "cancel", "oauth", "restart", "status"], id="some"),
        pytest.param(FEATURES, id="all", marks=pytest.mark.slow),
    ],
)
def test_real_traffic_is_valid(tmp_path, features):
    seen = set()
    for requests, lines in record(tmp_path, features):
        operations = {request["id"]: request["op"] for request in requests}
        for request in requests:
            validator("Request").validate(request)
        for line in lines:
            validator("Event" if "event" in line else "Response").validate(line)
            if "result" in line:
                validator(f"{operations[line['id']]}.result").validate(line["result"])
                seen.add(operations[line["id"]])
    assert seen >= {
        "hello",
        "connect",
        "list_tools",
        "call_tool",
        "close",
        "list_prompts",
        "manage",
        "status",
    }


@pytest.mark.parametrize(
    "line",
    [
        {"id": 1},
        {"id": 1, "op": "call_tool", "client": "c1", "params": {"arguments": {}}},
        {"id": 1, "op": "close", "params": {}},
        {"id": 1, "op": "manage", "client": "c1", "params": {"action": "reboot"}},
        {"id": 1, "error": {"kind": "mine", "message": ""}},
    ],
)
def test_a_wrong_line_is_invalid(line):
    assert not Draft202012Validator(SCHEMA).is_valid(line)


def test_it_has_the_operations_of_the_manual():
    Draft202012Validator.check_schema(SCHEMA)
    table = (DOCS / "adapter-protocol.md").read_text().partition("| Operation |")[2].partition("\n\n")[0]
    names = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])]
    assert sorted(names) == sorted(OPERATIONS)
