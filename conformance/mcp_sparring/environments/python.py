"""Python clients, each in a virtual environment that uv makes."""

import os
import platform
import re
import site
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from uv import find_uv_bin

from mcp_sparring.clients.launch import Launch, python_launch
from mcp_sparring.environments.cache import (
    InstallError,
    fingerprint,
    installed,
    require_program,
    run_installer,
)
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.environments.registries import registries
from mcp_sparring.errors import UsageError

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_LOCAL = re.compile(r"\..*|[^:@]*(/.*|\.whl|\.tar\.gz)")


def launch(wanted: Wanted) -> Launch:
    """A bundled adapter. Its settings are `adapter`, `extras`, `oldest`, `needs`, `preinstalled`, `forks`."""
    client = wanted.client
    adapter = f"mcp_sparring.adapters.{client.folder.name}.{client.settings['adapter']}"
    forks = client.settings.get("forks", False) and sys.platform == "linux"
    return replace(python_launch(adapter, _interpreter(wanted)), forks=forks)


def program(wanted: Wanted) -> list[str]:
    """A bundled agent. Its setting `script` names its command, and `python` the Pythons that it runs on."""
    return [str(Path(_interpreter(wanted)).with_name(wanted.client.settings["script"]))]


def _interpreter(wanted: Wanted) -> str:
    client = wanted.client
    extras = f"[{','.join(client.settings['extras'])}]" if "extras" in client.settings else ""
    if wanted.environment:
        python = _users_interpreter(wanted.environment, extras, wanted.progress)
        _require_package(python, client.package)
    elif client.settings.get("preinstalled") and not (wanted.version or wanted.extra):
        python = sys.executable
    else:
        requirement = f"{client.package}{extras}=={wanted.release}"
        pins = sorted(_pins(wanted))
        pythons = client.settings.get("python", "")
        base = sys.executable if platform.python_version() in SpecifierSet(pythons) else pythons
        python = _install(
            wanted.label, [requirement, *pins], wanted.progress, release=Requirement(requirement), base=base
        )
    return python


def launch_own(
    spec: str, extra: Sequence[str], environment: Path | None, progress: Callable[[str], None]
) -> Launch:
    """A user's adapter, found from the current folder."""
    place, _, name = spec.rpartition(":")
    if not (place and name.isidentifier()):
        raise UsageError(f"--client {spec} names no class. Write module:Class or file.py:Class.")
    if place.endswith(".py"):
        file = Path(place).expanduser().absolute()
        if not file.is_file():
            raise UsageError(f"--client {spec}: there is no file {file}.")
        place = str(file)
    elif not all(part.isidentifier() for part in place.split(".")):
        raise UsageError(f"--client {spec}: {place!r} is neither a module nor a .py file.")

    if environment:
        python = _users_interpreter(environment, "", progress)
    else:
        python = (
            _install("packages", sorted(extra), progress, beneath=_own_sites()) if extra else sys.executable
        )
    # The adapter starts in another folder, where relative entries would lead nowhere.
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    search = os.pathsep.join(map(os.path.abspath, [os.curdir, *inherited]))
    return python_launch(f"{place}:{name}", python, {"PYTHONPATH": search})


def _release(wanted: Wanted) -> Version:
    client = wanted.client
    try:
        release = Version(wanted.release)
    except InvalidVersion:
        raise UsageError(f"{wanted.label} names no release. One is {client.name}@{client.release}.") from None
    if release < Version(oldest := client.settings.get("oldest", "0")):
        raise UsageError(f"{wanted.label} is too old. The {client.name} adapter needs {oldest} or later.")
    return release


def _pins(wanted: Wanted) -> list[str]:
    """The user's pins, and for other packages the bounds that an old release forgot to set."""
    release = _release(wanted)
    named = {re.split(r"[^\w.-]", pin)[0].lower() for pin in wanted.pins}
    needed = [
        pin
        for releases, pins in wanted.client.settings.get("needs", {}).items()
        if SpecifierSet(releases).contains(release, prereleases=True)
        for pin in pins
    ]
    return [*wanted.pins, *(pin for pin in needed if Requirement(pin).name not in named)]


