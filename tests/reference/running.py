"""Runs the suite on the reference client, inside a test's own process."""

import contextlib
import json
import sys
from pathlib import Path

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.agent.file import read_agent_file
from mcp_sparring.clients.forms import subject_of
from mcp_sparring.clients.launch import python_launch
from mcp_sparring.environments import resolve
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


def write_agent_file(folder, defect="", **changes):
    """The agent reads its defect from `defect.txt` in that folder, at each launch."""
    (folder / "defect.txt").write_text(defect)
    file = read_agent_file(Path(__file__).with_name("agent.yaml")).model_dump(exclude_unset=True)
    file["command"][0] = sys.executable
    file["env"] |= {"PYTHONPATH": str(Path(__file__).parents[1]), "DEFECT_FILE": str(folder / "defect.txt")}
    (path := folder / "agent.json").write_text(json.dumps(file | changes))
    return path


@contextlib.contextmanager
def running_agent(folder, **changes):
    path = str(write_agent_file(folder, **changes))
    with Runner(Plan(Settings(client=path)), subject_of(resolve(path, progress=print), 3)) as runner:
        runner.greet()
        runner.defect_file = folder / "defect.txt"
        yield runner
