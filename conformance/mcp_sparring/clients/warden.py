"""Outlives a runner that is killed, and clears away its adapters and its temporary folder.

    python -I -S warden.py FOLDER

Each line on stdin is `+GROUP` or `-GROUP`: a process group that began or ended. It acts when stdin ends.
"""

import contextlib
import os
import shutil
import signal
import sys

if __name__ == "__main__":
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
