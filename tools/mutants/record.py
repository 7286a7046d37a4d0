"""What the passes so far have found, and which cases to try next."""

from collections import Counter
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from mcp_sparring.report.result import Outcome
from tools.mutants.switches import Mutant


class Verdict(BaseModel):
    outcome: Outcome
    trait: str | None = None
    leak: bool = False
    #: The traffic rules that the case breaks.
    broken: set[str] = set()

    def departs_from(self, usual: "Verdict", always_broken: set[str]) -> bool:
        """A lost verdict, a new pass or a rule that fails anyway does not count."""
        changed = (self.outcome, self.trait, self.leak) != (usual.outcome, usual.trait, usual.leak)
        silent = self.outcome == "unsupported" or (usual.outcome, self.outcome) == ("unsupported", "passed")
        return (changed and not silent) or bool(self.broken - always_broken)


class Baseline(BaseModel):
    """A case with no `if` switched off."""

    verdict: Verdict
    seconds: float
    taken: list[int]


class Fate(BaseModel):
    tried: list[str] = []
    noticed_by: str | None = None
    verdict: Verdict | None = None


class Record(BaseModel):
    cases: dict[str, Baseline] = {}
    mutants: dict[str, Fate] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(self.model_dump_json(), encoding="utf-8")
        draft.replace(path)

    def fate(self, mutant: Mutant) -> Fate:
        return self.mutants.setdefault(mutant.name, Fate())

    def forget(self, cases: set[str]) -> None:
        """These cases have changed or gone."""
        self.cases = {case: baseline for case, baseline in self.cases.items() if case not in cases}
        for fate in self.mutants.values():
            fate.tried = [case for case in fate.tried if case not in cases]
            if fate.noticed_by in cases:
                fate.noticed_by = fate.verdict = None

    def next_cases(self, mutant: Mutant, mutants: list[Mutant], among: set[str], most: int) -> list[str]:
        """Untried cases that take its branch: first the quick ones that take rare new branches near it."""
        reaching = {case: set(its.taken) for case, its in self.cases.items() if mutant.number in its.taken}
        takers = Counter(number for taken in reaching.values() for number in taken)
        worth = {
            other.number: (1 + 9 * (other.file == mutant.file)) / takers[other.number]
            for other in mutants
            if other.number in takers
        }
        checks: Counter[str] = Counter()

        def spend(case: str) -> None:
            checks[case.partition("[")[0]] += 1
            for number in reaching.pop(case, ()):
                worth[number] /= 4

        def promise(case: str) -> tuple[bool, int, float]:
            gain, its = sum(worth[number] for number in reaching[case]), self.cases[case]
            can_worsen = its.verdict.outcome in ("passed", "observed")
            return can_worsen, -checks[case.partition("[")[0]], gain / (0.5 + its.seconds)

        for case in self.fate(mutant).tried:
            spend(case)
        chosen: list[str] = []
        while len(chosen) < most and (left := [case for case in reaching if case in among]):
            chosen.append(max(left, key=promise))
            spend(chosen[-1])
        return chosen
