"""Turns a `--client` into a command line, and installs the client where that is needed.

A manifest's `toolchain` names a module of this package that has `launch(wanted: Wanted) -> Launch`. One that
can install an agent also has `program(wanted: Wanted) -> list[str]`.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.manifest import BundledClient, Wanted, bundled
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.settings import Settings

__all__ = ["BundledClient", "Wanted", "bundled", "launch_of", "names_an_agent", "resolve"]

_AGENT_FILES = (".yaml", ".yml", ".json")
# A tag or a range would keep its first meaning in the cache for ever.
_RELEASE = re.compile(r"v?(\d[\w.+!-]*)", re.ASCII)


def resolve(
    spec: str,
    *,
    extra: Sequence[str] = (),
    environment: Path | None = None,
    progress: Callable[[str], None],
) -> Launch:
    """How to start `NAME`, `NAME@VERSION`, `module:Class`, `file.py:Class` or an agent file.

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
    if spec.endswith(_AGENT_FILES):
        from mcp_sparring.environments.agents import launch_own_agent

        return launch_own_agent(Path(spec).expanduser(), packages, environment)
    if spec.endswith((".js", ".mjs", ".cjs")):
        raise UsageError(f"An adapter in JavaScript is named with --client-command 'node {spec}'.")
    if name not in clients:
        raise UsageError(
            f"{unknown('client', name, clients)} One release is NAME@VERSION, "
            "an adapter of your own is module:Class or file.py:Class, and an agent is FILE.yaml."
        )
    client = clients[name]
    release = _RELEASE.fullmatch(version)
    if at and not release:
        raise UsageError(f"{spec!r} needs an exact release after the @, such as {name}@{client.release}.")
    if at and environment is not None:
        raise UsageError(f"--client-env already decides the release. Use --client {name} without @{version}.")
    wanted = Wanted(client, release[1] if release else None, packages, environment, progress)
    module = "agents" if client.is_agent else client.toolchain
    launch: Launch = import_module(f"{__name__}.{module}").launch(wanted)
    return replace(launch, downloaded=environment is None)


def launch_of(settings: Settings, progress: Callable[[str], None]) -> Launch:
    """How to start the adapter that the settings name. This installs the client if need be."""
    if settings.client and settings.client_command:
        raise UsageError("Give either --client or --client-command, not both.")
    if not (settings.client or settings.client_command):
        raise UsageError(
            "Name a client, as in --client python-sdk. `mcp-sparring list clients` shows the bundled "
            "ones, and `mcp-sparring adapter new` starts an adapter for your own."
        )
    folder = settings.client_folder or os.getcwd()
    if settings.client:
        environment = Path(settings.client_env).expanduser().absolute() if settings.client_env else None
        with contextlib.chdir(folder):
            return resolve(settings.client, extra=settings.with_, environment=environment, progress=progress)
    if settings.with_ or settings.client_env:
        raise UsageError("--with and --client-env go with --client, not with --client-command.")
    try:
        argv = shlex.split(settings.client_command or "")
    except ValueError as error:
        raise UsageError(f"--client-command {settings.client_command!r} cannot be split: {error}.") from None
    if not argv:
        raise UsageError("--client-command is empty.")
    return Launch(argv, cwd=folder)


def names_an_agent(settings: Settings) -> bool:
    """Known before anything is installed."""
    spec = (settings.client or "").strip()
    client = bundled().get(spec.partition("@")[0])
    return client.is_agent if client else spec.endswith(_AGENT_FILES)
