"""What a script or a client can make the mock hold, and who gets in."""

import contextlib
import json
import socket
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from mcp_sparring_mock import Event, Journal, ScriptError
from mcp_sparring_mock.journal import Record
from mcp_sparring_mock.revisions import MODERN
from mcp_sparring_mock.transports import intake, listener
from mock.commands import COMMAND
from mock.peers import PATIENCE

CAPPED = ["sh", "-c", 'ulimit -d 500000; exec "$@"', "sh", *COMMAND]
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's data")


def dial(stack, url, length=None):
    """A connection, which announces a body of that length."""
    where = urlsplit(url)
    connection = stack.enter_context(socket.create_connection((where.hostname, where.port), PATIENCE))
    if length:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length)
    return connection


@linux
def test_a_huge_script_is_refused_under_a_cap_on_memory(tmp_path):
    servers = {f"s{number}": {"tools": 10**6, "prompts": 10**6} for number in range(20)}
    (file := tmp_path / "huge.json").write_text(json.dumps({"servers": servers}))
    done = subprocess.run(
        [*CAPPED, "serve", file, "--http"], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, "may have 1,000,000 tools, prompts" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ({"tools": 600_000, "resourceTemplates": 600_000}, "1,000,000 tools"),
        ({"rules": [{"do": [{"change": {"tools": 600_000}}]}] * 2}, "1,000,000 tools"),
        ({"servers": {"a": {"servers": {"b": {"tools": ["t"] * 1_000_001}}}}}, "1,000,000 tools"),
        ({"servers": {f"s{number}": {} for number in range(100)}}, "100 servers"),
        ({"rules": [{"do": "error"}] * 100_001}, "100,000 rules"),
    ],
)
def test_the_limits_are_of_the_whole_script(mock, script, says):
    with pytest.raises(ScriptError, match=says):
        mock.http(script)


@linux
def test_stalled_uploads_are_bounded_under_a_cap_on_memory(connect):
    command = [*CAPPED, "serve", "pagination/three-pages", "--http", "--quiet"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        contextlib.ExitStack() as stack,
    ):
        stack.callback(process.kill)
        url, most = process.stdout.readline().strip(), bytes(20_000_000)
        for _ in range(40):
            (last := dial(stack, url, len(most) + 1)).sendall(most)
        assert last.recv(12) == b"HTTP/1.1 503"
        assert connect(SimpleNamespace(url=url, transport="http"), MODERN).ask("tools/list")["result"]


def test_a_stalled_upload_is_ended_and_its_room_is_free_again(mock, connect, monkeypatch):
    monkeypatch.setattr(intake, "MOST_HELD", 300_000)
    monkeypatch.setattr(intake, "LONGEST_STALL", 0.3)
    server = mock.http(tools=["t"])
    with contextlib.ExitStack() as stack:
        (stalled := dial(stack, server.url, 200_001)).sendall(bytes(200_000))
        assert stalled.recv(12) == b"HTTP/1.1 408"
    peer = connect(server, MODERN)
    assert all("result" in peer.call(arguments={"a": "x" * 140_000}) for _ in range(4))


def test_connections_are_bounded_across_servers(mock, connect, monkeypatch):
    monkeypatch.setattr(listener, "MOST_CONNECTIONS", 2)
    first, second = (mock.http(rules=[{"when": "tools/call", "do": {"gate": "g"}}]) for _ in range(2))
    with contextlib.ExitStack() as stack:
        idle = dial(stack, first.url)
        for number in (1, 2):
            connect(second, MODERN).request("tools/call", name="t")
            mock.gate("g").wait_reached(number)
        assert idle.recv(1) == b""
        assert dial(stack, first.url).recv(12) == b"HTTP/1.1 503"


def test_the_journal_counts_what_its_events_hold():
    record, arguments = Record(), {"a": "x" * 10_000_000}
    for _ in range(20):
        record.add(Event(server="main", kind="call", detail={"arguments": arguments}))
    assert Journal(record).dropped == 9


def test_an_endless_batch_is_one_malformed_message(mock, connect):
    server = mock.http()
    assert connect(server).fetch("POST", [1] * 10_001).status == 400
    assert len(server.journal.received()) == 1


@pytest.mark.parametrize("path", ["/mcp", "/token", "/page"])
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_no_script_lets_a_foreign_page_in(mock, connect, web, transport, path):
    rules = [{"do": {"status": 200}}]
    server = mock.serve(
        transport, strict=False, auth={"oauth": True}, http={"allow_hosts": "App.test"}, rules=rules
    )

    def status(**headers):
        return web.post(server.origin + path, headers=headers).status_code

    refused = [status(host=name) for name in ("page.example", "localhost.page.example:80", "[")]
    refused += [status(origin=name) for name in ("https://page.example", "null", "http://127.0.0.1.example")]
    taken = [status(host=name) for name in ("localhost:1", "[::1]:1", "app.test")]
    taken += [status(origin=name) for name in ("http://localhost:5173", "https://app.test")]
    assert (set(refused), set(taken)) == ({403}, {200})
