import subprocess
import sys
import tempfile

from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from tools.footprint import Footprint
from tools.steady import differences

LISTENER = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
sys.stdin.read()
"""


def report(**verdicts):
    fixed = {"level": "policy", "transport": "http", "revision": "2025-11-25", "outcome": "observed"}
    results = [Result(id=name, check=name, trait=trait, **fixed) for name, trait in verdicts.items()]
    return Report(client=Candidate(name="some", version="1"), results=results)


def test_a_case_that_differs_or_is_missing_is_named_with_its_runs():
    runs = {1: report(a="x", b="x", c="x"), 2: report(a="x", b="y"), 3: report(c="x", b="x", a="x")}
    assert differences(runs) == [
        "b differs:\n  passed trait=x in run 1, 3.\n  passed trait=y in run 2.",
        "c differs:\n  passed trait=x in run 1, 3.\n  missing in run 2.",
    ]


def test_a_failure_with_another_cause_differs():
    runs = {seed: report(a=None) for seed in (1, 2)}
    for run, cause in zip(runs.values(), ("hang", "crash"), strict=True):
        run.results[0] = run.results[0].model_copy(update={"outcome": "failed", "cause": cause})
    [found] = differences(runs)
    assert "cause=hang in run 1." in found
    assert "cause=crash in run 2." in found


def listener(**settings):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", LISTENER], **pipes, **settings)
    process.port = int(process.stdout.readline())
    return process


def test_a_footprint_finds_and_clears_only_what_its_run_left():
    with Footprint() as other, listener(env=other.environment) as stranger:
        with Footprint() as footprint:
            assert footprint.leftovers(0) == []
            assert not footprint.is_serving()
            folder = tempfile.mkdtemp(prefix="forgotten", dir=footprint.environment["TMPDIR"])
            ours = [listener(env=footprint.environment), listener(env={}, cwd=folder)]
            assert footprint.is_serving()
            file, *processes = footprint.leftovers(0)
        assert file.startswith("the file forgotten")
        assert {line.partition(":")[0] for line in processes} == {
            f"the process {process.pid}, with the port {process.port}" for process in ours
        }
        for process in ours:
            with process:
                assert process.wait() == -9
        assert stranger.poll() is None
