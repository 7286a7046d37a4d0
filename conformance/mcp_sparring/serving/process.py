"""This process as a server: its signals, its stderr, and the child that does the talking over stdio."""

import contextlib
import os
import signal
import subprocess
import threading

from mcp_sparring.report.text import printable

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
#: At exit, how long output waits for room in the pipe.
STDERR_PATIENCE = 2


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
