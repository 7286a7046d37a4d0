"""This process as a server: its signals, its stderr, and the child that does the talking over stdio."""

import contextlib
import os
import signal
import subprocess
import threading

from mcp_sparring.report.text import printable
from mcp_sparring_mock import MockServer

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
#: At exit, how long output waits for room in the pipe.
STDERR_PATIENCE = 2
_EXIT_PATIENCE = 0.5


def say(text: str) -> None:
    """Write to stderr. It takes no lock, so a thread that a full pipe blocks cannot hold up the exit."""
    data = f"{printable(text)}\n".encode()
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(2, data) :]


def say_last(text: str) -> None:
    """`say`, but give up on a client that does not read stderr."""
    thread = threading.Thread(target=say, args=[text], daemon=True)
    thread.start()
    thread.join(STDERR_PATIENCE)


def stop_requested() -> threading.Event:
    """From now on Ctrl-C and its kin set this event."""
    requested = threading.Event()
    for number in _ENDING:
        signal.signal(number, lambda *_: requested.set())
    return requested


def stand_behind(child: subprocess.Popen[bytes]) -> int:
    """Pass signals on to a child until it ends, and return its status as a shell would tell it."""
    for number in _ENDING:
        signal.signal(number, lambda received, _: child.send_signal(received))
    status = child.wait()
    return status if status >= 0 else 128 - status


def let_go(*descriptors: int) -> None:
    """Close our ends of the client's pipes, so that it notices when the child closes its own."""
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)


def play_process(server: MockServer) -> int | None:
    """Its exit status, unless it simply ended with its input."""
    # In a session of its own, so that a signal to the client's group reaches it once, through us.
    relay = subprocess.Popen(server.argv, start_new_session=True)
    let_go(0, 1)
    status = stand_behind(relay)
    try:
        server.journal.wait_for(lambda: server.journal.events("exit"), _EXIT_PATIENCE)
    except TimeoutError:
        say_last("The launcher has ended, and has left the server running.")
    scripted = any("exit" in event.detail["actions"] for event in server.journal.events("rule"))
    return status if status or scripted else None
