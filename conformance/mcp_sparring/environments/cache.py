"""Installs that happen once, into a folder outside the project."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from mcp_sparring.clients.inheritance import for_installer
from mcp_sparring.errors import UsageError

_SHOWN_LINES = 25


class InstallError(UsageError):
    """An installer's command failed. `output` is all that it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def cache_root() -> Path:
    """The folder that holds every installed client."""
    chosen = os.environ.get("MCP_SPARRING_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("mcp-sparring")


def installed(
    label: str, key: Iterable[str], build: Callable[[Path], None], progress: Callable[[str], None]
) -> Path:
    """The folder that `build` filled for this label and key, now or in an earlier run.

    `key` is all else that decides the contents. `build` gets an empty folder at its final path.
    """
    digest = hashlib.sha256(json.dumps([label, *key]).encode()).hexdigest()[:12]
    folder = cache_root() / f"{re.sub(r'[^A-Za-z0-9@._-]', '_', label)[:80]}-{digest}"
    # Written last, so that even an install that was killed is never taken for a whole one.
    complete = folder / ".complete"
    try:
        if complete.exists():
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder, lambda: progress(f"Waiting for another run to install {label}")):
            if not complete.exists():
                progress(f"Installing {label} into {folder} (first use only)")
                started = time.monotonic()
                _fill(folder, label, build, progress)
                complete.touch()
                progress(f"Installed {label} in {time.monotonic() - started:.0f} s")
    except OSError as error:
        raise UsageError(
            f"Could not install {label} into {folder}: {error}. MCP_SPARRING_CACHE chooses another folder."
        ) from error
    return folder


def _locked(folder: Path, on_wait: Callable[[], None]) -> AbstractContextManager[object]:
    lock = FileLock(f"{folder}.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        return lock.acquire()


def _fill(folder: Path, label: str, build: Callable[[Path], None], progress: Callable[[str], None]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        build(folder)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, KeyboardInterrupt):
            progress(f"The install of {label} was interrupted. The next run starts it again.")
        raise


def require_program(program: str, needed_for: str, advice: str) -> str:
    """The path of a toolchain's program, or a refusal that ends with `advice`."""
    if path := shutil.which(program):
        return path
    raise UsageError(f"{needed_for} needs `{program}`, which is not on PATH. {advice}")


def run_installer(
    argv: Sequence[str | Path], *, cwd: Path, failure: str, env: Mapping[str, str] | None = None
) -> str:
    """Run one command of an install and return its output. `env` adds to what it inherits.

    If it fails, the InstallError starts with `failure` and shows the end of the output.
    """
    done = subprocess.run(
        argv,
        cwd=cwd,
        env={**for_installer(Path(argv[0]).name), **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        command = shlex.join([Path(argv[0]).name, *map(str, argv[1:])])
        tail = "\n".join(f"  {line}" for line in done.stdout.strip().splitlines()[-_SHOWN_LINES:])
        raise InstallError(f"{failure}\n`{command}` exited with {done.returncode}:\n{tail}", done.stdout)
    return done.stdout


def fingerprint(files: Iterable[Path]) -> str:
    """A part of a key that changes with the contents of these files."""
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
