"""Runs the suite on the reference client, inside a test's own process."""

import contextlib
from pathlib import Path

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.adapter.launch import python_launch
from mcp_sparring.settings import Settings
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import Runner

TARGET = "reference.adapter:Reference"


def launch_of(*manners):
    environment = {"PYTHONPATH": str(Path(__file__).parents[1]), "REFERENCE_MANNERS": " ".join(manners)}
    return python_launch(TARGET, env=environment)


@contextlib.contextmanager
def running(*manners, **settings):
    plan = Plan(Settings(client=TARGET, **settings))
    with Runner(plan, Driver(launch_of(*manners), 3)) as runner:
        runner.greet()
        yield runner
