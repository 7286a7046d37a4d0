"""kit.mjs, as a real Node process on the other end of the adapter protocol."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import mcp_sparring
from adapters.line import Line
from mcp_sparring.clients.adapter.wire import Hello

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the JavaScript kit needs `node` on PATH")

ARGV = ["node", Path(__file__).with_name("scripted_adapter.mjs")]


@pytest.fixture(scope="module")
def kit():
    with subprocess.Popen(ARGV, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Line(process)


@pytest.fixture
def client(kit, request):
    assert kit.take(id=kit.connect(request.node.name, {}, options={"mode": "odd"}))["result"] == {}
    return request.node.name


def test_hello_adds_the_features_that_methods_imply(kit):
    hello = Hello(**kit.do("hello", protocol=1)["result"])
    assert (hello.name, hello.version) == ("Scripted", "1.2")
    assert hello.features == ["caller-edits", "cancel", "leftovers", "prompts"]


def test_connect_gets_the_chosen_options_over_the_defaults(kit, client):
    config = kit.do("call_tool", client, name="config")["result"]
    assert config["options"] == {"mode": "odd", "colour": "red"}
    assert (config["server"]["name"], config["timeout"]) == ("main", 600)


def test_a_list_is_an_array_or_a_page(kit, client):
    assert kit.do("list_tools", client)["result"] == {"tools": [{"name": "twin"}] * 2}
    assert kit.do("list_prompts", client)["result"] == {"prompts": [], "nextCursor": ""}


def test_long_lines_odd_characters_and_nulls_arrive_unchanged(kit, client):
    arguments = {"text": "é\u2028😀\r" * 100_000, "nothing": None}
    assert kit.do("call_tool", client, name="echo", arguments=arguments)["result"] == arguments


def test_what_the_client_prints_stays_out_of_the_protocol(kit, client):
    assert kit.do("call_tool", client, name="print")["result"] == {}


def test_an_error_keeps_its_class_code_and_cause(kit, client):
    assert kit.do("call_tool", client, name="rpc-error")["error"] == {
        "kind": "client",
        "type": "RpcError",
        "causes": ["Error"],
        "code": -32602,
        "message": "no such tool (caused by gone)",
        "details": "[ 'no such tool', { code: -32602 } ] [ 'gone', {} ]",
    }


@pytest.mark.parametrize(
    ("tool", "kind"),
    [
        ("client-type-error", "client"),
        ("unsupported", "unsupported"),
        ("slip", "adapter"),
        ("not-json", "adapter"),
    ],
)
def test_an_error_says_whose_it_is(kit, client, tool, kind):
    assert kit.do("call_tool", client, name=tool)["error"]["kind"] == kind


@pytest.mark.parametrize("op", ["list_resources", "constructor"])
def test_a_missing_operation_is_unsupported(kit, client, op):
    assert kit.do(op, client)["error"]["kind"] == "unsupported"


def test_cancel_overtakes_a_call(kit, client):
    waiting = kit.send("call_tool", client, name="wait")
    kit.do("cancel", id=waiting)
    assert kit.take(id=waiting)["error"]["kind"] == "cancelled"


def test_close_gives_up_a_connect_and_then_closes(kit):
    connecting = kit.connect("hasty", {"name": "silent"})
    assert kit.do("close", "hasty")["result"] == {}
    assert "aborted" in kit.take(id=connecting)["error"]["message"]
    assert kit.take(event="log", client="hasty")["params"] == {"text": "closed"}


def test_the_driver_answers_or_refuses_a_callback(kit, client):
    calls = [kit.send("call_tool", client, name="ask", arguments={"n": n}) for n in (0, 1)]
    kit.do("answer", ask=kit.take(event="elicitation", params={"n": 1})["ask"], error="no")
    kit.do("answer", ask=kit.take(event="elicitation", params={"n": 0})["ask"], result={"action": "accept"})
    assert kit.take(id=calls[0])["result"] == {"action": "accept"}
    assert kit.take(id=calls[1])["error"]["type"] == "Refused"


def test_an_uncaught_error_ends_its_own_client_alone(kit, client):
    kit.take(id=kit.connect("doomed", {}))
    assert "stray" in kit.do("call_tool", "doomed", name="uncaught")["error"]["message"]
    assert "stray" in kit.take(event="crash", client="doomed")["params"]["message"]
    assert kit.do("list_tools", "doomed")["error"]["kind"] == "client"
    assert kit.do("list_tools", client)["result"]["tools"]


def test_the_adapter_answers_and_exits_when_stdin_ends():
    done = subprocess.run(ARGV, input='{"id": 1, "op": "ping"}\r\n', capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"id": 1, "result": {}})
    assert "printed while the client is imported" in done.stderr


def test_a_class_that_lacks_a_method_is_refused_by_name(tmp_path):
    shutil.copy(Path(mcp_sparring.__file__).with_name("kit.mjs"), tmp_path)
    source = 'import { Adapter, serve } from "./kit.mjs"; serve(class Mine extends Adapter {});'
    (tmp_path / "mine.mjs").write_text(source)
    done = subprocess.run(["node", tmp_path / "mine.mjs"], input="", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Mine needs `async connect()`\n")
