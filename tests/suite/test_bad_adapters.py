"""A broken adapter passes nothing, is reported with its cause, and leaves nothing behind."""

import os
import signal
import sys
import time

import pytest

HELLO = """
import json, sys, time
hello = dict(protocol=1, name="bad", version="1", transports=["stdio", "http"], revisions=["2025-11-25"])
def answer(request, result):
    print(json.dumps({"id": request["id"], "result": result}), flush=True)
def requests():
    for request in map(json.loads, sys.stdin):
        if request["op"] in ("hello", "ping"):
            answer(request, hello)
        else:
            print("my last words", file=sys.stderr, flush=True)
            yield request
"""
WORDS = "import sys, time\nprint('my last words', file=sys.stderr, flush=True)\n"
BAD = {
    "exits at once": (WORDS + "sys.exit(3)", "exited with status 3"),
    "never greets": (WORDS + "time.sleep(1000)", "did not answer `hello`"),
    "prints rubbish": (WORDS + "print('Starting up...', flush=True); time.sleep(1000)", "is not JSON"),
    "exits later": (HELLO + "for r in requests(): sys.exit(4)", "exited with status 4"),
    "hangs later": (HELLO + "for r in requests(): pass", "still waiting"),
    "says ok": (HELLO + "for r in requests(): answer(r, {'tools': [], 'content': []})", "never contacted"),
}
STUBBORN = """
import subprocess
for request in requests():
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(1000)"])
    open("started", "w").close()
    time.sleep(1000)
"""


def command(user, source):
    (user.folder / "bad.py").write_text(source)
    return ["--client-command", f"{sys.executable} bad.py"]


@pytest.mark.parametrize("name", BAD)
def test_it_passes_no_case_and_is_reported(user, name):
    source, cause = BAD[name]
    selection = ["--only", "pagination/reads-*", "--only", "redirects/loop-*", "--only", "messages/*id*"]
    ran = user.run(*command(user, source), "--patience", "0.2", "-n", "0", *selection)
    assert ran.status == 2
    assert set(ran.outcomes.values()) <= {"error", "unsupported"}
    assert cause in ran.output
    assert "my last words" in ran.output
    assert not user.leftovers()


@pytest.mark.parametrize(
    ("ending", "workers", "background"),
    [("SIGINT", "0", False), ("SIGINT", "2", False), ("SIGTERM", "0", True), ("SIGKILL", "0", False)],
)
def test_an_interrupted_run_leaves_nothing(user, ending, workers, background):
    selection = ["--only", "pagination/*", "--patience", "100", "-n", workers, "--report-dir", "report"]
    adapter = command(user, HELLO + STUBBORN)
    process = user.start("mcp_sparring", "run", *adapter, *selection, background=background)
    while not (user.folder / "started").exists():
        assert process.poll() is None
        time.sleep(0.05)
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if ending == "SIGINT" else os.kill)(process.pid, getattr(signal, ending))
    output = process.communicate(timeout=60)[0]
    assert not user.leftovers()
    if ending != "SIGKILL":
        assert (process.returncode, "cut short" in output, "Traceback" in output) == (2, True, False), output
        assert '"complete": false' in (user.folder / "report" / "report.json").read_text()
