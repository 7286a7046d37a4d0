"""Turns a `--client` into a command line, and installs the client where that is needed.

A manifest's `toolchain` names a module of this package that has `launch(wanted: Wanted) -> Launch`.
"""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from mcp_sparring.driver.launch import Launch
from mcp_sparring.environments.manifest import BundledClient, Wanted, bundled
from mcp_sparring.errors import UsageError, unknown

__all__ = ["BundledClient", "Wanted", "bundled", "resolve"]

# A tag or a range would keep its first meaning in the cache for ever.
_RELEASE = re.compile(r"v?(\d[\w.+!-]*)", re.ASCII)


def resolve(
    spec: str,
    *,
    extra: Sequence[str] = (),
    environment: Path | None = None,
    progress: Callable[[str], None],
) -> Launch:
    """How to start `NAME`, `NAME@VERSION`, `module:Class` or `file.py:Class`.

    `extra` holds further packages to install, and `environment` is the user's own in place of an install.
    """
    spec, packages = spec.strip(), tuple(package.strip() for package in extra)
    for package in packages:
        if not package or package.startswith("-"):
            raise UsageError(f"--with takes a package, such as 'pydantic==2.11.7', not {package!r}.")
    if environment is not None:
        # Not resolved: a virtual environment's interpreter is a link that leads out of it.
        environment = environment.expanduser().absolute()
        if not environment.exists():
            raise UsageError(f"--client-env names {environment}, which does not exist.")
        if packages:
            raise UsageError(f"--with cannot add to --client-env. Install {packages[0]} there yourself.")

    name, at, version = spec.partition("@")
    clients = bundled()
    if name not in clients and (":" in spec or spec.endswith(".py")):
        from mcp_sparring.environments.python import launch_own

        return launch_own(spec, packages, environment, progress)
    if spec.endswith((".js", ".mjs", ".cjs")):
        raise UsageError(f"An adapter in JavaScript is named with --client-command 'node {spec}'.")
    if name not in clients:
        raise UsageError(
            f"{unknown('client', name, clients)} One release is NAME@VERSION, "
            "and an adapter of your own is module:Class or file.py:Class."
        )
    client = clients[name]
    release = _RELEASE.fullmatch(version)
    if at and not release:
        raise UsageError(f"{spec!r} needs an exact release after the @, such as {name}@{client.release}.")
    if at and environment is not None:
        raise UsageError(f"--client-env already decides the release. Use --client {name} without @{version}.")
    wanted = Wanted(client, release[1] if release else None, packages, environment, progress)
    launch: Launch = import_module(f"{__name__}.{client.toolchain}").launch(wanted)
    return launch
