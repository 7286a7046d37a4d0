"""`mcp-sparring serve`."""

import json
import re
import signal
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from mcp_sparring.cli.serve import serve
from mcp_sparring.errors import UsageError
from mcp_sparring.serving import trace
from mcp_sparring.serving.verdict import verdict_of
from mcp_sparring_mock import Event, Journal
from mcp_sparring_mock.journal import Record
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import META, MODERN
from mock.commands import end, launched, listening
from mock.peers import PATIENCE, End, text_of


@pytest.fixture
def script(tmp_path):
    def write(**fields):
        (tmp_path / "my script.json").write_text(
            json.dumps({"tools": [{"name": "t", "result": "ok"}], **fields})
        )
        return tmp_path / "my script.json"

    return write


def snippet(stderr):
    return json.loads(re.search(r'\{"mcpServers".*', stderr)[0])["mcpServers"]["sparring"]


def test_over_http_it_traces_journals_and_judges(connect, script, tmp_path):
    file = script(rules=[{"when": "tools/call", "do": {"gate": "g"}}])
    with listening("serve", file, "--http", "--gate-delay=0", "--journal", tmp_path / "journal") as run:
        peer = connect(run).open()
        assert text_of(peer.call(arguments={"colour": "\x9b31m"})) == "ok"
        peer.send({"id": 7, "method": "ping"})
        peer.read()
    assert snippet(run.stderr) == {"type": "http", "url": run.url}
    assert re.search(r'client  \{.*"tools/call"', run.stderr)
    assert "\x9b" not in run.stderr
    assert "POST /mcp => 400" in run.stderr
    assert (run.status, "  must    " in run.stderr) == (1, True)
    entries = [json.loads(line) for line in (tmp_path / "journal").read_text().splitlines()]
    assert sorted(entry["index"] for entry in entries) == list(range(len(entries)))
    assert [entry["status"] for entry in entries if entry["type"] == "exchange"] == [200, 202, 200, 400]


def test_over_stdio_its_snippet_launches_it_and_it_dies_as_scripted(connect, script):
    file = script(rules=[{"when": {"method": "tools/call", "nth": 2}, "do": ["close", {"exit": 3}]}])
    peer = connect(launched("serve", file, "--stdio")).open()
    assert text_of(peer.call()) == "ok"
    status, stderr = end(peer)
    assert (status, "The client broke none" in stderr, "never fired" in stderr) == (2, True, True)

    entry = snippet(stderr)
    peer = connect(SimpleNamespace(argv=[entry["command"], *entry["args"]], transport="stdio")).open()
    assert [text_of(peer.call()), peer.call()] == ["ok", End("eof")]
    assert end(peer)[0] == 3


def test_an_unread_stderr_stalls_nothing_and_signals_follow_the_script(connect, script):
    rules = [{"when": {"event": "signal", "nth": 1}, "do": [{"notify": "not/yet"}, "ignore"]}]
    peer = connect(launched("serve", script(rules=rules), "--stdio")).open()
    assert all(peer.call(arguments={"a": "x" * 300}) for _ in range(300))
    peer.process.terminate()
    assert peer.read()["method"] == "not/yet"
    peer.process.terminate()
    peer.process.stderr.readall()
    assert peer.process.wait(PATIENCE) == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("transport", "rules", "calls", "status", "says"),
    [
        ("http", [], 1, 0, "The client broke none"),
        ("http", [], 0, 2, "No client sent a message"),
        ("http", [{"when": "ping", "do": "error"}], 1, 2, 'rule 1, for {"method": "ping"}, never fired'),
        ("http", [{"when": "ping", "do": "error", "optional": True}], 1, 0, "The client broke none"),
        ("http", [{"when": {"transport": "stdio"}, "do": "error"}], 1, 0, "The client broke none"),
        ("http", [{"when": "tools/call", "do": {"stderr": "x"}}], 1, 2, "`stderr`, which cannot be played"),
        ("stdio", [{"when": "tools/call", "do": {"status": 503}}], 1, 2, "cannot be played over stdio"),
        ("http", [{"when": "tools/call", "do": {"result": {}}}], 1, 0, "The client broke none"),
        ("http", [{"when": "tools/call", "do": {"result": {}}}], 3, 2, "the client's 2 messages after"),
        ("http", [{"when": "tools/call", "do": {"result": {"content": []}}}], 3, 0, "The client broke none"),
    ],
)
def test_the_verdict_names_each_gap(mock, connect, transport, rules, calls, status, says):
    peer = connect(mock.serve(transport, tools=["t"], rules=rules), MODERN)
    about = {f"{META}clientInfo": {"name": "peer", "version": "1"}}
    assert all(peer.call(_meta=about) for _ in range(calls))
    verdict = verdict_of(mock, Secrets())
    assert (verdict.status, says in verdict.text) == (status, True), verdict.text


