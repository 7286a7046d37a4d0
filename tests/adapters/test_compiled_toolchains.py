"""What the Go, Maven and Cargo toolchains refuse, and what they leave in the cache."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mcp_sparring.environments import bundled, resolve
from mcp_sparring.errors import UsageError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SPARRING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def refusal(spec, **options):
    with pytest.raises(UsageError) as caught:
        resolve(spec, progress=print, **options)
    return str(caught.value)


def installs(cache):
    return [path for path in cache.glob("*") if path.is_dir()]


@pytest.mark.parametrize(
    ("client", "program"),
    [("go-sdk", "`go`"), ("sttp-ai", "`java`"), ("java-sdk", "`java`"), ("rust-sdk", "`cargo`")],
)
def test_a_missing_toolchain_is_named(client, program, cache, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert f"needs {program}, which is not on PATH" in refusal(client)
    assert not installs(cache)


@pytest.mark.parametrize(
    ("spec", "extra", "advice"),
    [
        ("go-sdk@1.9", [], "needs a whole version"),
        ("go-sdk", ["golang.org/x/oauth2@latest"], "a Go module and its version"),
        ("sttp-ai", ["circe-core"], "GROUP:ARTIFACT:VERSION"),
        ("sttp-ai", ["a:b:1</version>"], "GROUP:ARTIFACT:VERSION"),
        ("sttp-ai", ["com.softwaremill.sttp.ai:mcp_3:0.7.0"], "sttp-ai@VERSION"),
        ("rust-sdk@3.16", [], "needs a whole version"),
        ("rust-sdk", ["sse-stream@0.2"], "a crate and its version"),
        ("rust-sdk", ["rmcp@3.15.0"], "rust-sdk@VERSION"),
    ],
)
def test_a_vague_release_or_pin_is_refused(spec, extra, advice):
    assert advice in refusal(spec, extra=extra)


def test_a_checkout_of_another_module_is_refused(tmp_path):
    (tmp_path / "go.mod").write_text("module github.com/modelcontextprotocol/go-sdk-fork\n")
    assert "has no go.mod for the module" in refusal("go-sdk", environment=tmp_path)


@pytest.mark.parametrize(
    ("manifest", "advice"),
    [
        ('\ufeff[package]\r\nname = "rmcp-fork"\r\n', "has no Cargo.toml for the crate rmcp"),
        ('[workspace]\nmembers = [".", "crates/*", "/elsewhere"]\n', "has no Cargo.toml for the crate rmcp"),
        ("[package", "is not valid TOML"),
    ],
)
def test_a_checkout_of_another_crate_is_refused(manifest, advice, tmp_path):
    (tmp_path / "Cargo.toml").write_bytes(manifest.encode())
    assert advice in refusal("rust-sdk", environment=tmp_path)


def test_a_folder_without_jars_is_refused(tmp_path):
    assert "holds no jar" in refusal("sttp-ai", environment=tmp_path)


def test_a_class_path_is_the_last_line_of_its_file_and_must_exist(tmp_path):
    (tmp_path / "here.jar").touch()
    listing = tmp_path / "classpath.txt"
    listing.write_bytes("\ufeff[info] welcome to sbt\r\nhere.jar:gone.jar\r\n\r\n".encode())
    assert "gone.jar', which does not exist" in refusal("sttp-ai", environment=listing)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("go-sdk@1.0.999", "Check that the release exists"),
        ("sttp-ai@0.0.999", "do not serve"),
        ("java-sdk@2.2.999", "do not serve"),
        ("rust-sdk@3.16.999", "Check that the release exists"),
    ],
)
def test_an_unknown_release_leaves_nothing_behind(spec, advice, cache):
    assert advice in refusal(spec)
    assert not installs(cache)


@pytest.mark.slow
def test_a_go_checkout_is_built_again_when_it_changes(tmp_path):
    client = bundled()["go-sdk"]
    released = resolve("go-sdk", progress=print).argv[0]
    where = ["go", "list", "-m", "-f={{.Dir}}", client.package]
    source = subprocess.check_output(where, cwd=released.removesuffix("adapter"), text=True).strip()
    checkout = shutil.copytree(source, tmp_path / "my checkout@2", copy_function=shutil.copyfile)
    subprocess.run(["chmod", "-R", "u+w", checkout], check=True)

    def start():
        argv = resolve("go-sdk", environment=checkout, progress=print).argv
        return subprocess.run(argv, input="", capture_output=True, text=True, check=True).stderr

    assert start() == ""
    (checkout / "mcp/edit.go").write_text('package mcp\nfunc init() { println("edited") }\n')
    assert start() == "edited\n"


@pytest.mark.slow
def test_a_member_of_a_cargo_workspace_is_built_again_when_it_changes(tmp_path, monkeypatch):
    # The usual cache, which has the dependencies compiled.
    monkeypatch.undo()
    released = Path(resolve("rust-sdk", progress=print).argv[0]).parents[1]
    listed = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=released))
    manifest = next(each["manifest_path"] for each in listed["packages"] if each["name"] == "rmcp")
    crate = shutil.copytree(Path(manifest).parent, tmp_path / "my checkout/crates/rmcp")
    (crate.parents[1] / "Cargo.toml").write_text('[workspace]\nmembers = ["crates/*"]\n')

    adapter, version = resolve("rust-sdk", environment=crate.parents[1], progress=print).argv
    (crate / "src/lib.rs").write_text('compile_error!("edited");')
    assert version == "checkout"
    assert "error: edited" in refusal("rust-sdk", environment=crate.parents[1])
    shutil.rmtree(Path(adapter).parents[1])
