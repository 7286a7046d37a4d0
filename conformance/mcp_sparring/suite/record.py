"""The `[record]` of a known-failures file: how each case ended when the file was last written."""

import hashlib
import itertools
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from mcp_sparring.catalogue import Catalogue
from mcp_sparring.catalogue.editions import edition
from mcp_sparring.catalogue.levels import Harm
from mcp_sparring.errors import UsageError
from mcp_sparring.report.result import Result
from mcp_sparring.suite.causes import UNTRIED

#: The keys of the record, and of one of its lines, that are no check and no state.
SUITE, EDITION = "suite", "edition"
_OUTCOMES = ("passed", "failed", "blocked", "unsupported")
_PLACES = re.compile(r"(\w+|\{[\w,]+\})-([\w-]+|\{[\w,-]+\})")
_MOST_PLACES = 200


@dataclass(frozen=True)
class State:
    """How a case ended, without any of the wording."""

    outcome: str
    level: str | None = None
    cause: str | None = None
    harm: str | None = None
    trait: str | None = None
    #: Those of a table that fail, with commas between.
    variants: str | None = None

    @classmethod
    def of(cls, result: Result) -> "State":
        if result.outcome == "failed":
            variants = ",".join(result.variants) or None
            return cls("failed", result.level, result.cause, result.harm, result.trait, variants)
        if result.outcome == "blocked":
            return cls("blocked", cause=None if result.cause == UNTRIED else result.cause)
        # Whether a policy is declared is no matter of the client's.
        return cls("passed" if result.outcome == "observed" else result.outcome, trait=result.trait)

    @classmethod
    def parse(cls, text: str) -> "State":
        outcome, *facts = shlex.split(text)
        state = cls(outcome, **dict(fact.split("=", 1) for fact in facts))
        if outcome not in _OUTCOMES or state.harm not in (None, *get_args(Harm)):
            raise ValueError(text)
        return state

    def __str__(self) -> str:
        facts = [f"{key}={shlex.quote(value)}" for key, value in asdict(self).items() if value]
        return " ".join([self.outcome, *facts[1:]])


@dataclass(frozen=True)
class Line:
    """One check. Its states are by place, such as `stdio-2025-11-25`."""

    states: dict[str, State] = field(default_factory=dict)
    edition: int = 1

    def as_table(self) -> dict[str, Any]:
        table: dict[str, Any] = {
            str(state): _folded(place for place, its in self.states.items() if its == state)
            for state in sorted(set(self.states.values()), key=str)
        }
        return table | ({EDITION: self.edition} if self.edition != 1 else {})


@dataclass(frozen=True)
class Record:
    #: The `digest` of the checks that the suite had.
    suite: str
    lines: dict[str, Line]

    def state(self, case_id: str) -> State | None:
        check, place = parts(case_id)
        return self.lines[check].states.get(place) if check in self.lines else None

    @property
    def cases(self) -> list[str]:
        return [f"{check}[{place}]" for check, line in self.lines.items() for place in line.states]


def parts(case_id: str) -> tuple[str, str]:
    """A case's check and place."""
    check, _, place = case_id.partition("[")
    return check, place.removesuffix("]")


def digest(catalogue: Catalogue) -> str:
    """It changes when a release adds, removes or revises a case."""
    cases = sorted(f"{key} {case.level} {edition(case.check.id)}" for key, case in catalogue.cases.items())
    return hashlib.sha256("\n".join(cases).encode()).hexdigest()[:8]


def read_record(path: Path, table: object) -> Record:
    advice = "Restore it, or remove it and run with --write-known-failures."
    if not (isinstance(table, dict) and isinstance(table.get(SUITE), str)):
        raise UsageError(f"{path}: [record] is not a table with the key `{SUITE}`. {advice}")
    lines = {}
    for check in table.keys() - {SUITE}:
        try:
            lines[check.strip()] = _line(table[check])
        except (ValueError, TypeError, AttributeError):
            raise UsageError(f"{path}: the line for {check!r} in [record] is broken. {advice}") from None
    return Record(table[SUITE].strip(), lines)


def _line(table: Mapping[str, Any]) -> Line:
    states: dict[str, State] = {}
    for key, places in table.items():
        if key != EDITION:
            states |= dict.fromkeys(_unfolded(places), State.parse(key))
    return Line(states, int(table.get(EDITION, 1)))


def _folded(places: Iterable[str]) -> str:
    """With braces, as a shell has them: `{http,stdio}-2025-11-25 sse-2024-11-05`."""
    revisions: dict[str, list[str]] = {}
    for transport, _, revision in (place.partition("-") for place in sorted(places)):
        revisions.setdefault(transport, []).append(revision)
    transports: dict[str, list[str]] = {}
    for transport, its in revisions.items():
        transports.setdefault(_braced(its), []).append(transport)
    return " ".join(f"{_braced(its)}-{shared}" for shared, its in transports.items())


def _braced(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{{{','.join(words)}}}"


def _unfolded(text: str) -> list[str]:
    places: list[str] = []
    for word in text.split():
        if not (found := _PLACES.fullmatch(word)):
            raise ValueError(word)
        pairs = itertools.product(*(part.strip("{}").split(",") for part in found.groups()))
        places += map("-".join, itertools.islice(pairs, _MOST_PLACES + 1))
        if len(places) > _MOST_PLACES:
            raise ValueError(text)
    return places
