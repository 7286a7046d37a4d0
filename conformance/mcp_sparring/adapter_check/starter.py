"""Writes a working adapter for its author to edit."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from mcp_sparring.errors import UsageError

_STARTERS = Path(__file__).parent / "starters"
_JAVASCRIPT_KIT = Path(__file__).parent.parent / "kit.mjs"


@dataclass(frozen=True)
class Starter:
    """What was written, and the commands that try it."""

    files: list[Path]
    next_steps: list[str]


def write_starter(path: Path) -> Starter:
    """Write the starter in the language that the suffix names. No file is ever replaced."""
    if path.suffix not in (".py", ".mjs", ".yaml"):
        raise UsageError(f"{path} must end in .py for Python, .mjs for JavaScript, or .yaml for an agent.")
    sources = {path: _STARTERS / f"adapter{path.suffix}"}
    if path.suffix != ".mjs":
        setup, client = [], ["--client", f"{path}:MyClient" if path.suffix == ".py" else str(path)]
    else:
        kit = path.with_name(_JAVASCRIPT_KIT.name)
        if path == kit:
            raise UsageError(f"{path} is the name of the kit that the adapter imports. Choose another.")
        # An earlier adapter in the same folder has brought the kit.
        if not (kit.is_file() and kit.read_bytes() == _JAVASCRIPT_KIT.read_bytes()):
            sources[kit] = _JAVASCRIPT_KIT
        setup = ["npm install @modelcontextprotocol/client"]
        client = ["--client-command", shlex.join(["node", str(path)])]

    for target in sources:
        if target.exists() or target.is_symlink():
            raise UsageError(f"{target} exists, so nothing was written. Move it, or choose another place.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for target, source in sources.items():
            with target.open("xb") as file:
                file.write(source.read_bytes())
    except OSError as error:
        raise UsageError(f"Could not write {path}: {error}") from error
    commands = [f"mcp-sparring {command} {shlex.join(client)}" for command in ("adapter check", "run")]
    return Starter(list(sources), [*setup, *commands])
