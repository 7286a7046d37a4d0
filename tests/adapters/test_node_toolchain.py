"""Installing JavaScript clients, or finding them in a user's project."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.environments import resolve
from mcp_sparring.errors import UsageError

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs `node` on PATH")


def launch(spec, **more):
    return resolve(spec, **{"progress": print, **more})


def greet(found):
    request = '{"id": 1, "op": "hello", "params": {"protocol": 1}}\n'
    return subprocess.run(found.argv, input=request, capture_output=True, text=True)


def hello(found):
    return Hello(**json.loads(greet(found).stdout)["result"])


def project_of(found):
    return Path(found.argv[-2])


def write_package(folder, **manifest):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps(manifest), encoding="utf-8-sig")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SPARRING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    """Puts a shell script in front of a program of the toolchain."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(program, script):
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
        return tmp_path / program

    return write


def test_a_missing_node_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=r"needs `node`.*Install Node\.js 20"):
        launch("typescript-sdk")


def test_an_old_node_is_refused(shadow):
    shadow("node", "echo 18.19.0 /usr/bin/node")
    with pytest.raises(UsageError, match=r"cannot run on Node 18\.19\.0"):
        launch("typescript-sdk")


def test_a_client_that_asks_for_a_newer_node_gets_a_warning(shadow, tmp_path):
    shadow("node", "echo 20.1.0 /usr/bin/node")
    write_package(tmp_path, name="@ai-sdk/mcp", version="2.0.0", engines={"node": ">=22"})
    said = []
    launch("ai-sdk", environment=tmp_path, progress=said.append)
    assert "asks for Node 22 or later, and this is Node 20" in said[0]


@needs_node
@pytest.mark.parametrize(
    ("spec", "extra", "message"),
    [
        ("typescript-sdk@1.10.0", [], "works with 1.11.0 and later"),
        ("typescript-sdk@1.30", [], "not an exact release"),
        ("typescript-sdk", ["zod==4"], "--with takes an npm package"),
        ("typescript-sdk", ["missing.tgz"], "missing.tgz, which does not exist"),
        ("ai-sdk", ["@ai-sdk/mcp@1.0.0"], "Use ai-sdk@VERSION"),
    ],
)
def test_a_bad_request_installs_nothing(cache, spec, extra, message):
    with pytest.raises(UsageError, match=message):
        launch(spec, extra=extra)
    assert not cache.exists()


@needs_node
def test_a_project_without_the_client_is_refused(tmp_path):
    write_package(tmp_path, name="other")
    with pytest.raises(UsageError, match="Run `npm install` there"):
        launch("ai-sdk", environment=tmp_path)


@needs_node
def test_a_checkout_that_is_not_built_says_so(tmp_path):
    write_package(tmp_path, name="@ai-sdk/mcp", version="2.0.0", exports={".": "./dist/index.js"})
    assert "build it first" in greet(launch("ai-sdk", environment=tmp_path)).stderr


@pytest.mark.slow
@needs_node
@pytest.mark.parametrize(
    ("spec", "newest_revision", "has", "lacks"),
    [
        ("typescript-sdk@1.11.0", "2025-03-26", "caller-pages", "elicitation"),
        ("typescript-sdk@1.32.3", "2025-11-25", "oauth-client-credentials", "subscriptions"),
        ("typescript-sdk@2.6.0", "2026-07-28", "subscriptions", "caller-pages"),
        ("ai-sdk@1.0.46", "2025-11-25", "oauth", "sampling"),
        ("ai-sdk@2.0.108", "2026-07-28", "elicitation", "roots"),
    ],
)
def test_a_release_declares_what_it_has(spec, newest_revision, has, lacks):
    said = hello(launch(spec))
    assert (f"{said.name}@{said.version}", max(said.revisions)) == (spec, newest_revision)
    assert {has} <= set(said.features) <= set(FEATURES) - {lacks}


@pytest.mark.slow
@needs_node
def test_a_users_project_or_checkout_decides_the_release():
    project = project_of(launch("typescript-sdk@1.32.3"))
    for place in (project, project / "node_modules/@modelcontextprotocol/sdk"):
        assert hello(launch("typescript-sdk", environment=place)).version == "1.32.3"


@pytest.mark.slow
@needs_node
def test_with_replaces_the_clients_own_copy_of_a_package(cache):
    project = project_of(launch("typescript-sdk@1.11.0", extra=["zod@3.24.2"]))
    copies = project.glob("**/node_modules/zod/package.json")
    assert [json.loads(copy.read_bytes())["version"] for copy in copies] == ["3.24.2"]


@pytest.mark.slow
@needs_node
def test_an_unknown_release_leaves_no_folder(cache):
    with pytest.raises(UsageError, match=r"@modelcontextprotocol/sdk has no release 1\.99\.99"):
        launch("typescript-sdk@1.99.99")
    assert not list(filter(Path.is_dir, cache.iterdir()))


@pytest.mark.slow
@needs_node
def test_an_install_that_was_killed_starts_again_and_then_stays(cache, shadow):
    npm = shadow("npm", "mkdir node_modules; kill -9 $$")
    with pytest.raises(UsageError, match="Could not install ai-sdk"):
        launch("ai-sdk@1.0.46")
    npm.unlink()
    first = launch("ai-sdk@1.0.46")
    assert hello(first).version == "1.0.46"
    shadow("npm", "exit 1")
    assert launch("ai-sdk@1.0.46") == first
