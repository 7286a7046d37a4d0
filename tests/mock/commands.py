"""The command line, in processes of its own."""

import contextlib
import signal
import subprocess
import sys
from types import SimpleNamespace

from mock.peers import PATIENCE

COMMAND = [sys.executable, "-m", "mcp_sparring"]


@contextlib.contextmanager
def listening(*words):
    """Runs a command that prints a URL, and ends it with Ctrl-C. Then it has `stderr` and `status`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *map(str, words)], **pipes) as process:
        run = SimpleNamespace(url=process.stdout.readline().strip(), transport="http")
        try:
            yield run
        finally:
            process.send_signal(signal.SIGINT)
            run.stderr = process.communicate(timeout=PATIENCE)[1]
            run.status = process.returncode
            print(run.stderr)


def launched(*words):
    """Stands for a stdio server, for a peer."""
    return SimpleNamespace(argv=[*COMMAND, *map(str, words)], transport="stdio")


def end(peer):
    """Close a stdio peer as a client should. Returns the status and stderr."""
    peer.process.stdin.close()
    stderr = peer.process.stderr.readall().decode()
    return peer.process.wait(PATIENCE), stderr
