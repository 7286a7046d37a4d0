"""The few lines of a journal that explain a result."""

from mcp_sparring.report.result import Step
from mcp_sparring_mock import Entry, Event, Exchange, Journal, Message

_FIRST, _BEFORE, _AFTER = 4, 16, 4


def steps(journal: Journal, marked: Entry | None, before: int | None = None) -> list[Step]:
    """The start, and the lines around the marked one or else the last ones ahead of index `before`."""
    entries = [
        e for e in journal if e is marked or (_tells(e) and (marked or before is None or e.index < before))
    ]
    at = entries.index(marked) if marked in entries else len(entries) - 1
    start = max(0, at - _BEFORE)
    if start <= _FIRST + 1:
        return [_step(entry, marked) for entry in entries[: at + _AFTER + 1]]
    first, near = entries[:_FIRST], entries[start : at + _AFTER + 1]
    gap = Step(
        seconds=round(first[-1].time, 4),
        server=first[-1].server,
        sender="note",
        text=f"… {start - _FIRST:,} more",
    )
    return [*(_step(entry, marked) for entry in first), gap, *(_step(entry, marked) for entry in near)]


def _tells(entry: Entry) -> bool:
    """A POST that went well says nothing beyond its message."""
    if isinstance(entry, Exchange):
        return not (entry.messages and entry.status in (200, 202))
    return not (isinstance(entry, Event) and entry.kind == "call")


def _step(entry: Entry, marked: Entry | None) -> Step:
    step = Step(
        seconds=round(entry.time, 4),
        server=entry.server,
        sender="note",
        text=str(entry),
        marked=entry is marked,
    )
    if isinstance(entry, Message | Exchange):
        step.sender = entry.sender if isinstance(entry, Message) else "client"
    return step
