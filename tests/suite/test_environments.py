"""From `--client` to a command line: the cache, Python releases, and the user's own environment."""

import json
import os
import signal
import subprocess
import sys
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from mcp_sparring.environments import resolve
from mcp_sparring.environments.cache import installed, require_program
from mcp_sparring.errors import UsageError

STALLED_INSTALL = """
import time
from mcp_sparring.environments.cache import installed

def build(folder):
    (folder / "half").touch()
    print("building", flush=True)
    time.sleep(60)

installed("toy", [], build, print)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SPARRING_CACHE", str(tmp_path / "the cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "the cache"


def installs(cache):
    return [path for path in cache.glob("*") if path.is_dir()]


def fill(folder):
    (folder / "whole").touch()


def hello(launch):
    with subprocess.Popen(launch.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as adapter:
        print(json.dumps({"id": 1, "op": "hello"}), file=adapter.stdin, flush=True)
        return json.loads(adapter.stdout.readline())["result"]


def evaluate(launch, module, expression):
    program = f"import {module}; print({expression})"
    return subprocess.check_output([launch.argv[0], "-B", "-c", program], text=True).strip()


def test_an_install_happens_once_for_each_key():
    said = []
    first = installed("toy", ["a"], fill, said.append)
    assert [line.split()[0] for line in said] == ["Installing", "Installed"]
    assert installed("toy", ["a"], pytest.fail, pytest.fail) == first
    assert installed("toy", ["b"], fill, print) != first


def test_a_second_run_waits_for_the_install_of_the_first():
    building, waiting = Event(), Event()

    def build(folder):
        building.set()
        assert waiting.wait(30)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(installed, "toy", [], build, print)
        assert building.wait(30)
        assert installed("toy", [], pytest.fail, lambda said: waiting.set()) == first.result()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_is_started_again(how):
    def hear_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    argv = [sys.executable, "-c", STALLED_INSTALL]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, preexec_fn=hear_sigint) as run:
        assert "building\n" in run.stdout
        run.send_signal(how)
        assert ("was interrupted" in run.stdout.read()) == (how == signal.SIGINT)
    folder = installed("toy", [], fill, print)
    assert {file.name for file in folder.iterdir()} == {"whole", ".complete"}


def test_a_missing_toolchain_is_named_and_leaves_nothing(cache):
    with pytest.raises(UsageError, match="toy needs `no-such-compiler`, which is not on PATH"):
        installed("toy", [], lambda _: require_program("no-such-compiler", "toy", "Get it."), print)
    assert not installs(cache)


def test_a_cache_that_cannot_be_made_names_the_setting(cache):
    cache.write_text("a file")
    with pytest.raises(UsageError, match="MCP_SPARRING_CACHE chooses another folder"):
        installed("toy", [], fill, print)


@pytest.mark.parametrize(
    ("spec", "settings", "said"),
    [
        ("fastmpc", {}, "Did you mean 'fastmcp'"),
        ("fastmcp@latest", {}, "needs an exact release"),
        ("fastmcp@4.x", {}, "names no release"),
        ("fastmcp@2.13.0", {}, "needs 2.14.0 or later"),
        ("fastmcp", {"extra": ["--index-url=x"]}, "--with takes a package"),
        ("fastmcp", {"environment": Path("absent")}, "does not exist"),
        ("fastmcp", {"environment": Path()}, "not a Python interpreter"),
        ("fastmcp", {"environment": Path(), "extra": ["rich"]}, "--with cannot add to --client-env"),
        ("fastmcp@4.0.4", {"environment": Path()}, "already decides the release"),
        ("mine.py", {}, "names no class"),
        ("mine.py:Mine", {}, "there is no file"),
    ],
)
def test_bad_input_is_refused_before_any_install(cache, spec, settings, said):
    with pytest.raises(UsageError, match=said):
        resolve(spec, **settings, progress=pytest.fail)
    assert not cache.exists()


def test_the_bare_python_sdk_is_the_one_beside_the_suite():
    assert resolve("python-sdk", progress=pytest.fail).argv[0] == sys.executable


@pytest.mark.parametrize("named", ["project", "project/.venv", "project/.venv/bin/python"])
def test_client_env_uses_the_users_environment_if_it_has_the_client(tmp_path, named):
    own = tmp_path / "project/.venv"
    venv.create(own, symlinks=True)
    with pytest.raises(UsageError, match="has no fastmcp"):
        resolve("fastmcp", environment=Path(named), progress=pytest.fail)

    record = next(own.glob("lib/*/site-packages")) / "fastmcp-4.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: fastmcp\nVersion: 4.0\n")
    assert resolve("fastmcp", environment=Path(named), progress=pytest.fail).argv[0] == str(
        own / "bin/python"
    )


def test_client_env_refuses_a_program_that_does_not_start():
    Path("python").write_text("#!/no/such/interpreter\n")
    os.chmod("python", 0o755)
    with pytest.raises(UsageError, match="does not start"):
        resolve("fastmcp", environment=Path("python"), progress=pytest.fail)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "extra", "said"),
    [("python-sdk@1.999.0", [], "no version of mcp==1.999.0"), ("python-sdk@1.30.0", ["anyio<1"], "anyio")],
)
def test_an_install_that_cannot_work_says_why_and_leaves_nothing(cache, spec, extra, said):
    with pytest.raises(UsageError, match=f"(?s)Could not install {spec}.*{said}"):
        resolve(spec, extra=extra, progress=print)
    assert not installs(cache)


@pytest.mark.slow
@pytest.mark.parametrize(("extra", "pydantic"), [([], "2.11."), (["pydantic==2.10.6"], "2.10.6")])
def test_an_old_release_gets_the_bounds_that_it_needs_unless_the_user_pins(extra, pydantic):
    launch = resolve("python-sdk@1.9.0", extra=extra, progress=print)
    assert hello(launch)["version"] == "1.9.0"
    assert evaluate(launch, "pydantic", "pydantic.VERSION").startswith(pydantic)


@pytest.mark.slow
def test_a_rebuilt_wheel_is_installed_again():
    Path("mine.py").touch()
    for build in ("1", "2"):
        with zipfile.ZipFile("toy-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("toy.py", f"BUILD = {build}")
            wheel.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
            wheel.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr("toy-1.dist-info/RECORD", "")
        launch = resolve("mine.py:Mine", extra=[wheel.filename], progress=print)
        assert evaluate(launch, "toy", "toy.BUILD") == build


@pytest.mark.slow
def test_a_checkout_is_run_as_it_is_edited():
    source = Path("checkout/src/fastmcp.py")
    source.parent.mkdir(parents=True)
    source.write_text("STATE = 'before'")
    Path("checkout/pyproject.toml").write_text('[project]\nname = "fastmcp"\nversion = "5"\n')
    resolve("fastmcp", environment=Path("checkout"), progress=print)
    source.write_text("STATE = 'after'")
    launch = resolve("fastmcp", environment=Path("checkout"), progress=pytest.fail)
    assert evaluate(launch, "fastmcp", "fastmcp.STATE") == "after"
