"""Lets xdist take its workers from a fork server, so that the suite is imported once in a run."""

import os
import shlex
import sys
import traceback
import warnings
from typing import Any, NoReturn

import pytest

from mcp_sparring.catalogue.problems import usual_problem
from mcp_sparring.clients.adapter.wire import Event, Hello, Response
from mcp_sparring.clients.messages import Connect, Declaration
from mcp_sparring.kit import forking
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.runner import CaseRun
from mcp_sparring_mock import Mock
from mcp_sparring_mock.bulk import loading


class ForkedWorkers:
    """A worker gets none of this process's open files or threads, so no code of the user's may be loaded."""

    def __init__(self) -> None:
        self._address, listener = forking.listen()
        lifeline, self._held = os.pipe()
        sys.stdout.flush()
        sys.stderr.flush()
        # Of the one other thread, which drains an adapter's stderr, a worker needs nothing.
        with listener, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._pid = os.fork()
            if not self._pid:
                _serve(listener, lifeline)
        os.close(lifeline)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        for spec in specs:
            spec.python = shlex.join([sys.executable, "-I", "-S", forking.__file__, self._address])

    def pytest_unconfigure(self) -> None:
        os.close(self._held)
        os.waitpid(self._pid, 0)


def _serve(listener: Any, lifeline: int) -> NoReturn:
    try:
        # A warden acts when its pipe closes, so no copy may hold one open.
        for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, listener.fileno(), lifeline}:
            os.closerange(descriptor, descriptor + 1)
        with loading():
            load_catalogue()
            _do_first_things()
        forking.serve_forks(listener, lifeline)
        sys.argv = ["-c"]
        # As for the `python -c` that execnet has asked for, its first line is the program.
        with open(0, closefd=False) as sys.stdin, open(1, "w", closefd=False) as sys.stdout:
            exec(eval(sys.stdin.readline()), {"__name__": "__main__"})
    except (KeyboardInterrupt, SystemExit):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _do_first_things() -> None:
    """What the first cases of each worker would import and build."""
    with Mock() as mock:
        mock.http("oauth/plain")
    usual_problem("handshake/connects")
    for model in (CaseRun, Connect, Declaration, Event, Hello, Response):
        model.model_rebuild()
