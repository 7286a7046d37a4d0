"""Starts an adapter. It imports little, so that a client can load while the suite does."""

import subprocess
from typing import Self

from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.program import Program
from mcp_sparring.clients.tail import Tail
from mcp_sparring.clients.warden import end_strays
from mcp_sparring.clients.workspace import Workspace


class Started(Program):
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self.launch, self.stderr = launch, Tail()
        try:
            super().__init__(
                launch.argv,
                workspace,
                env=workspace.environment(downloaded=launch.downloaded) | launch.env,
                cwd=launch.cwd or workspace.work,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.stderr.inlet,
            )
        finally:
            self.stderr.close_inlet()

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
