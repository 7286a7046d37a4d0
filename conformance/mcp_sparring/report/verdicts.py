"""Whether a client conforms to a revision or an extension, from the results of its `must` checks there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mcp_sparring.report.result import Result

Verdict = Literal["conformant", "not conformant", "undecided"]


@dataclass(frozen=True)
class Standing:
    """The `must` checks of one revision or extension that bind the client, each counted once."""

    passed: int
    failed: int
    #: They bind it, and reached no verdict.
    unjudged: int
    #: None of its `must` cases was left out of the run.
    whole: bool
    is_extension: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.failed:
            return "not conformant"
        return "conformant" if self.whole and self.passed and not self.unjudged else "undecided"

    @property
    def grounds(self) -> str:
        judged, binding = self.passed + self.failed, self.passed + self.failed + self.unjudged
        parts = [f"{judged} of {binding} must checks judged", f"{self.failed or 'none'} failed"]
        return ", ".join(parts if self.whole else [*parts, "and only part of them ran"])


def standings(results: Sequence[Result], whole: Sequence[str]) -> dict[str, Standing]:
    """For each revision, then each extension, that binds the client. `whole` have no `must` case left out."""
    musts: dict[str, dict[str, list[Result]]] = {}
    for result in sorted(results, key=lambda result: (result.extension or "", result.revision)):
        if not result.exempt:
            checks = musts.setdefault(result.extension or result.revision, {})
            if _is_must(result):
                checks.setdefault(result.check, []).append(result)
    found, extensions = {}, {result.extension for result in results}
    for name, checks in musts.items():
        states = [_state(cases) for cases in checks.values()]
        passed, failed, unjudged = map(states.count, ("passed", "failed", "unjudged"))
        found[name] = Standing(passed, failed, unjudged, name in whole, name in extensions)
    return found


def _is_must(result: Result) -> bool:
    """A `must` case that goes wrong before its point is a `safety` failure, and keeps its clause."""
    return result.level == "must" or any(clause.keyword.startswith("MUST") for clause in result.clauses[:1])


def _state(cases: Sequence[Result]) -> str:
    if any((case.outcome, case.level) == ("failed", "must") for case in cases):
        return "failed"
    outcomes = {case.outcome for case in cases}
    return "passed" if outcomes - {"unsupported"} == {"passed"} else "unjudged"
