"""Keeps one warm adapter, and replaces it when it must."""

import itertools
from pathlib import Path

from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.process import AdapterProcess
from mcp_sparring.driver.wire import Hello
from mcp_sparring.driver.workspace import Workspace
from mcp_sparring.findings import AdapterBroke


class Driver:
    """Close it. All its coroutines must run on one loop."""

    hello: Hello

    def __init__(self, launch: Launch, patience: float = 3) -> None:
        self.patience = patience
        self.workspace = Workspace()
        self._launch = launch
        self._adapter: AdapterProcess | None = None
        self._greeted = False
        self._own_files: set[Path] | None = None
        self._numbers = itertools.count(1)

    def warm_up(self) -> None:
        """Start the adapter, without waiting for it."""
        self._adapter = self._adapter or AdapterProcess(self._launch, self.workspace)

    async def adapter(self) -> AdapterProcess:
        """The adapter, ready for a case. If it cannot start, the error has its stderr."""
        if self._adapter and self._adapter.broken:
            self.discard()
        self.warm_up()
        adapter = self._adapter
        assert adapter
        if not self._greeted:
            try:
                self.hello = await adapter.greet(10 * self.patience)
            except AdapterBroke as error:
                self.discard()
                stderr = adapter.stderr().strip()
                raise AdapterBroke(
                    f"{error} Its stderr:\n{stderr}" if stderr else f"{error} Its stderr is empty."
                ) from None
            self._greeted = True
            self._own_files = self.workspace.home_files() if self._own_files is None else self._own_files
        return adapter

    def new_client_name(self) -> str:
        return f"c{next(self._numbers)}"

    def stored_files(self) -> list[Path]:
        """The files under HOME that were not there when the adapter first started."""
        return sorted(self.workspace.home_files() - (self._own_files or set()))

    def discard(self) -> None:
        if self._adapter:
            self._adapter.kill()
        self._adapter, self._greeted = None, False

    def close(self) -> None:
        self.discard()
        self.workspace.close()
