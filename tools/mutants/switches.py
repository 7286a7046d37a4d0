"""The file through which a rewritten SDK is told which `if` is off, and tells which ones were true.

Four bytes hold the number of the one that is off, counted from 1. One byte for each `if` follows.
"""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mcp_sparring.clients.launch import Launch

VARIABLE = "MUTANTS_SWITCHES"
_HEAD = 4


@dataclass(frozen=True)
class Mutant:
    number: int
    file: str
    function: str
    #: Its place among the `if`s of its function, from 1.
    ordinal: int
    line: int

    @property
    def name(self) -> str:
        return f"{self.file}:{self.function}:{self.ordinal}"


@dataclass(frozen=True)
class Rewritten:
    launch: Launch
    mutants: list[Mutant]


def numbered(places: list[tuple[str, str, int]]) -> list[Mutant]:
    """The mutants for (file, function, line) of each switch, in the order of their numbers."""
    seen: Counter[tuple[str, str]] = Counter()
    mutants = []
    for number, (file, function, line) in enumerate(places, 1):
        seen[file, function] += 1
        mutants.append(Mutant(number, file, function, seen[file, function], line))
    return mutants


class Switches:
    def __init__(self, path: Path, count: int) -> None:
        self._path, self._count = path, count
        path.write_bytes(bytes(_HEAD + count))

    def reset(self, off: int = 0) -> None:
        # In place, since the client keeps the file open.
        with self._path.open("r+b") as file:
            os.pwrite(file.fileno(), off.to_bytes(_HEAD, "little") + bytes(self._count), 0)

    def taken(self) -> list[int]:
        """The `if`s whose condition has been true since the reset."""
        return [number for number, byte in enumerate(self._path.read_bytes()[_HEAD:], 1) if byte]
