"""Tells the processes and files of one run from everything else on the machine."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import psutil

_MARKER = "MCP_SPARRING_FOOTPRINT"


class Footprint:
    """Start the run with `environment`. Leaving the block clears away whatever it left."""

    def __enter__(self) -> "Footprint":
        # A short name, since the path of a Unix socket has a limit.
        self._temporary = tempfile.TemporaryDirectory(prefix="run-")
        self._folder = Path(self._temporary.name).resolve()
        self.environment = {**os.environ, "TMPDIR": str(self._folder), _MARKER: str(self._folder)}
        self._before = set(psutil.process_iter())
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._temporary.cleanup()

    def processes(self) -> list[psutil.Process]:
        return [each for each in psutil.process_iter() if each not in self._before and self._is_ours(each)]

    def is_serving(self) -> bool:
        """Whether one of its processes has a port or a named socket, as a mock does."""
        return any(map(_addresses, self.processes()))

    def leftovers(self, grace: float = 15) -> list[str]:
        """What is still there after `grace` seconds. A port lives only as long as its process."""
        deadline = time.monotonic() + grace
        while (left := self._present()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return left

    def _is_ours(self, process: psutil.Process) -> bool:
        # Most clients start a stdio server without the marker, but in the folder or with a path into it.
        try:
            places = [*process.environ().values(), *process.cmdline(), process.cwd()]
        except psutil.Error:
            return False
        return any(str(self._folder) in place for place in places)

    def _present(self) -> list[str]:
        present = [f"the file {path.name}" for path in sorted(self._folder.iterdir())]
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                ports = "".join(f", with {address}" for address in _addresses(process))
                present.append(f"the process {process.pid}{ports}: {' '.join(process.cmdline())[:200]}")
        return present


def _addresses(process: psutil.Process) -> list[str]:
    try:
        sockets = process.net_connections("all")
    except psutil.Error:
        return []
    names = [each.laddr for each in sockets if each.laddr and each.status in ("LISTEN", "NONE")]
    return [f"the port {name[1]}" if isinstance(name, tuple) else f"the socket {name}" for name in names]
