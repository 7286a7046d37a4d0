"""The temporary folder and the environment in which one runner's adapters live."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import mcp_sparring_mock
from mcp_sparring.clients.inheritance import for_client
from mcp_sparring.clients.telemetry import TELEMETRY_OFF
from mcp_sparring_mock.transports.tls import authority_pem

_BROWSER = Path(mcp_sparring_mock.__file__).parent / "oauth" / "browser.py"
#: In the environment of every adapter, for the checks of what a client passes on or fills in.
CANARY_VARIABLE, CANARY_VALUE = "MCP_SPARRING_SECRET", "canary-from-the-environment"


class Workspace:
    """Close it. If the process dies first, a warden does the same."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-sparring-"))
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("warden.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.home, self.work, self._temporary = (self.folder / name for name in ("home", "work", "tmp"))
        for folder in (self.home, self.work, self._temporary):
            folder.mkdir()
        self.ca_file = self.folder / "authority.pem"
        self.ca_file.write_bytes(authority_pem())
        self._start_up_files: set[Path] | None = None

    def environment(self, *, downloaded: bool) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in (for_client() if downloaded else os.environ).items()
            if not (name.lower().endswith("_proxy") or name.startswith(("XDG_", "PYTEST_")))
        }
        return {
            **inherited,
            **TELEMETRY_OFF,
            "HOME": str(self.home),
            "TMPDIR": str(self._temporary),
            "BROWSER": f"{shlex.join([sys.executable, '-I', '-S', str(_BROWSER)])} %s",
            "SSL_CERT_FILE": str(self.ca_file),
            "NODE_EXTRA_CA_CERTS": str(self.ca_file),
            CANARY_VARIABLE: CANARY_VALUE,
        }

    def note_start_up(self) -> None:
        """What is under HOME when the client has first started is its own, and stays."""
        if self._start_up_files is None:
            self._start_up_files = self._home_files()

    def stored_files(self) -> list[Path]:
        """The files that have appeared under HOME since."""
        return sorted(self._home_files() - (self._start_up_files or set()))

    def remove_stored_files(self) -> None:
        for file in self.stored_files():
            file.unlink(missing_ok=True)

    def _home_files(self) -> set[Path]:
        return {Path(folder, name) for folder, _, names in os.walk(self.home) for name in names}

    def guard(self, group: int, *, alive: bool) -> None:
        assert self._warden.stdin
        self._warden.stdin.write(f"{'+' if alive else '-'}{group}\n".encode())

    def close(self) -> None:
        self._warden.communicate()
