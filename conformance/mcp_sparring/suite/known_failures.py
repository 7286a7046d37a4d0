"""Known failures: cases that a team has accepted as failing, each with a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from mcp_sparring.catalogue import Catalogue, covers
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.model import Report
from mcp_sparring.report.portable import portable
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import printable, shorten
from mcp_sparring.suite.toml_files import read_toml

_KEYS = ["case", "reason"]


@dataclass(frozen=True)
class KnownFailure:
    case: str
    reason: str


def read_known_failures(path: Path, catalogue: Catalogue) -> list[KnownFailure]:
    entries = _entries(path, read_toml(path, ["failure"]))
    for entry in entries:
        if not any(covers(entry.case, case) for case in catalogue.cases):
            raise UsageError(f"{path}: {catalogue.no_match(entry.case)} Correct or remove the entry.")
    return entries


def _entries(path: Path, document: Any) -> list[KnownFailure]:
    tables = document.unwrap().get("failure", [])
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{path}: each entry begins with a line [[failure]], in double brackets.")
    for number, table in enumerate(tables, 1):
        for key in table.keys() - _KEYS:
            raise UsageError(f"{path}, entry {number}: {unknown('key', key, _KEYS)}")
        for key in _KEYS:
            if not (isinstance(table.get(key), str) and table[key].strip()):
                raise UsageError(f"{path}, entry {number}: `{key}` must be there, and be text in quotes.")
    return [KnownFailure(table["case"].strip(), table["reason"].strip()) for table in tables]


def excuse(result: Result, known: Iterable[KnownFailure]) -> str | None:
    """The reason for a failure, or for the failure that blocks it. An error is never excused."""
    ids = {"failed": [result.id], "blocked": [result.id, result.blocked_by or ""]}.get(result.outcome, [])
    return next((entry.reason for entry in known for case in ids if covers(entry.case, case)), None)


def stale(known: Iterable[KnownFailure], results: Sequence[Result], unsure: Iterable[str]) -> list[str]:
    """The entries all of whose cases passed. `unsure` are cases that a fuller run might fail."""
    unsure = list(unsure)
    found = []
    for entry in known:
        outcomes = {result.outcome for result in results if covers(entry.case, result.id)} - {"unsupported"}
        if outcomes == {"passed"} and not any(covers(entry.case, case) for case in unsure):
            found.append(entry.case)
    return found


def known_failures_text(path: Path, report: Report, now_stale: Sequence[str]) -> str:
    """The file with the run's failures. An existing one keeps its comments, and the entries that hold."""
    document = read_toml(path, ["failure"]) if path.exists() else tomlkit.parse("version = 1\n\n")
    kept = [entry for entry in _entries(path, document) if entry.case not in now_stale]
    tables: Any = document.setdefault("failure", tomlkit.aot())
    for number in reversed(range(len(tables))):
        if tables[number]["case"].strip() in now_stale:
            del tables[number]
    new: dict[str, list[Result]] = {}
    for result in report.results:
        if result.outcome in ("failed", "blocked") and excuse(result, kept) is None:
            new.setdefault((result.blocked_by or result.id).partition("[")[0], []).append(result)
    for check, results in sorted(new.items()):
        reasons = {result.blocked_by or result.id: result.message for result in results if result.blocked_by}
        reasons |= {result.id: result.message for result in results if not result.blocked_by}
        whole = not report.filtered and not any(
            r.check == check and r.outcome == "passed" for r in report.results
        )
        for case, message in [(check, reasons[min(reasons)])] if whole else sorted(reasons.items()):
            tables.append(
                {"case": case, "reason": shorten(printable(portable(" ".join(message.split()))), 300)}
            )
    return tomlkit.dumps(document)
