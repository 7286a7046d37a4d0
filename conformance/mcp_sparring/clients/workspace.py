"""The temporary folder and the environment in which one runner's adapters live."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mcp_sparring_mock
from mcp_sparring.clients.inheritance import for_agent, for_client
from mcp_sparring.clients.telemetry import TELEMETRY_OFF
from mcp_sparring_mock.transports.tls import authority_pem

_BROWSER = shlex.join(
    [sys.executable, "-I", "-S", str(Path(mcp_sparring_mock.__file__).parent / "oauth" / "browser.py")]
)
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
        self._first_home: Path | None = None

    def environment(self, *, downloaded: bool) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in (for_client() if downloaded else os.environ).items()
            if not (name.lower().endswith("_proxy") or name.startswith(("XDG_", "PYTEST_")))
        }
        return inherited | self._own_variables()

    def bare_environment(self) -> dict[str, str]:
        """For an agent, which would act on any key or setting that it finds. Its browser is ours."""
        programs = self.folder / "bin"
        if not programs.exists():
            programs.mkdir()
            for opener in ("xdg-open", "open"):
                (programs / opener).write_text(f'#!/bin/sh\nexec {_BROWSER} "$1"\n', encoding="utf-8")
                (programs / opener).chmod(0o755)
        return {
            **for_agent(),
            **self._own_variables(),
            "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "NODE_COMPILE_CACHE": str(self.folder / "compiled"),
        }

    def _own_variables(self) -> dict[str, str]:
        return {
            **TELEMETRY_OFF,
            "HOME": str(self.home),
            "TMPDIR": str(self._temporary),
            "BROWSER": f"{_BROWSER} %s",
            "SSL_CERT_FILE": str(self.ca_file),
            "NODE_EXTRA_CA_CERTS": str(self.ca_file),
            CANARY_VARIABLE: CANARY_VALUE,
        }

    def note_start_up(self, *, copy: bool = False) -> None:
        """What is under HOME when the client has first started is its own, and stays.

        With `copy`, it also goes back to how it is now after each case.
        """
        if self._start_up_files is None:
            self._start_up_files = self._home_files()
            self._first_home = _copy(self.home, self.folder / "first-home") if copy else None

    def further_home(self) -> Path:
        """One more HOME for this case, as the first was after the start-up."""
        place = Path(tempfile.mkdtemp(dir=self._temporary), "home")
        return _copy(self._first_home or self.home, place)

    def stored_files(self) -> list[Path]:
        """The files that have appeared under HOME since."""
        return sorted(self._home_files() - (self._start_up_files or set()))

    def remove_stored_files(self) -> None:
        if self._first_home:
            for folder in (self.home, self._temporary):
                shutil.rmtree(folder, ignore_errors=True)
            self._temporary.mkdir(exist_ok=True)
            _copy(self._first_home, self.home)
        for file in self.stored_files():
            file.unlink(missing_ok=True)

    def _home_files(self) -> set[Path]:
        return {Path(folder, name) for folder, _, names in os.walk(self.home) for name in names}

    def guard(self, group: int, *, alive: bool) -> None:
        assert self._warden.stdin
        self._warden.stdin.write(f"{'+' if alive else '-'}{group}\n".encode())

    def close(self) -> None:
        if self._warden.returncode is None:
            self._warden.communicate()


def _copy(folder: Path, place: Path) -> Path:
    # It goes on past what cannot be copied, such as a socket, and raises at the end.
    with contextlib.suppress(shutil.Error):
        shutil.copytree(folder, place, symlinks=True, dirs_exist_ok=True)
    return place
