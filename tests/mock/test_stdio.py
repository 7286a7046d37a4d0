"""The process that a client launches."""

import os
import select
import signal
import subprocess

import psutil
import pytest

from mcp_sparring_mock.protocol.parsing import REQUEST_LIMIT
from mock.peers import PATIENCE, End, text_of


def event(peer, kind, count=1):
    journal = peer.server.journal
    return journal.wait_for(lambda: journal.events(kind)[count - 1 :])[0].detail


def test_it_answers_what_it_has_read_and_exits_at_eof(start):
    peer = start("stdio")
    peer.request("tools/call", name="t")
    peer.process.stdin.close()
    assert text_of(peer.read()) == "hé"
    assert peer.process.wait(PATIENCE) == 0
    assert event(peer, "exit")["status"] == 0


def test_a_signal_ends_it(start):
    peer = start("stdio")
    peer.process.terminate()
    assert peer.process.wait(PATIENCE) == -signal.SIGTERM
    assert event(peer, "signal") == {"pid": peer.process.pid, "name": "SIGTERM", "stdin_closed": False}


def test_it_ignores_eof_and_signals_but_not_the_end_of_the_mock(start, mock):
    peer = start("stdio", rules=[{"when": {"event": kind}, "do": "ignore"} for kind in ("eof", "signal")])
    peer.process.stdin.close()
    event(peer, "eof")
    peer.process.terminate()
    assert event(peer, "signal")["stdin_closed"]
    peer.server.do({"notify": "still/here"})
    assert peer.read()["method"] == "still/here"
    mock.close()
    assert peer.process.wait(PATIENCE) == 0


def test_a_killed_process_reports_no_eof(start):
    peer = start("stdio")
    peer.process.kill()
    assert event(peer, "exit")["status"] is None
    assert not peer.server.journal.events("eof")


def test_launches_are_counted_and_described(mock, connect, tmp_path):
    crash = {"when": {"event": "launch", "nth": 1}, "do": [{"stderr": "no config\n"}, {"exit": 4}]}
    server = mock.stdio(rules=[crash])
    first = connect(server, env={"PLAIN": "secret", "MARKED": "a-canary"}, cwd=tmp_path)
    assert (first.process.stderr.readall(), first.process.wait()) == (b"no config\n", 4)
    launch = event(first, "launch")
    assert {"PLAIN", "MARKED"} <= set(launch["environment"])
    assert (launch["canaries"], launch["cwd"]) == ({"MARKED": "a-canary"}, str(tmp_path))
    assert connect(server).open().is_quiet()


@pytest.mark.parametrize("child", ["quiet", "holds-pipes"])
def test_a_launcher_and_a_child_outlive_their_parents_until_the_mock_ends(start, mock, child):
    peer = start("stdio", stdio={"launcher": True, "child": child})
    peer.server.journal.wait_for(lambda: len(peer.server.processes) == 2)
    found = {process.role: process for process in peer.server.processes}
    assert (found["server"].parent, found["child"].parent) == (peer.process.pid, found["server"].pid)
    peer.process.terminate()
    peer.process.wait()
    assert peer.is_quiet()
    os.kill(found["server"].pid, signal.SIGKILL)
    event(peer, "exit")
    assert psutil.Process(found["child"].pid).status() != psutil.STATUS_ZOMBIE
    if child == "holds-pipes":
        assert peer.inbox.empty()
        mock.close()
    assert peer.read() == End("eof")


def test_a_flood_on_stderr_blocks_until_it_is_read(start):
    peer = start("stdio", do={"stderr": {"text": "log\n", "size": "8MB"}})
    peer.request("tools/call", name="t")
    size = len(peer.process.stderr.read(1))
    assert peer.server.journal.calls()[0].reply is None
    while size < 8_000_000:
        size += len(peer.process.stderr.read(1 << 20))
    assert text_of(peer.read()) == "hé"


def test_closing_stdout_or_stdin_leaves_it_running(start):
    mute, deaf = start("stdio", do="close"), start("stdio", do={"close": "stdin"})
    assert mute.call() == End("eof")
    assert text_of(deaf.call()) == "hé"
    with pytest.raises(BrokenPipeError):
        deaf.send(b" ")
    assert (mute.process.poll(), deaf.process.poll()) == (None, None)


def test_writes_block_while_it_does_not_read(start):
    peer = start("stdio", do=[{"reading": False}])
    peer.call()
    stdin, line = peer.process.stdin.fileno(), b" " * 4095 + b"\n"
    written = 0
    while written < 16_000_000 and select.select([], [stdin], [], 0.1)[1]:
        written += os.write(stdin, line)
    assert written < 16_000_000
    peer.server.do({"reading": True})
    assert text_of(peer.call()) == "hé"


def test_a_client_that_closes_stdout_is_noted(mock, connect):
    peer = connect(mock.stdio(), reading=False)
    peer.process.stdout.close()
    peer.request("ping")
    assert event(peer, "stdout-closed") == {"pid": peer.process.pid}


def test_a_line_past_the_limit_is_refused(start):
    peer = start("stdio")
    peer.send(b"x" * (REQUEST_LIMIT + 1))
    assert "longer than" in peer.read()["error"]["message"]
    assert peer.is_quiet()


def test_the_command_of_a_closed_mock_says_so(mock):
    argv = mock.stdio().argv
    mock.close()
    ended = subprocess.run(argv, capture_output=True, text=True)
    assert (ended.returncode, "has ended" in ended.stderr) == (1, True)
