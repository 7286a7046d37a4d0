"""The progress of `mcp-sparring run`."""

import sys
import time
from collections import Counter

import pytest
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_sparring.plugin.controller import Controller
from mcp_sparring.plugin.names import CARRIED, LATE

#: Outside a terminal, each pause between two lines is half as long again as the last, up to a minute.
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0


class Display:
    """Progress on stderr: a bar in a terminal, and else a line now and then."""

    def __init__(self) -> None:
        self._controller: Controller | None = None
        #: What pytest said of cases that ended with no result, as when a worker dies.
        self.lost: list[str] = []
        self._console = Console(stderr=True)
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=self._console, transient=True, redirect_stdout=False, refresh_per_second=4
        )
        self._task = self._bar.add_task("starting", total=None)
        self._counts: Counter[str] = Counter()
        self._printed, self._pause = time.monotonic(), _FIRST_PAUSE

    def follow(self, controller: Controller) -> None:
        self._controller = controller
        if self._console.is_terminal:
            self._bar.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (self._controller and hasattr(report, CARRIED)):
            if report.failed and not hasattr(report, LATE):
                self.lost.append(f"{report.nodeid}: {report.longrepr}")
            return
        self._counts[report.outcome] += 1
        done, total = self._counts.total(), len(self._controller.selected)
        text = f"{self._counts['failed']} failed"
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not self._console.is_terminal and time.monotonic() - self._printed > self._pause:
            self._printed, self._pause = time.monotonic(), min(1.5 * self._pause, _LONGEST_PAUSE)
            print(f"{done}/{total} cases, {text}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()
