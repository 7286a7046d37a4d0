"""Finished programs: the bundled ones, and those that a user's agent file describes."""

import os
import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from mcp_sparring.clients.agent.file import AgentFile, read_agent_file
from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.errors import UsageError


def launch(wanted: Wanted) -> Launch:
    """`--client-env` may name the program itself, or what the agent's toolchain takes."""
    file, own = read_agent_file(wanted.client.agent_file), wanted.environment
    toolchain = import_module(f"{__package__}.{wanted.client.toolchain}")
    program = [str(own)] if own and own.is_file() else toolchain.program(wanted)
    return _launch(program, file.model_copy(update={"version": "(own build)" if own else wanted.release}))


def launch_own_agent(path: Path, extra: Sequence[str], environment: Path | None) -> Launch:
    if extra or environment:
        raise UsageError("--with and --client-env do not go with an agent file, which names its program.")
    file = read_agent_file(path)
    word, folder = os.path.expanduser(file.command[0]), path.absolute().parent
    program = shutil.which(folder / word if os.sep in word else word)
    if not program:
        where = f"is no program in {folder}" if os.sep in word else "is not on PATH"
        raise UsageError(f"{path}: the `command` begins with {word!r}, which {where}. Each word is an item.")
    # The program runs in a scratch folder, from which a script beside the agent file could not be found.
    beside = {word: str(folder / word) for word in file.command[1:] if word.startswith(("./", "../"))}
    words = {
        key: [beside.get(word, word) for word in command]
        for key, command in (("command", file.command), ("login", file.login))
        if command
    }
    return _launch([os.path.abspath(program)], file.model_copy(update=words))


def _launch(program: list[str], file: AgentFile) -> Launch:
    return Launch(program, agent=file.model_dump(exclude_unset=True))
