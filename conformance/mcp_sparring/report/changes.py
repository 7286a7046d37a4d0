"""What differs between two runs."""

from dataclasses import dataclass
from typing import Literal, get_args

from mcp_sparring.report.result import TROUBLE, Result
from mcp_sparring.report.summary import Finding, Run, TraitRow, trait_rows

Kind = Literal[
    "Newly failing", "Fixed", "Otherwise changed", "Only in the later run", "Only in the earlier run"
]
ABSENT = "absent"


@dataclass(frozen=True)
class Change(Finding):
    """The cases of one check whose outcome moved in the same way, from the later run where it has them."""

    before: str
    after: str


@dataclass(frozen=True)
class Changes:
    before: Run
    after: Run
    kinds: dict[Kind, list[Change]]
    traits: list[TraitRow]


def compare(before: Run, after: Run) -> Changes:
    earlier, later = ({result.id: result for result in run.results} for run in (before, after))
    moves: dict[tuple[Kind, str, str, str], list[Result]] = {}
    for case_id, case in sorted((earlier | later).items()):
        old, new = earlier.get(case_id), later.get(case_id)
        if _state(old) != _state(new):
            moves.setdefault((_kind(old, new), case.check, _state(old), _state(new)), []).append(case)
    kinds: dict[Kind, list[Change]] = {kind: [] for kind in get_args(Kind)}
    for (kind, _, was, now), cases in moves.items():
        kinds[kind].append(Change(cases, was, now))
    traits = [row for row in trait_rows([before, after]) if row.differs]
    return Changes(before, after, {kind: found for kind, found in kinds.items() if found}, traits)


def _state(result: Result | None) -> str:
    if result is None:
        return ABSENT
    return f"failed ({result.level})" if result.outcome == "failed" else result.outcome


def _kind(old: Result | None, new: Result | None) -> Kind:
    if new is None:
        return "Only in the earlier run"
    if old is None:
        return "Only in the later run"
    if new.outcome in TROUBLE and old.outcome not in TROUBLE:
        return "Newly failing"
    # A failure that became unsupported, blocked or merely observed was not shown to be mended.
    return "Fixed" if (old.outcome, new.outcome) == ("failed", "passed") else "Otherwise changed"
