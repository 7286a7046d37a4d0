"""Brings a known-failures file up to date with a run, and leaves the rest of it as it is."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import tomlkit
from tomlkit.items import Array

from mcp_sparring.catalogue import covers
from mcp_sparring.catalogue.editions import edition
from mcp_sparring.catalogue.merged import former_ids
from mcp_sparring.report.model import Report
from mcp_sparring.report.portable import portable
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import printable, shorten
from mcp_sparring.suite.known_failures import KnownFailures
from mcp_sparring.suite.record import SUITE, Line, Record, State, digest, parts
from mcp_sparring.suite.toml_sections import Section, sections

NEW_FILE = "version = 1\n"
_RECORD = "# How each case ended. --write-known-failures keeps this up to date.\n[record]\n"


def updated_known_failures(text: str, known: KnownFailures, report: Report, unsure: Collection[str]) -> str:
    """`known` is what `text` holds. `unsure` are the cases that a fuller run might end otherwise."""
    gone = set(known.passing(report.results, unsure))
    if not report.filtered:
        cases = known.catalogue.cases
        gone |= {entry.case for entry in known.entries if not any(covers(entry.case, case) for case in cases)}
    kept = replace(known, entries=[entry for entry in known.entries if entry.case not in gone])
    text = _with_entries(text, gone, list(_new_entries(kept, report)))
    return _with_record(text, known.record, _record(kept, report, unsure))


def _new_entries(known: KnownFailures, report: Report) -> Iterator[dict[str, str]]:
    new: dict[str, list[Result]] = {}
    for result in report.results:
        if result.outcome in ("failed", "blocked") and known.reason(result) is None:
            new.setdefault(parts(result.blocked_by or result.id)[0], []).append(result)
    passing = {result.check for result in report.results if result.outcome in ("passed", "observed")}
    for check, results in sorted(new.items()):
        reasons = {result.blocked_by or result.id: result.message for result in results if result.blocked_by}
        reasons |= {result.id: result.message for result in results if not result.blocked_by}
        whole = not report.filtered and check not in passing
        for case, message in [(check, reasons[min(reasons)])] if whole else sorted(reasons.items()):
            reason = shorten(printable(portable(" ".join(message.split()))), 300)
            yield {"case": case, "reason": reason or "It fails."}


def _with_entries(text: str, gone: Collection[str], new: list[dict[str, str]]) -> str:
    document = tomlkit.parse(text)
    if isinstance(array := document.get("failure"), Array):
        for number in reversed(range(len(array))):
            if array[number]["case"].strip() in gone:
                del array[number]
        array.extend(new)
        return tomlkit.dumps(document)

    def is_gone(section: Section) -> bool:
        return section.name == "failure" and section.data["failure"][0]["case"].strip() in gone

    found = sections(text)
    texts = [section.loose_comments if is_gone(section) else section.text for section in found]
    for number, section in enumerate(found):
        if is_gone(section) and texts[number]:
            # Right under the entry before, they would be taken for its own and go with it.
            texts[:number] = [_spaced("".join(texts[:number])), *[""] * (number - 1)]
    at = 1 + max(number for number, section in enumerate(found) if section.name != "record")
    head, tail = "".join(texts[:at]), "".join(texts[at:])
    for entry in new:
        head = _spaced(head) + tomlkit.dumps({"failure": [entry]})
    return (_spaced(head) if new and tail else head) + tail


def _spaced(text: str) -> str:
    """Ending in an empty line."""
    return text if not text or text.endswith("\n\n") else text.removesuffix("\n") + "\n\n"


def _record(known: KnownFailures, report: Report, unsure: Collection[str]) -> Record:
    before = known.record or Record(digest(known.built_in), {})
    seen = {
        result.id: State.of(result)
        for result in report.results
        if result.outcome != "error"
        and (result.outcome == "failed" or result.id not in unsure or before.state(result.id) is None)
    }
    revised = {check for check, _ in map(parts, seen) if check in before.lines}
    revised = {check for check in revised if before.lines[check].edition != edition(check)}
    merged = {former for case in seen for former in former_ids(case)}
    states = {
        case: state
        for case in before.cases
        if (state := before.state(case)) and case not in merged and parts(case)[0] not in revised
        if report.filtered or case in known.catalogue.cases
    }
    lines: dict[str, Line] = {}
    for case, state in sorted((states | seen).items()):
        check, place = parts(case)
        its = (
            before.lines[check].edition if check in before.lines and check not in revised else edition(check)
        )
        lines.setdefault(check, Line(edition=its)).states[place] = state
    # After a part of the suite, the rest is still newly checked.
    return Record(before.suite if report.filtered else digest(known.built_in), lines)


def _with_record(text: str, before: Record | None, now: Record) -> str:
    document = tomlkit.parse(text if before else _spaced(text) + _RECORD)
    table: Any = document["record"]
    lines = before.lines if before else {}
    if not before or before.suite != now.suite:
        table[SUITE] = now.suite
    for check in lines.keys() - now.lines.keys():
        del table[check]
    for check, line in now.lines.items():
        if line != lines.get(check):
            inline = tomlkit.inline_table()
            inline.update(line.as_table())
            table[check] = inline
    return tomlkit.dumps(document)
