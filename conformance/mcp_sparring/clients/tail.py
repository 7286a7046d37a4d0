"""The end of what a client's processes print."""

import contextlib
import os
import selectors
import threading

#: How much is kept. It is also the most that a pipe holds, so that one read empties it.
KEPT = 1024 * 1024


class Tail:
    """A pipe that never fills. Give `inlet` to the processes, and call `close_inlet` after the last."""

    def __init__(self) -> None:
        self._outlet, self.inlet = os.pipe()
        os.set_blocking(self._outlet, False)
        #: What Linux calls the pipe among a process's open files.
        self.name = f"pipe:[{os.fstat(self._outlet).st_ino}]"
        self._kept, self._lock, self._open = bytearray(), threading.Lock(), True
        # A thread, since they also write while no event loop runs.
        threading.Thread(target=self._drain, name="mcp-sparring stderr", daemon=True).start()

    def close_inlet(self) -> None:
        """It is then read until the last process that has the pipe ends."""
        os.close(self.inlet)

    def forget(self) -> None:
        with self._lock:
            self._read()
            self._kept.clear()

    def last(self, limit: int) -> str:
        with self._lock:
            self._read()
            return self._kept[-limit:].decode(errors="replace")

    def _drain(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._outlet, selectors.EVENT_READ)
            while self._open:
                selector.select()
                with self._lock:
                    self._read()
        os.close(self._outlet)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(self._outlet, KEPT) if self._open else b""
            self._open = bool(data)
            self._kept += data
            del self._kept[:-KEPT]
