"""How to start an adapter or an agent."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

KIT = Path(__file__).parents[1] / "kit" / "start.py"


@dataclass(frozen=True)
class Launch:
    """An adapter's command line, and what it adds to the environment."""

    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    #: Where it starts. By default that is an empty folder.
    cwd: str | None = None
    #: The client is not the user's own, so it gets only the variables that any program needs.
    downloaded: bool = False
    #: For a finished program in place of an adapter: its agent file. `argv` is then the program alone.
    agent: dict[str, Any] | None = None
    #: A Python adapter whose imports start no thread and remember nothing of HOME. One process can then do
    #: them for a whole run, and be copied.
    forks: bool = False
    #: The address of that process, while there is one.
    fork_server: str | None = None


def python_launch(target: str, python: str = sys.executable, env: dict[str, str] | None = None) -> Launch:
    """Run `module:Class` or `/path/file.py:Class` through the Python kit."""
    return Launch([python, str(KIT), target], env or {})
