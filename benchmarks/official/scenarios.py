"""The official suite's client scenarios, and our checks for each."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scenario:
    name: str
    revision: str
    checks: list[str]


def scenarios() -> list[Scenario]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [
        Scenario(name, revision, checks) for revision, rows in table.items() for name, checks in rows.items()
    ]
