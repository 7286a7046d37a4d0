"""`mcp-sparring serve`."""

import json
import re
import signal
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from mcp_sparring.cli.serve import serve
from mcp_sparring.errors import UsageError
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
    assert (status, "The client broke none" in stderr) == (0, True)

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
