"""Runs the official conformance suite against the Python SDK, on loopback only."""

import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from mcp_sparring.environments.cache import installed, require_program, run_installer
from mcp_sparring.errors import UsageError

PACKAGE, RELEASE, REQUIREMENTS = "@modelcontextprotocol/conformance", "0.2.0-alpha.12", "2025-11-25"
_HERE = Path(__file__).parent
_GET_NODE = "Put Node.js 22 or later on PATH."
_TOY_SERVER = """
const server = require("node:http").createServer().listen(0);
console.log(server.address().address);
server.close();
"""
_SCENARIO = re.compile(r"^([✓✗]) (\S+): \d+ passed", re.MULTILINE)


@dataclass(frozen=True)
class OfficialRun:
    seconds: float
    passed: list[str]
    #: Those with a failure or a warning.
    failed: list[str]

    @property
    def scenarios(self) -> int:
        return len(self.passed) + len(self.failed)


def confined_node() -> list[str]:
    """The command for a Node that listens on loopback only, as a toy server has just shown."""
    node = require_program("node", "The official suite", _GET_NODE)
    argv = [node, "--require", str(_HERE / "loopback.cjs")]
    failure = "The official suite listens on all interfaces, and this Node could not be kept to loopback."
    if run_installer([*argv, "--eval", _TOY_SERVER], cwd=_HERE, failure=failure).strip() != "127.0.0.1":
        raise UsageError(failure)
    return argv


def official_command() -> list[str]:
    """This installs the suite, once, beside the clients."""
    node = confined_node()
    version = run_installer([node[0], "--version"], cwd=_HERE, failure=_GET_NODE).strip()
    if int(version.removeprefix("v").partition(".")[0]) < 22:
        raise UsageError(f"The official suite cannot run on Node {version}. {_GET_NODE}")

    def build(folder: Path) -> None:
        (folder / "package.json").write_text(json.dumps({"dependencies": {PACKAGE: RELEASE}}))
        npm = require_program("npm", "The official suite", _GET_NODE)
        argv = [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund"]
        run_installer(argv, cwd=folder, failure=f"Could not install {PACKAGE}.")

    folder = installed(f"official-suite@{RELEASE}", [PACKAGE], build, print)
    return [*node, str(folder / "node_modules" / PACKAGE / "dist" / "index.js")]


def run_official(command: list[str], python: str, folder: Path) -> OfficialRun:
    """`python` is an interpreter that has the SDK. The suite's output and results go to `folder`."""
    client = [python, str(_HERE / "client.py")]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    # Compiles what the client imports, so that no scenario pays for that.
    run_installer([python, "-c", "import client"], cwd=_HERE, failure="The scenarios' client does not start.")
    # It starts all its clients at once, and on a slow machine they would pass its own limit of 30 s.
    flags = ["--requirements", REQUIREMENTS, "--timeout", "180000", "--output-dir", "results"]
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "output.txt"
    with log.open("wb") as output:
        began = time.perf_counter()
        argv = [*command, "client", "--command", shlex.join(client), *flags]
        subprocess.call(argv, cwd=folder, env=environment, stdout=output, stderr=output)
        seconds = time.perf_counter() - began
    marks = _SCENARIO.findall(log.read_text(encoding="utf-8"))
    passed, failed = ([name for mark, name in marks if mark == wanted] for wanted in "✓✗")
    if not passed:
        raise UsageError(f"The official suite passed no scenario, so its time means nothing. See {log}.")
    return OfficialRun(seconds, passed, failed)
