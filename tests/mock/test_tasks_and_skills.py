"""The mock plays tasks in both their forms, and serves skills."""

import base64
import hashlib
import json

import pytest
from jsonschema.validators import validator_for

from mcp_sparring_mock import ScriptError
from mcp_sparring_mock.revisions import LEGACY, MODERN, SKILLS, TASKS
from mock.test_validity import SCHEMAS

ROOTS = {"method": "roots/list"}


@pytest.fixture
def begin(start):
    def begin(revision, transport="stdio", result="done", **plan):
        peer = start(transport, revision, tools=[{"name": "t", "result": result, "task": plan}])
        peer.capabilities["extensions"] = {TASKS: {}}
        created = peer.call(**({} if revision == MODERN else {"task": {}}))["result"]
        return peer, created.get("task", created)

    return begin


def polls(peer, task, count):
    return [peer.ask("tasks/get", taskId=task["taskId"]) for _ in range(count)]


def statuses(peer, task, count):
    return [reply["result"]["status"] for reply in polls(peer, task, count)]


def test_polls_move_a_task_on_and_its_interval_changes(begin):
    peer, task = begin(MODERN, polls=2, poll_ms=[5, 7, 9])
    seen = [task, *(reply["result"] for reply in polls(peer, task, 3))]
    assert [(each["status"], each["pollIntervalMs"]) for each in seen] == [
        ("working", 5),
        ("working", 7),
        ("working", 9),
        ("completed", 9),
    ]
    assert (task["resultType"], seen[-1]["result"]["content"][0]["text"]) == ("task", "done")


def test_input_may_come_in_parts_and_its_round_may_lag(begin):
    peer, task = begin(MODERN, result=None, polls=0, rounds=[{"a": ROOTS, "b": ROOTS}], lag=1)
    assert polls(peer, task, 1)[0]["result"]["inputRequests"].keys() == {"a", "b"}
    peer.ask("tasks/update", taskId=task["taskId"], inputResponses={"a": {"roots": []}, "c": {}})
    assert polls(peer, task, 1)[0]["result"]["inputRequests"].keys() == {"b"}
    peer.ask("tasks/update", taskId=task["taskId"], inputResponses={"b": {"roots": []}})
    lagging, last = (reply["result"] for reply in polls(peer, task, 2))
    assert lagging["status"] == "input_required"
    assert json.loads(last["result"]["content"][0]["text"])["inputs"].keys() == {"a", "b"}


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_the_endings(begin, revision):
    for ends, status in (("failed", "failed"), ("cancelled", "cancelled"), ("never", "working")):
        peer, task = begin(revision, ends=ends)
        assert statuses(peer, task, 3) == ["working", status, status]
    peer.ask("tasks/cancel", taskId=task["taskId"])
    assert statuses(peer, task, 1) == ["cancelled"]
    assert polls(*begin(revision, ends="expired"), 2)[1]["error"]["code"] == -32602


def test_a_task_outlives_its_launch(begin, connect):
    peer, task = begin(MODERN)
    later = connect(peer.server, MODERN).open()
    assert polls(later, task, 1)[0]["error"]["code"] == -32021
    later.capabilities = peer.capabilities
    assert statuses(later, task, 2) == ["working", "completed"]


def test_the_first_tasks_ask_while_the_result_is_awaited(begin):
    peer, task = begin(LEGACY, "http", rounds=[{"a": ROOTS}])
    related = {"io.modelcontextprotocol/related-task": {"taskId": task["taskId"]}}
    assert statuses(peer, task, 2) == ["working", "input_required"]
    asked = peer.ask("tasks/result", taskId=task["taskId"])
    assert asked["params"]["_meta"] == related
    peer.answer(asked, {"roots": []})
    assert peer.read()["result"] == {"content": [{"type": "text", "text": "done"}], "_meta": related}
    assert peer.ask("tasks/cancel", taskId=task["taskId"])["error"]["code"] == -32602


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="needs the specification's schemas")
def test_the_first_tasks_fit_the_schema(begin):
    peer, task = begin(LEGACY, ends="never", ttl_ms=None)
    schema = json.loads((SCHEMAS / f"{LEGACY}.json").read_text())
    results = {
        "Initialize": peer.greeting["result"],
        "CreateTask": {"task": task},
        "ListTools": peer.ask("tools/list")["result"],
        "GetTask": polls(peer, task, 1)[0]["result"],
        "ListTasks": peer.ask("tasks/list")["result"],
        "CancelTask": peer.ask("tasks/cancel", taskId=task["taskId"])["result"],
    }
    for name, result in results.items():
        validator_for(schema)(schema | {"$ref": f"#/$defs/{name}Result"}).validate(result)


@pytest.mark.parametrize(("revision", "code"), [("2025-06-18", None), (LEGACY, -32601), (MODERN, -32021)])
def test_a_client_without_tasks(start, revision, code):
    required = {"name": "only", "task": True, "execution": {"taskSupport": "required"}}
    peer = start("stdio", revision, tools=[{"name": "t", "result": "done", "task": True}, required])
    assert peer.call()["result"]["content"][0]["text"] == "done"
    assert peer.call("only").get("error", {}).get("code") == code


def test_a_skills_manifest_is_true_unless_the_script_lies(start):
    files = {
        "a b/é.md": "é",
        "raw": {"hex": "ff00"},
        "false": {"claims": {"size": 9}},
        "x": {"listed": False},
    }
    peer = start("stdio", MODERN, skills=[{"name": "one", "files": files}, {"name": "two", "listed": False}])
    assert peer.ask("server/discover")["result"]["capabilities"]["extensions"] == {SKILLS: {}}
    [entry] = peer.ask("skills/list")["result"]["skills"]
    *true, false = entry["resources"]
    assert (len(true), false["size"]) == (3, 9)
    for line in true:
        [content] = peer.ask("resources/read", uri=line["uri"])["result"]["contents"]
        data = content["text"].encode() if "text" in content else base64.b64decode(content["blob"])
        assert (line["digest"], line["size"]) == (f"sha256:{hashlib.sha256(data).hexdigest()}", len(data))
    assert "result" in peer.ask("resources/read", uri="skill://one/x")
    assert (
        peer.ask("skills/get", uri="skill://two/SKILL.md")["result"]["skill"]["frontmatter"]["name"] == "two"
    )
    assert peer.ask("skills/get", uri="skill://one/x")["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("file", "told"), [({"text": "a", "hex": "00"}, "either `text` or `hex`"), ({"size": "1GB"}, "64 MiB")]
)
def test_a_bad_skill_is_refused(mock, file, told):
    with pytest.raises(ScriptError, match=told):
        mock.http(skills=[{"name": "a", "files": {"f": file}}])
