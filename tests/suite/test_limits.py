"""What an adapter or a report can make the suite hold, under a cap on memory and on the size of a file."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from suite.test_bad_adapters import HELLO, command

CASE = ["--only", "pagination/reads-every-page[stdio-2025-11-25]", "-n", "0"]
EVENTS = """
for request in requests():
    line = json.dumps({{"event": "log", "client": request["client"], "params": {{"text": {}}}}}) + "\\n"
    while True:
        sys.stdout.write(line)
"""
FLOODS = {
    "small events": (EVENTS.format('"x"'), "floods the suite with events, the last of them `log`"),
    "large events": (EVENTS.format('"x" * 10**6'), "floods the suite"),
    "events of small values": (EVENTS.format("[{}] * 10**5"), "floods the suite"),
    "a line with no end": ("for r in requests():\n while True: sys.stdout.write('x' * 10**6)", "128 MiB"),
    "a line of small values": (
        "for r in requests(): print('[' + '{},' * 10**7 + '1]', flush=True)",
        "commas",
    ),
    "stderr": (
        "for r in requests():\n"
        " for _ in range(300): sys.stderr.write('x' * 10**6)\n sys.exit('the very end')",
        "the very end",
    ),
}
ESCAPES = """
import os, subprocess
for request in requests():
    sleep = [sys.executable, "-c", "import time; time.sleep(1000)"]
    subprocess.Popen(sleep, start_new_session=True, stdout=subprocess.DEVNULL, **{})
    open("started", "w").close()
    {}
"""


def capped(user, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (800 << 20, 800 << 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10 << 20, 10 << 20))

    argv = [sys.executable, "-m", "mcp_sparring", *arguments]
    done = subprocess.run(
        argv,
        cwd=user.folder,
        env=user.environment,
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "name", [*list(FLOODS)[:2], *(pytest.param(name, marks=pytest.mark.slow) for name in list(FLOODS)[2:])]
)
def test_a_flood_is_an_error_that_names_it(user, name):
    source, said = FLOODS[name]
    status, output = capped(user, "run", *command(user, HELLO + source), *CASE)
    assert (status, said in output) == (2, True), output[-3000:]


@pytest.mark.parametrize(("items", "said"), [(None, "128 MiB"), (10**7, "commas"), (10**6, "broken report")])
def test_a_huge_report_is_refused(user, items, said):
    with (user.folder / "report.json").open("w") as file:
        file.write('{"version": 1, "client": {"name": "a", "version": "1"}, "results": [')
        file.write("{}," * items + "{}]}") if items else file.truncate(4 << 30)
    status, output = capped(user, "report", "report.json")
    assert (status, said in output) == (2, True), output


@pytest.mark.skipif(sys.platform != "linux", reason="It takes /proc.")
@pytest.mark.parametrize(
    ("how", "then"),
    [
        ("dict(stderr=subprocess.DEVNULL)", "os._exit(1)"),
        ("dict(env={'SPARRING_TEST': os.environ['SPARRING_TEST']})", "os._exit(1)"),
        ("{}", "time.sleep(1000)"),
    ],
)
def test_a_child_in_a_new_session_is_ended(user, how, then):
    process = user.start("mcp_sparring", "run", *command(user, HELLO + ESCAPES.format(how, then)), *CASE)
    while not (user.folder / "started").exists():
        assert process.poll() is None or (user.folder / "started").exists()
        time.sleep(0.05)
    if "sleep" in then:
        os.kill(process.pid, signal.SIGKILL)
    process.communicate(timeout=60)
    assert not user.leftovers()
