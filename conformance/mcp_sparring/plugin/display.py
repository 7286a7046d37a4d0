"""The progress of `mcp-sparring run`."""

import sys
import time
from collections import Counter

import pytest
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_sparring.plugin.controller import Controller
from mcp_sparring.plugin.names import CARRIED, LATE, ROOT

#: Outside a terminal, each pause between two lines is half as long again as the last, up to a minute.
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0
_ENOUGH_FOR_A_GUESS = 4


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
        self._began = time.monotonic()
        self._to_try: set[str] = set()
        self._tried = 0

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
        text = f"{self._counts['failed']} failed{self._time_left(report, total - done)}"
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not self._console.is_terminal and time.monotonic() - self._printed > self._pause:
            self._printed, self._pause = time.monotonic(), min(1.5 * self._pause, _LONGEST_PAUSE)
            print(f"{done}/{total} cases, {text}", file=sys.stderr, flush=True)

    def _time_left(self, report: pytest.TestReport, cases: int) -> str:
        """By the pace of the cases that the client can take, since the others take no time."""
        assert self._controller
        if not self._to_try:
            plan, chosen = self._controller.plan, self._controller.selected
            self._to_try = {f"{ROOT}::{c.id}" for c in plan.cases if c.id in chosen and not plan.lacks(c)}
            self._began = time.monotonic() - report.duration
        self._tried += report.nodeid in self._to_try
        spent = time.monotonic() - self._began
        if not (cases and self._tried >= _ENOUGH_FOR_A_GUESS and spent >= _FIRST_PAUSE):
            return ""
        seconds = spent / self._tried * (len(self._to_try) - self._tried)
        return f", about {seconds / 60:.0f} min left" if seconds > 90 else f", about {seconds:.0f} s left"

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()