def _users_interpreter(place: Path, extras: str, progress: Callable[[str], None]) -> str:
    for python in (place, place / "bin/python", place / ".venv/bin/python"):
        if python.is_file() and os.access(python, os.X_OK):
            return str(python)
    project = [place / name for name in _PROJECT_FILES if (place / name).is_file()]
    if not project:
        raise UsageError(
            f"--client-env names {place}, which is not a Python interpreter, a virtual environment "
            "or a checkout with a pyproject.toml."
        )
    return _install(place.name, ["--editable", f"{place}{extras}"], progress, checkout=fingerprint(project))


def _require_package(python: str, package: str) -> None:
    probe = "import importlib.metadata, sys; importlib.metadata.version(sys.argv[1])"
    failure = (
        f"--client-env: {python} has no {package}. Install it there, or name the environment that has it."
    )
    try:
        run_installer([python, "-c", probe, package], cwd=Path.cwd(), failure=failure)
    except InstallError:
        raise UsageError(failure) from None
    except OSError as error:
        raise UsageError(f"--client-env: {python} does not start: {error.strerror}.") from error


def _uv() -> str:
    try:
        return find_uv_bin()
    except FileNotFoundError:
        return require_program("uv", "Installing a Python client", "Run `pip install --force-reinstall uv`.")


def _own_sites() -> list[str]:
    """Where the packages beside the suite are."""
    return [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]


def _sites(folder: Path) -> list[str]:
    return list(map(str, folder.glob("lib/*/site-packages")))


def _install(
    label: str,
    arguments: list[str],
    progress: Callable[[str], None],
    *,
    release: Requirement | None = None,
    checkout: str = "",
    beneath: Sequence[str] = (),
    base: str = sys.executable,
) -> str:
    """`checkout` is the fingerprint of a project that is installed with all its own settings for uv.

    The packages in the folders `beneath` can be imported too, after those that are installed here.
    `base` is an interpreter, or the versions among which uv finds or fetches one.
    """
    sources = registries()
    # A wheel or a project of the user's may be named by a relative path, and be rebuilt under it.
    local = [Path(argument).absolute() for argument in arguments if _LOCAL.fullmatch(argument)]
    key = [*arguments, *map(str, local), fingerprint(filter(Path.is_file, local)), checkout, *beneath]

    def build(folder: Path) -> None:
        import tomlkit

        # Not in the cache, which CI may keep: a registry's address can hold a password.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".toml") as config:
            config.write(tomlkit.dumps(sources.config))
            config.flush()
            uv = [_uv()] if checkout else [_uv(), "--config-file", config.name]
            failure, env = (
                f"Could not install {label}.",
                sources.environment if checkout else sources.isolated,
            )
            run_installer([*uv, "venv", "--python", base, folder], cwd=Path.cwd(), failure=failure, env=env)
            options = ["--compile-bytecode", "--python", str(folder / "bin/python"), *sources.flags]
            run_installer(
                [*uv, "pip", "install", *options, *arguments],
                cwd=Path.cwd(),
                failure=f"{failure} Check that the release exists and that --with does not conflict with it.",
                env=env,
            )
        if beneath:
            lines = "".join(f"import site; site.addsitedir({place!a})\n" for place in beneath)
            Path(_sites(folder)[0], "zz_beneath.pth").write_text(lines, encoding="ascii")

    def is_right(folder: Path) -> bool:
        if release is None:
            return True
        found = distributions(name=release.name, path=_sites(folder))
        return [release.specifier.contains(each.version, prereleases=True) for each in found] == [True]

    # A virtual environment dies with the interpreter that it was made from.
    folder = installed(label, [*key, sources.key, sys.base_prefix, sys.version], build, progress, is_right)
    return str(folder / "bin/python")