def test_traffic_past_what_is_judged_is_named(mock, connect):
    peer = connect(mock.stdio()).open()
    assert all(peer.ask("ping") for _ in range(1_600))
    verdict = verdict_of(mock, Secrets())
    assert (verdict.status, "Not judged: all after the first 3,000" in verdict.text) == (2, True)


def test_over_stdio_the_status_is_the_verdicts_unless_the_script_gives_one(connect, script):
    for rules, status in [([], 1), ([{"when": {"event": "eof"}, "do": {"exit": 0}}], 0)]:
        peer = connect(launched("serve", script(rules=rules), "--stdio", "--quiet")).open()
        peer.send({"id": 7, "method": "ping"})
        peer.read()
        assert end(peer)[0] == status


def test_no_secret_is_traced_or_journalled_and_only_allowed_hosts_get_in(connect, script, tmp_path):
    file, journal = script(tools=["t"], strict=False), tmp_path / "journal"
    with listening("serve", file, "--http", "--journal", journal, "--allow-host", "app.test") as run:
        peer = connect(run, MODERN)
        peer.target += "?api_key=hush%2F1111"
        peer.headers = {"authorization": "Bearer hush-2222", "cookie": "id=hush-3333", "x-api-key": "hush"}
        assert "hush-4444" in text_of(peer.call(arguments={"password": "hush-4444", "note": "hush-2222"}))
        peer.headers = {"authorization": (made_up := f"Bearer sparring-access-{'0a' * 12}")}
        body = peer.message("tools/list")
        hosts = ["app.test:80", "page.example"]
        assert [peer.fetch("POST", body, {"host": host}).status for host in hosts] == [200, 403]
    assert "hush" not in run.stderr + journal.read_text()
    assert made_up in journal.read_text()


def test_a_reader_that_stalls_is_told_what_it_missed(monkeypatch):
    monkeypatch.setattr(trace, "_BACKLOG", 10_000)
    record, go, slow, whole, missed = Record(), threading.Event(), [], [], []
    followers = [
        trace.Follower(Journal(record), lambda entry: go.wait() and slow.append(entry), missed.append),
        trace.Follower(Journal(record), whole.append),
    ]
    for _ in range(100):
        record.add(Event(server="main", kind="gate", detail={}))
    go.set()
    assert all(follower.finish(PATIENCE) for follower in followers)
    assert (len(whole), len(slow) + sum(missed), len(slow) < 20) == (100, 100, True)


def test_bad_usage_is_named(mock, script, tmp_path):
    port = urlsplit(mock.http().url).port
    for source, options, says in [
        ("pagination/three-pages", {}, "Choose one of --stdio, --http and --sse"),
        ("pagination/three-page", {"http": True}, "Did you mean 'pagination/three-pages'"),
        ("pagination/three-pages", {"http": True, "port": port}, f"port {port}: Address already in use"),
        ("pagination/three-pages", {"http": True, "revision": ["2025-11-26"]}, "Did you mean '2025-11-25'"),
        ("pagination/three-pages", {"http": True, "journal": tmp_path}, "Cannot write the journal"),
        (str(script()), {"http": True, "journal": script()}, "names the script itself"),
    ]:
        with pytest.raises(UsageError, match=says):
            serve(source, **options)
