"""JavaScript clients, each in a project that npm fills."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.cache import (
    InstallError,
    fingerprint,
    installed,
    require_program,
    run_installer,
)
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.errors import UsageError

_OLDEST_NODE = 20
_GET_NODE = f"Install Node.js {_OLDEST_NODE} or later, which comes with npm, from https://nodejs.org."
_PIN = re.compile(r"(?P<name>(?:@[\w.-]+/)?[\w.-]+)(?:@(?P<range>.+))?", re.ASCII)
#: The user's settings for these would send the install elsewhere, or nowhere.
_HERE = ["--global=false", "--location=project", "--dry-run=false", "--package-lock-only=false"]
_PATH = re.compile(r"[./~].*|[^@:]+\.tgz")


@dataclass(frozen=True)
class _Node:
    path: str
    major: int


def launch(wanted: Wanted) -> Launch:
    """A bundled adapter. Its optional settings are `oldest`, a release, and `former`, an earlier package."""
    node, project, manifest = _prepared(wanted)
    adapter = wanted.client.folder / "adapter.mjs"
    return Launch(
        [node.path, "--experimental-import-meta-resolve", str(adapter), str(project), manifest["name"]]
    )


def program(wanted: Wanted) -> list[str]:
    """A bundled agent. Its setting `native` is a pattern for a program that an install script would link."""
    node, project, manifest = _prepared(wanted)
    if pattern := wanted.client.settings.get("native"):
        for found in sorted((project / "node_modules").glob(pattern), key=lambda path: len(str(path))):
            return [str(found)]
        raise UsageError(f"{wanted.label} has no program for this platform: nothing matches {pattern}.")
    scripts = manifest["bin"]
    package = project if _read_manifest(project) == manifest else project / "node_modules" / manifest["name"]
    return [node.path, str(package / (scripts if isinstance(scripts, str) else next(iter(scripts.values()))))]


def _prepared(wanted: Wanted) -> tuple[_Node, Path, dict[str, Any]]:
    """Node, the project that has the client, and the client's manifest."""
    node = _find_node(wanted.label)
    if wanted.environment:
        project = wanted.environment if wanted.environment.is_dir() else wanted.environment.parent
        manifest = _users_package(wanted, project)
        _require_supported(wanted, manifest.get("version", wanted.release))
    else:
        _require_supported(wanted, wanted.release)
        package = _package_of_release(wanted)
        project = _install(wanted, package)
        manifest = _read_manifest(project / "node_modules" / package)
    # Only a warning, as in npm: a package often runs on an older Node than it promises to.
    needed = re.fullmatch(r">=\s*(\d+)[\d.]*", manifest.get("engines", {}).get("node", ""))
    if needed and node.major < int(needed[1]):
        wanted.progress(
            f"{manifest['name']} asks for Node {needed[1]} or later, and this is Node {node.major}. "
            "Confirm any failure on a newer Node before you report it."
        )
    return node, project, manifest


def _find_node(label: str) -> _Node:
    # A version manager's shim needs the user's HOME, which the adapter will not have: ask for the real one.
    output = run_installer(
        [require_program("node", label, _GET_NODE), "-p", "process.versions.node + ' ' + process.execPath"],
        cwd=Path.cwd(),
        failure=f"{label} needs a working `node`. {_GET_NODE}",
        env={"NODE_OPTIONS": ""},
    )
    found = re.search(r"^((\d+)\.\S+) (.+)$", output, re.MULTILINE)
    if not found:
        raise UsageError(f"The `node` on PATH did not tell its version. {_GET_NODE}")
    if int(found[2]) < _OLDEST_NODE:
        raise UsageError(f"{label} cannot run on Node {found[1]} ({found[3]}). {_GET_NODE}")
    return _Node(found[3], int(found[2]))


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _require_supported(wanted: Wanted, release: str) -> None:
    name = wanted.client.name
    if not re.match(r"\d+\.\d+\.\d+", release):
        raise UsageError(f"{name}@{release} is not an exact release, such as {name}@{wanted.client.release}.")
    oldest = wanted.client.settings.get("oldest", "0.0.0")
    if _numbers(release) < _numbers(oldest):
        raise UsageError(f"The {name} adapter works with {oldest} and later, not with {release}.")


def _package_of_release(wanted: Wanted) -> str:
    former = wanted.client.settings.get("former")
    if former and _numbers(wanted.release) < _numbers(former["before"]):
        return str(former["package"])
    return wanted.client.package


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "package.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError) as error:
        raise UsageError(f"Could not read {path}: {error}") from error


def _users_package(wanted: Wanted, project: Path) -> dict[str, Any]:
    """The manifest of the client, as code in `project` would import it."""
    former = wanted.client.settings.get("former")
    names = [wanted.client.package, *([former["package"]] if former else [])]
    above = [project.resolve(), *project.resolve().parents]
    for folder in [project, *(folder / "node_modules" / name for folder in above for name in names)]:
        manifest = _read_manifest(folder)
        if manifest.get("name") in names:
            return manifest
    raise UsageError(
        f"--client-env names {project}, which neither is {' or '.join(names)} nor has it in node_modules. "
        "Run `npm install` there, or in a monorepo name the package's own folder."
    )


def _install(wanted: Wanted, package: str) -> Path:
    local = sorted(Path(pin).expanduser().absolute() for pin in wanted.pins if _PATH.fullmatch(pin))
    pins = dict(_parse_pin(pin) for pin in sorted(wanted.pins) if not _PATH.fullmatch(pin))
    for path in local:
        if not path.exists():
            raise UsageError(f"--with names {path}, which does not exist.")
    if package in pins:
        raise UsageError(f"--with cannot choose the release of {package}. Use {wanted.client.name}@VERSION.")
    # Without the overrides, npm would quietly give the client a copy of its own beside the pinned one.
    project = json.dumps({"dependencies": {package: wanted.release, **pins}, "overrides": pins}, indent=2)

    def build(folder: Path) -> None:
        npm = require_program("npm", wanted.label, _GET_NODE)
        (folder / "package.json").write_text(project, encoding="utf-8")
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        try:
            run_installer(
                [npm, "install", "--prefix", folder, "--ignore-scripts", *_HERE, *quiet, *local],
                cwd=folder,
                failure=f"Could not install {wanted.label}.",
            )
        except InstallError as error:
            raise _explained(error, wanted, package) from None

    key = [project, *map(str, local), fingerprint(filter(Path.is_file, local))]

    def is_right(folder: Path) -> bool:
        return bool(_read_manifest(folder / "node_modules" / package).get("version") == wanted.release)

    return installed(wanted.label, key, build, wanted.progress, is_right)


def _parse_pin(pin: str) -> tuple[str, str]:
    parts = _PIN.fullmatch(pin)
    if not parts:
        raise UsageError(f"--with takes an npm package, such as zod@4.1.8, or a path, not {pin!r}.")
    return parts["name"], parts["range"] or "*"


def _explained(error: InstallError, wanted: Wanted, package: str) -> UsageError:
    if f"No matching version found for {package}@" in error.output:
        return UsageError(
            f"{package} has no release {wanted.release}. `npm view {package} versions` lists its releases."
        )
    if "E404" in error.output and f"'{package}@" in error.output:
        return UsageError(
            f"Your npm registry does not serve {package}. "
            "--client-env can name a project that has it, or a built checkout."
        )
    return error
