"""Python installs, from a folder of made-up wheels and with no network."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest

from mcp_sparring.environments import resolve
from mcp_sparring.environments.cache import installed
from mcp_sparring.environments.registries import registries
from mcp_sparring.errors import UsageError
from suite.test_environments import evaluate, fill, installs

SPEC = "swarms@16.0.3"
OWN_INDEX = 'no-index = true\nfind-links = ["wheels"]\n'


def wheel(name, version, requires=""):
    with zipfile.ZipFile(f"wheels/{name}-{version}-py3-none-any.whl", "w") as file:
        info = f"{name}-{version}.dist-info"
        file.writestr(f"{name}.py", f"VERSION = {version!r}")
        file.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        file.writestr(f"{info}/RECORD", "")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "MCP_SPARRING_CACHE": tmp_path / "cache",
        "HOME": tmp_path / "home",
        "UV_OFFLINE": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    Path("wheels").mkdir()
    for version in ("16.0.2", "16.0.3"):
        wheel("swarms", version, "Requires-Dist: toy\n")
    for version in ("1", "2"):
        wheel("toy", version)
    return tmp_path / "cache"


def versions():
    return evaluate(
        resolve(SPEC, extra=["toy"], progress=print), "swarms, toy", "swarms.VERSION, toy.VERSION"
    )


OVERRIDES = 'override-dependencies = ["swarms==16.0.2", "toy==1"]\n'


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"pyproject.toml": f"[tool.uv]\n{OWN_INDEX}{OVERRIDES}"}, {}),
        ({"uv.toml": f'{OWN_INDEX}constraint-dependencies = ["toy==1"]\n[pip]\nno-deps = true'}, {}),
        ({"uv.toml": OWN_INDEX, "home/.config/uv/uv.toml": OVERRIDES}, {}),
        ({"uv.toml": OWN_INDEX, "pins.txt": "swarms==16.0.2\ntoy==1"}, {"UV_OVERRIDE": "pins.txt"}),
        ({"home/.config/pip/pip.conf": "[global]\nno-index = yes\n[install]\nfind-links =\n  wheels"}, {}),
        ({}, {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels absent"}),
    ],
)
def test_the_release_comes_from_the_users_registry_whatever_else_is_set(monkeypatch, files, variables):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert versions() == "16.0.3 2"


def test_a_cache_that_holds_another_release_is_filled_again(cache):
    Path("uv.toml").write_text(OWN_INDEX)
    versions()
    [site] = cache.glob("*/lib/*/site-packages")
    shutil.rmtree(site)
    zipfile.ZipFile("wheels/swarms-16.0.2-py3-none-any.whl").extractall(site)
    assert versions() == "16.0.3 2"


def test_an_install_of_another_release_is_refused_and_not_kept(cache):
    with pytest.raises(UsageError, match="chose another release"):
        installed("toy@1", [], fill, print, lambda _: False)
    assert not installs(cache)


def test_with_adds_to_the_installed_packages_for_an_adapter_of_ones_own():
    Path("uv.toml").write_text(OWN_INDEX)
    Path("mine.py").touch()
    wheel("iniconfig", "99")
    launch = resolve("mine.py:Mine", extra=["toy", "iniconfig"], progress=print)
    assert evaluate(launch, "toy, iniconfig, tomlkit", "toy.VERSION, iniconfig.VERSION") == "2 99"


def test_pips_index_is_used_unless_uv_has_one_and_its_password_is_no_part_of_the_key(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", address := "https://me:hunter2@registry.test/simple")
    assert registries().environment["UV_DEFAULT_INDEX"] == address
    assert "//registry.test" in registries().key
    Path("uv.toml").write_text(OWN_INDEX)
    assert "UV_DEFAULT_INDEX" not in registries().environment
