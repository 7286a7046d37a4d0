"""Starts an adapter. It imports little, so that a client can load while the suite does."""

import contextlib
import os
import subprocess
from dataclasses import replace
from typing import Any, Self, cast

from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.program import Program
from mcp_sparring.clients.tail import Tail
from mcp_sparring.clients.warden import end_strays
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring.kit.forking import Fork, listen


def _surroundings(launch: Launch, workspace: Workspace) -> dict[str, Any]:
    env = workspace.environment(downloaded=launch.downloaded) | launch.env
    return {"env": env, "cwd": launch.cwd or str(workspace.work)}


class _PipedFork(Fork):
    def __init__(self, address: str, stderr: int, env: dict[str, str], cwd: str) -> None:
        (reading, stdin), (stdout, writing) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        try:
            super().__init__(address, (reading, writing, stderr), env, cwd, own_session=True)
        except BaseException:
            self.stdin.close()
            self.stdout.close()
            raise
        finally:
            os.close(reading)
            os.close(writing)


class Started(Program):
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self.launch, self.stderr = launch, Tail()
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.stderr.inlet}
        try:
            super().__init__(launch.argv, workspace, **_surroundings(launch, workspace), **streams)
        finally:
            self.stderr.close_inlet()

    def _spawn(self, argv: list[str], how: dict[str, Any]) -> "subprocess.Popen[bytes]":
        if address := self.launch.fork_server:
            # It may be on another machine. If it has failed, a start of our own shows why.
            with contextlib.suppress(OSError):
                copy = _PipedFork(address, how["stderr"], how["env"], how["cwd"])
                return cast("subprocess.Popen[bytes]", copy)
        return super()._spawn(argv, how)

    @classmethod
    def ahead(cls, launch: Launch) -> Self:
        """In a workspace of its own, which a `Driver` takes over."""
        workspace = Workspace()
        try:
            return cls(launch, workspace)
        except BaseException:
            workspace.close()
            raise

    def kill(self) -> None:
        super().kill()
        end_strays(str(self.workspace.folder), self.stderr.name)

    def close(self) -> None:
        self.workspace.close()


class ForkServer(Program):
    """Does an adapter's imports once. Whoever starts its `launch` gets a copy, in that one's workspace."""

    def __init__(self, launch: Launch) -> None:
        workspace = Workspace()
        address, listener = listen()
        self.launch = replace(launch, fork_server=address)
        streams = {"stdin": listener, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        try:
            super().__init__(
                [*launch.argv, "--forks"], workspace, **_surroundings(launch, workspace), **streams
            )
        except BaseException:
            workspace.close()
            raise
        finally:
            listener.close()

    def close(self) -> None:
        self.kill()
        assert self.process.stdout
        self.process.stdout.close()
        self.workspace.close()


#: What a run starts before it needs it.
Ahead = Started | ForkServer
