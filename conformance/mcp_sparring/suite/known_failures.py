"""The known-failures file: the failures that a team has accepted, and the record that it is held to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from mcp_sparring.catalogue import Catalogue, covers, matches
from mcp_sparring.catalogue.editions import edition
from mcp_sparring.catalogue.levels import Harm
from mcp_sparring.catalogue.merged import former_ids
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.result import Result
from mcp_sparring.suite.causes import ASSERTION, UNTRIED, is_gone
from mcp_sparring.suite.record import Record, State, digest, parts, read_record
from mcp_sparring.suite.toml_files import read_toml

TABLES = ["failure", "record"]
NEWLY_CHECKED = "Newly checked: the suite has changed here since the known failures were written."
_KEYS = ["case", "reason"]
_TROUBLE = ("failed", "blocked")


@dataclass(frozen=True)
class KnownFailure:
    case: str
    reason: str


@dataclass(frozen=True)
class KnownFailures:
    """Without a record, an entry excuses any failure of its cases, and nothing else is noticed."""

    catalogue: Catalogue
    #: The checks that come with the suite. A team's own are never newly checked.
    built_in: Catalogue
    entries: list[KnownFailure] = field(default_factory=list)
    record: Record | None = None

    @cached_property
    def upgraded(self) -> bool:
        """The record was written by a release with other checks."""
        return self.record is not None and self.record.suite != digest(self.built_in)

    def judge(self, result: Result, *, settled: bool = True) -> None:
        """Set `known`, `regression` and `newly_checked`. An error is never excused.

        A traffic rule is not `settled` while a case that has not run may still give it traffic.
        """
        before = self.record.state(result.id) if self.record else None
        new = self.is_new(result.id) or self._changed_by_the_suite(result, before)
        change = None
        if before and not new and result.outcome != "error" and (settled or result.outcome != "unsupported"):
            change = self._change(before, result)
        result.regression, result.newly_checked, result.known = change, new, None
        if result.outcome in _TROUBLE and not change:
            behind_new = result.blocked_by is not None and self.is_new(result.blocked_by)
            result.known = self.reason(result) or (NEWLY_CHECKED if new or behind_new else None)

    def reason(self, result: Result) -> str | None:
        """That of the entry for the case, or for the failure that blocks it."""
        ids = list(filter(None, [result.id, result.blocked_by]))
        return next(
            (entry.reason for entry in self.entries for case in ids if covers(entry.case, case)), None
        )

    def is_new(self, case_id: str) -> bool:
        """Whether the record says nothing of the case as this release has it."""
        if not (self.record and self.upgraded and case_id in self.built_in.cases):
            return False
        check, before = parts(case_id)[0], self.record.state(case_id)
        if before is None or self.record.lines[check].edition != edition(check):
            return True
        merged = filter(None, map(self.record.state, former_ids(case_id)))
        return any(former.outcome != before.outcome for former in merged)

    def is_retired(self, case_id: str) -> bool:
        """Whether a later release than the record's has removed the case, or merged it into another."""
        families = {check.family for check in self.built_in.checks.values()}
        return self.upgraded and case_id not in self.catalogue.cases and case_id.partition("/")[0] in families

    def passing(self, results: Sequence[Result], unsure: Iterable[str]) -> list[str]:
        """The entries all of whose cases passed. `unsure` are cases that a fuller run might fail."""
        unsure, found = list(unsure), []
        for entry in self.entries:
            outcomes = {r.outcome for r in results if covers(entry.case, r.id)} - {"unsupported"}
            passed = outcomes and outcomes <= {"passed", "observed"}
            if passed and not any(covers(entry.case, case) for case in unsure):
                found.append(entry.case)
        return found

    def stale(self, results: Sequence[Result], unsure: Iterable[str]) -> list[str]:
        """Those of `passing` that the client has mended, rather than a change in the suite."""

        def mended(pattern: str, case_id: str) -> bool:
            before = self.record.state(case_id) if self.record else None
            failed_before = not self.upgraded or (before is not None and before.outcome in _TROUBLE)
            return matches(pattern, case_id) and failed_before and not self.is_new(case_id)

        return [each for each in self.passing(results, unsure) if any(mended(each, r.id) for r in results)]

    def _changed_by_the_suite(self, result: Result, before: State | None) -> bool:
        if not (before and result.id in self.built_in.cases):
            return False
        if result.cause == UNTRIED:
            case = self.catalogue.cases[result.id]
            gates = [
                c.id for c in self.catalogue.foundations if c.needs and {*c.needs} <= {*case.check.needs}
            ]
            return any(self.is_new(gate.id) for gate in self.catalogue.beside(case, gates))
        now = result.cause or ""
        return now.startswith(ASSERTION) and before.cause not in (None, now) and is_gone(before.cause or "")

    def _change(self, before: State, result: Result) -> str | None:
        """How the case has gone wrong since the record, if it has."""
        now = State.of(result)
        if now.outcome == "unsupported":
            return "It was judged, and no longer is." if before.outcome in ("passed", "failed") else None
        if now.outcome == "passed":
            # A declared policy is the team's later word.
            changed = result.outcome == "observed" and before.trait not in (None, now.trait)
            return (
                f"The trait {result.policy} was {before.trait}, and is now {now.trait}." if changed else None
            )
        if before.outcome not in _TROUBLE:
            if before.trait and before.trait == now.trait:
                return None
            return "It passed before." if before.outcome == "passed" else "It was unsupported before."
        return (
            None if self._is_no_worse(before, now) else f"It fails in another way. Was: {before}. Now: {now}."
        )

    def _is_no_worse(self, before: State, now: State) -> bool:
        if "blocked" in (before.outcome, now.outcome):
            return before.cause == now.cause or (None in (before.cause, now.cause) and now.harm != "leak")
        if (before.cause, before.trait) != (now.cause, now.trait):
            return False
        if before.variants and now.variants and {*now.variants.split(",")} - {*before.variants.split(",")}:
            return False
        if (now.cause or "").startswith(ASSERTION):
            # Its level and its harm are the suite's opinion of the same fault.
            return True
        harms = [*get_args(Harm), None]
        return harms.index(now.harm) >= harms.index(before.harm) and (
            self.upgraded or now.level == before.level
        )


def read_known_failures(path: Path, catalogue: Catalogue, built_in: Catalogue) -> KnownFailures:
    data = read_toml(path, TABLES).unwrap()
    record = read_record(path, data["record"]) if "record" in data else None
    known = KnownFailures(catalogue, built_in, _entries(path, data.get("failure", [])), record)
    absent = [case for case in (record.cases if record else ()) if case not in catalogue.cases]
    for case in absent:
        if not known.is_retired(case):
            raise UsageError(
                f"{path} has a record of {case}, which is not among the checks of this run. "
                "Name its file with --checks, or remove its line."
            )
    for entry in known.entries:
        if not any(covers(entry.case, case) for case in (*catalogue.cases, *absent)):
            raise UsageError(f"{path}: {catalogue.no_match(entry.case)} Correct or remove the entry.")
    return known


def _entries(path: Path, tables: Any) -> list[KnownFailure]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{path}: each entry begins with a line [[failure]], in double brackets.")
    for number, table in enumerate(tables, 1):
        for key in table.keys() - _KEYS:
            raise UsageError(f"{path}, entry {number}: {unknown('key', key, _KEYS)}")
        for key in _KEYS:
            if not (isinstance(table.get(key), str) and table[key].strip()):
                raise UsageError(f"{path}, entry {number}: `{key}` must be there, and be text in quotes.")
    return [KnownFailure(table["case"].strip(), table["reason"].strip()) for table in tables]
