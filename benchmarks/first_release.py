"""Times version 0.1.0, from this repository's history, on the same machine."""

import os
import subprocess
import sys
import time
from pathlib import Path

from uv import find_uv_bin

from mcp_sparring.environments.cache import installed, run_installer
from mcp_sparring.errors import UsageError

COMMIT = "0f0bece"
_REPOSITORY = Path(__file__).parents[1]


def _install(folder: Path) -> None:
    failure, uv = (
        f"Could not install mcp-sparring at {COMMIT}. It needs a clone with its history.",
        find_uv_bin(),
    )
    for argv in (
        ["git", "clone", "--quiet", "--no-checkout", str(_REPOSITORY), "source"],
        ["git", "-C", "source", "checkout", "--quiet", COMMIT],
        [uv, "venv", "--python", sys.executable, "venv"],
        [uv, "pip", "install", "--compile-bytecode", "--python", "venv/bin/python", "./source"],
    ):
        run_installer(argv, cwd=folder, failure=failure)


def seconds(client: str, *only: str) -> float:
    """By the wall clock, with the reports written. Its first run of a client includes the install."""
    folder = installed(f"mcp-sparring@{COMMIT}", [sys.version], _install, print)
    argv = [str(folder / "venv/bin/mcp-sparring"), "run", "--client", client, "--report-dir", "report"]
    argv += [word for pattern in only for word in ("--only", pattern)]
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise UsageError(f"Version 0.1.0 could not run {client}: {done.stderr.strip()}")
    return time.perf_counter() - began
