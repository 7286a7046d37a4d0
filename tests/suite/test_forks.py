"""Adapters and workers that are copies of a process which has done the imports."""

import asyncio
import contextlib
import os
import sys
from dataclasses import replace

import psutil
import pytest

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.adapter.start import ForkServer
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.launch import python_launch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")

ADAPTER = """
import json, os, tempfile
from mcp_sparring.kit import Adapter

with open({imports!r}, "a") as file:
    file.write("imported\\n")
tempfile.gettempdir()
{then}

class Where(type):
    @property
    def version(cls):
        return " ".join([os.path.expanduser("~"), os.getcwd(), tempfile.gettempdir(), str(os.getpid())])

class Client(Adapter, metaclass=Where):
    transports, revisions = ("stdio",), ("2025-11-25",)
    async def connect(self, config): ...
    async def list_tools(self): ...
    async def call_tool(self, name, arguments): ...
"""


@contextlib.contextmanager
def fork_server(folder, then=""):
    (folder / "adapter.py").write_text(ADAPTER.format(imports=str(folder / "imports"), then=then))
    launch = replace(python_launch(f"{folder / 'adapter.py'}:Client"), forks=True)
    with contextlib.closing(ForkServer(launch)) as server:
        yield server


async def surroundings(launch, starts=1):
    """For each start: HOME, the working folder, the temporary folder and the process."""
    found = []
    with contextlib.closing(Driver(launch, 3)) as driver:
        for _ in range(starts):
            await driver.ready()
            *folders, pid = driver.declaration.version.split()
            assert all(folder.startswith(str(driver.workspace.folder)) for folder in folders)
            assert os.getsid(int(pid)) == int(pid)
            found.append(int(pid))
            driver.discard()
            assert not psutil.pid_exists(int(pid))
    return found


def test_each_copy_is_a_process_in_its_own_workspace_and_imports_nothing(tmp_path):
    with fork_server(tmp_path) as server:
        pids = [pid for _ in range(2) for pid in asyncio.run(surroundings(server.launch, starts=2))]
    assert len(set(pids)) == 4
    assert (tmp_path / "imports").read_text().split() == ["imported"]
    assert not psutil.pid_exists(server.pid)


def test_without_its_server_an_adapter_starts_in_the_usual_way(tmp_path):
    with fork_server(tmp_path) as server:
        launch = server.launch
    assert len(asyncio.run(surroundings(launch))) == 1


def test_an_import_that_fails_is_reported_with_its_cause(tmp_path):
    with (
        fork_server(tmp_path, "import no_such_client") as server,
        pytest.raises(Broke, match="no_such_client"),
    ):
        asyncio.run(surroundings(server.launch))


def test_the_exit_status_of_a_copy_is_reported(tmp_path):
    leaves = (
        "os.register_at_fork(after_in_child=lambda: setattr(json, 'dumps', lambda *_, **__: os._exit(7)))"
    )
    with fork_server(tmp_path, leaves) as server, pytest.raises(Broke, match="exited with status 7"):
        asyncio.run(surroundings(server.launch))


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_run_of_copies_restarts_its_client_and_leaves_nothing(user, workers):
    only = [
        "--only",
        "token-cache/logs-in-once[http-2025-11-25]",
        "--only",
        "handshake/connects[stdio-2025-11-25]",
    ]
    ran = user.run("--client", "python-sdk", *only, "-n", workers)
    assert list(ran.outcomes.values()) == ["passed", "passed"]
    assert not user.leftovers()
