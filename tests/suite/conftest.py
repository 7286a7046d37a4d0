import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

REFERENCE = ["--client", "reference.adapter:Reference"]


@dataclass
class Ran:
    status: int
    output: str
    folder: Path

    @property
    def report(self):
        return json.loads((self.folder / "report" / "report.json").read_text())

    @property
    def outcomes(self):
        return {result["id"]: result["outcome"] for result in self.report["results"]}


class User:
    """Runs commands in an empty folder, and can tell what they leave behind."""

    def __init__(self, folder):
        self.folder, self.temporary = folder, folder / "temporary"
        self.temporary.mkdir()
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "TMPDIR": str(self.temporary),
        }
        self.environment["SPARRING_TEST"] = str(folder)

    def start(self, module, *arguments, background=False):
        # A script starts a background job with SIGINT ignored.
        shell = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"] if background else []
        return subprocess.Popen(
            [*shell, sys.executable, "-m", module, *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def command(self, module, *arguments):
        process = self.start(module, *arguments)
        output = process.communicate(timeout=120)[0]
        quotes_the_client = "Its stderr" in output or "the client's stderr" in output
        assert "Traceback" not in output or quotes_the_client, output
        return Ran(process.returncode, output, self.folder)

    def run(self, *arguments):
        return self.command("mcp_sparring", "run", "--report-dir", "report", *arguments)

    def reference(self, *arguments):
        return self.run(*REFERENCE, *arguments)

    def leftovers(self):
        processes = [
            process
            for process in psutil.process_iter(["environ", "status"])
            if (process.info["environ"] or {}).get("SPARRING_TEST") == str(self.folder)
        ]
        _, alive = psutil.wait_procs(processes, timeout=20)
        living = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
        return [*living, *self.temporary.glob("mcp-sparring-*")]


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
