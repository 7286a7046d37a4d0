"""The traffic rules on messages that no defect of the reference client sends."""

import json
import subprocess

import pytest

from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.traffic_rules import judge_servers
from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import META, MODERN

REQUIRED = {"protocolVersion": MODERN, "clientCapabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
PARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def line(method="tools/list", meta=None, id=1, **params):
    params["_meta"] = {META + key: value for key, value in REQUIRED.items()} | (meta or {})
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode() + b"\n"


def broken_rules(data, calls=None, **script):
    with Mock() as mock:
        server = mock.stdio(**{"tools": ["t"], "revisions": MODERN, "strict": False, **script})
        subprocess.run(server.argv, input=data, capture_output=True, check=True)
        server.journal.wait_for(lambda: server.journal.events("exit"))
        verdicts = judge_servers([server], load_catalogue().traffic_rules, calls)
    assert verdicts
    return [verdict.case.check.id for verdict in verdicts if verdict.problem]


@pytest.mark.parametrize(
    ("data", "broken"),
    [
        (line(id=1.0) + line(id="", later=None) + line("vendor/method", id=2**53), []),
        (line(meta={"com.example-a/b_c.d": 1, "a.b/": 1, "traceparent": PARENT}), []),
        (line(meta={"tracestate": "a=1, t@s=x y", "baggage": "k=v%20w;p, l = 2"}), []),
        (line() + line("tools/call", name="t", arguments={"a": "x" * 9000})[:-20], []),
        (line(id=None), ["messages/id-is-a-string-or-integer"]),
        (line(id=True), ["messages/id-is-a-string-or-integer"]),
        (line(cursor=None), ["messages/fit-the-schema"]),
        (line("prompts/get", name="p", arguments={"n": 1}), ["messages/fit-the-schema"]),
        (line("ping"), ["messages/fit-the-schema"]),
        (line(meta={"1.example/a": 1}), ["messages/meta-keys-are-well-formed"]),
        (line(meta={"baggage": "k"}), ["messages/trace-context-is-well-formed"]),
        (b"[" + line().strip() + b"]\n", ["messages/are-json-rpc"]),
        (line().strip() + line(id=2), ["stdio/one-message-a-line"]),
        (line() + b"\n", ["stdio/only-messages-on-stdin"]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else ",".join(value) or "legal",
)
def test_a_fault_breaks_one_rule_and_legal_traffic_none(data, broken):
    assert broken_rules(data) == broken


@pytest.mark.parametrize(
    ("first", "broken"),
    [
        ("reply", ["messages/call-runs-once"]),
        ("error", []),
        ({"truncate": 10}, []),
        ({"result": {"resultType": "input_required", "requestState": "s"}}, []),
    ],
)
def test_a_call_may_be_sent_again_only_if_it_has_no_result(first, broken):
    twice = line("tools/call", name="t") + line("tools/call", id=2, name="t")
    rules = [{"when": {"method": "tools/call", "nth": 1}, "do": first}]
    assert broken_rules(twice, calls=1, rules=rules) == broken
