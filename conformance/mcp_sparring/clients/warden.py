"""Outlives a runner that is killed, and clears away its adapters and its temporary folder.

    python -I -S warden.py FOLDER

Each line on stdin is `+GROUP` or `-GROUP`: a process group that began or ended. It acts when stdin ends.
"""

import contextlib
import os
import shutil
import signal
import sys

_MOST_ROUNDS = 20


def end_strays(folder: str, stderr: str | None = None) -> None:
    """End the processes that an adapter started and that have left its group and its tree. It needs /proc.

    Only they have their HOME or TMPDIR in the runner's folder, or the adapter's pipe as their stderr.
    """
    marks = [os.fsencode(f"\0{name}={folder}/") for name in ("HOME", "TMPDIR")]
    ended: set[str] = set()
    # One may start another meanwhile.
    for _ in range(_MOST_ROUNDS if os.path.isdir("/proc") else 0):
        found = {
            pid for pid in os.listdir("/proc") if pid.isdigit() and _is_stray(pid, marks, stderr)
        } - ended
        if not found:
            return
        ended |= found
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(int(pid), signal.SIGKILL)


def _is_stray(pid: str, marks: list[bytes], stderr: str | None) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            environment = b"\0" + file.read()
        return any(mark in environment for mark in marks) or os.readlink(f"/proc/{pid}/fd/2") == stderr
    except OSError:
        return False


if __name__ == "__main__":
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    end_strays(sys.argv[1])
    shutil.rmtree(sys.argv[1], ignore_errors=True)
