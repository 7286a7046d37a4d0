"""The steps that explain a result: between the client and its caller, and between it and its servers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from mcp_sparring.bench.story import Served, Story
from mcp_sparring.report.result import CALLER, Step
from mcp_sparring.report.text import counted, shorten
from mcp_sparring.suite import wording
from mcp_sparring.suite.fault import Fault, has, names_in
from mcp_sparring_mock import Entry, Event, Exchange, Message
from mcp_sparring_mock.history import Turn

NOT_KEPT = "the wrong step itself, for which the journal had no room"
_MOST_STEPS, _MOST_PROVOKING = 26, 8
#: A loop makes a long journal, of which only the start and the place of the fault can be shown.
_ENTRIES_AROUND = 200
#: The seconds after a wrong step that are shown though the check has ended.
_AFTERMATH = 0.05
_LONGEST, _LONGEST_POINT = 400, 1_600
_ROUTINE = ("initialize", "notifications/initialized", "server/discover")
#: With these the bytes tell more than the JSON.
_SPELLING = {"spell", "raw", "write", "truncate", "batch"}


@dataclass(eq=False)
class _Line:
    time: float
    server: str
    sender: Literal["client", "server", "note", "caller"]
    #: What it shows. A response has its exchange, and an outcome its act.
    source: object
    text: str = ""
    #: The start of a response, with its status and headers.
    opens: Exchange | None = None
    routine: bool = False
    provokes: bool = False
    marked: bool = False
    missing: bool = False
    exact: bool = False
    #: Further messages follow in the response that it opens.
    has_more: bool = False
    asks: list["_Line"] = field(default_factory=list)

    @property
    def is_act(self) -> bool:
        return self.sender == "caller" and self.source is None


def steps(story: Story, servers: Sequence[Served], fault: Fault | None, description: str = "") -> list[Step]:
    """With a `fault`, one step is marked, and the server's steps that led to it are flagged."""
    names = {name for each in servers for name in names_in(each)}
    entries = _entries(story, names, fault)
    lines = [*_on_the_wire(entries, fault), *_with_the_caller(story, servers, fault)]
    for server in (each.server for each in servers):
        if server.script.http.tls and (certificate := server.script.http.certificate) != "valid":
            text = f"The server's certificate is not valid: {certificate}."
            lines.append(_Line(0, server.name, "note", None, text, provokes=True))
    lines.sort(key=lambda line: line.time)
    shown = set(entries)
    for turn in story.history.turns:
        if turn.actions and turn.trigger.entry in shown:
            _add_rule(lines, turn)
    lines.sort(key=lambda line: line.time)
    _stress_a_failed_handshake(lines, story)
    if fault:
        _mark(lines, fault, story.end)
        _flag_cues(lines, fault, description)
    called = {m.params.get("name") for m in entries if isinstance(m, Message) and m.method == "tools/call"}
    return list(_kept(lines, {name for name in called if isinstance(name, str)}))


def _entries(story: Story, names: set[str], fault: Fault | None) -> list[Entry]:
    point = fault.step if fault and isinstance(fault.step, Entry) else None
    end = max(story.end, point.time + _AFTERMATH if point else 0)
    entries = [entry for entry in story.journal if entry.server in names and entry.time <= end]
    at = entries.index(point) if point in entries else len(entries)
    start = max(_ENTRIES_AROUND, at - _ENTRIES_AROUND)
    return entries[:_ENTRIES_AROUND] + entries[start : at + _ENTRIES_AROUND]


def _on_the_wire(entries: list[Entry], fault: Fault | None) -> Iterator[_Line]:
    """An HTTP request is one line, and so is the start of its response."""
    sent: dict[Exchange, list[Message]] = {}
    for entry in entries:
        if isinstance(entry, Message) and entry.sender == "server" and entry.exchange:
            sent.setdefault(entry.exchange, []).append(entry)
    routine = {e.reply for e in entries if isinstance(e, Message) and e.method in _ROUTINE}
    for entry in entries:
        if isinstance(entry, Message):
            line = _Line(entry.time, entry.server, entry.sender, entry)
            turned_away = entry.exchange and entry.exchange.status not in (200, 202, 400)
            line.routine = (entry.method in _ROUTINE or entry in routine) and not turned_away
            if entry.exchange and entry.exchange.verb == "POST" and entry in sent.get(entry.exchange, [])[:1]:
                line.opens, line.has_more = entry.exchange, len(sent[entry.exchange]) > 1
            yield line
        elif isinstance(entry, Exchange):
            dull = entry.endpoint == "mcp" and entry.verb != "DELETE" and entry.status in (200, 202)
            dull = dull and "last-event-id" not in entry.headers
            if not entry.messages:
                yield _Line(entry.time, entry.server, "client", entry, routine=dull)
            if entry.status and not (entry.verb == "POST" and entry in sent):
                whole = entry.ended and "event-stream" not in entry.response_headers.get("content-type", "")
                time = entry.ended if whole and entry.ended else [entry, *entry.messages][-1].time + 2e-6
                yield _Line(time, entry.server, "server", entry, opens=entry, routine=dull)
        elif isinstance(entry, Event):
            if deed := wording.client_deed(entry):
                yield _Line(entry.time, entry.server, "client", entry, deed)
            elif fault and entry is fault.step:
                deed = f"(kills process {entry.detail['pid']})" if entry.kind == "exit" else str(entry)
                yield _Line(entry.time, entry.server, "client", entry, deed)
            elif note := wording.event_note(entry):
                yield _Line(entry.time, entry.server, "note", entry, note, provokes=entry.kind == "oauth")


def _with_the_caller(story: Story, servers: Sequence[Served], fault: Fault | None) -> Iterator[_Line]:
    point = fault and fault.step
    # A list is only the way to a call, unless nothing follows it.
    last_use = max((act.began for act in story.acts if act.op == "call_tool"), default=0)
    for act in story.acts:
        if act is point or (act.began <= story.end and any(has(act.client, each) for each in servers)):
            yield _Line(act.began, CALLER, "caller", None, wording.act_text(act))
            if act.reply and act.ended is not None and act.ended <= story.end:
                plain = not act.reply.error and (
                    act.op == "connect" or (act.op == "list_tools" and act.began < last_use)
                )
                yield _Line(act.ended, CALLER, "client", act, wording.outcome_text(act), routine=plain)
    for told in [*story.told, *(each for each in story.logged if each is point)]:
        if told is point or (told.time <= story.end and any(has(told.client, each) for each in servers)):
            login = told.notice.event == "authorize"
            yield _Line(told.time, CALLER, "client", told, wording.told_text(told), routine=login)
            if told.answer is not None and told.answered <= story.end:
                answer = f"answers {wording.compact(told.answer.get('result', told.answer))}"
                yield _Line(told.answered, CALLER, "caller", told, answer, routine=login)


def _exchange_of(source: object) -> Exchange | None:
    return source if isinstance(source, Exchange) else getattr(source, "exchange", None)


def _is_the_clients(line: _Line, step: object) -> bool:
    return line.sender == "client" and (line.source is step or _exchange_of(line.source) is step)


def _add_rule(lines: list[_Line], turn: Turn) -> None:
    """Flag what a rule made the server send, and say in words what else it made it do."""
    entry, exchange = turn.trigger.entry, turn.trigger.exchange
    later = [line for line in lines if line.server == entry.server and line.time > entry.time]
    until = next((line.time for line in later if line.sender == "client"), float("inf"))
    own = [
        line
        for line in later
        if line.sender == "server"
        and (
            line.source is getattr(entry, "reply", None)
            or (exchange is not None and _exchange_of(line.source) is exchange)
            or (line.time < until and turn.trigger.transport != "http")
            or (line.time < until and isinstance(entry, Event))
        )
    ]
    asking = [line for line in lines if _is_the_clients(line, entry)]
    before, after = wording.rule_notes(turn.actions, stdio=turn.trigger.transport == "stdio")
    last = max((line.time for line in own if line.time < until), default=entry.time)
    notes = [(entry.time + 1e-6, before), (last + 3e-6, after)]
    added = [_Line(time, entry.server, "note", None, text) for time, text in notes if text]
    if not any(action.status for action in turn.actions):
        own = [line for line in own if not (line.opens and line.opens.status == 202)]
    only_holds = all(action.kind in ("gate", "delay", "overtaken") for action in turn.actions)
    for line in added if only_holds else [*own, *added]:
        line.provokes, line.asks = True, asking
        line.exact = any(action.kind in _SPELLING for action in turn.actions)
    lines += added


def _stress_a_failed_handshake(lines: list[_Line], story: Story) -> None:
    """Where the last thing asked of the client was to connect, and it did not, no step of that is routine."""
    act = max((act for act in story.acts if act.began <= story.end), key=lambda act: act.began, default=None)
    if act and act.op == "connect" and (not act.reply or act.reply.error):
        for line in lines:
            line.routine = line.routine and (line.time < act.began or line.server == CALLER)


def _mark(lines: list[_Line], fault: Fault, end: float) -> None:
    for line in lines:
        if fault.step and _is_the_clients(line, fault.step):
            line.marked = True
            return
    time = max([end, *(line.time for line in lines[-1:])])
    if fault.crash:
        lines.append(_Line(time, CALLER, "client", None, "(crashes its process)", marked=True))
    else:
        text = fault.missing or NOT_KEPT
        at = next((n for n, line in enumerate(lines) if fault.waiting and line.source is fault.waiting), None)
        line = _Line(time if at is None else lines[at].time, CALLER, "note", None, f"Missing: {text}")
        line.marked = line.missing = True
        lines.insert(len(lines) if at is None else at, line)


def _flag_cues(lines: list[_Line], fault: Fault, description: str) -> None:
    """Where no rule made the server odd, its script did: so look for what the description names."""
    at = next(number for number, line in enumerate(lines) if line.marked)
    for line in lines[at:]:
        line.provokes = False
    sent = [line for line in lines[:at] if line.sender == "server"]
    for line in sent:
        if fault.cue and (line.source is fault.cue or line.opens is fault.cue):
            line.provokes = True
    if not any(line.provokes for line in lines):
        words = [word.lower() for word in re.findall(r"`([^`]{4,})`", description)]
        words += ["inputschema"] if "schema" in description.lower() else []
        about = [line for line in sent if any(word in _text(line, set()).lower() for word in words)]
        # The client's very first message has only its caller to provoke it.
        last = (
            [line for line in sent if not line.routine]
            or sent
            or [x for x in lines[:at] if x.sender == "caller"]
        )
        for line in [*about[-2:], *last[-1:]]:
            line.provokes = True


def _kept(lines: list[_Line], called: set[str]) -> Iterator[Step]:
    """The points, what asked for them, and then what lies nearest before the fault."""
    at = next((number for number, line in enumerate(lines) if line.marked), len(lines) - 1)
    provoking = [line for line in lines if line.provokes]
    half = _MOST_PROVOKING // 2
    points = {*provoking[:half], *provoking[-half:], *lines[at : at + 1]}
    points |= {asking for line in points for asking in line.asks}

    def distance(number: int) -> tuple[bool, bool, int]:
        line, steps_away = lines[number], at - number if number < at else 5 * (number - at)
        exchange = _exchange_of(line.source)
        discovery = exchange and exchange.endpoint.endswith("metadata")
        refused = exchange and (exchange.status or 0) >= 400
        return (
            line not in points,
            not line.is_act,
            steps_away * (1 if refused else 16 if discovery else 4),
        )

    telling = [n for n, line in enumerate(lines[: at + 4]) if line in points or not line.routine]
    few = len(telling) < _MOST_STEPS // 4
    acts = [n for n in telling if lines[n].is_act]
    spare = set(acts[2:-6])
    wanted = sorted(range(len(lines[: at + 4])) if few else set(telling) - spare, key=distance)
    kept, ordinary = set(wanted[:_MOST_STEPS]), set(range(len(lines))) - set(telling)
    for is_kept, run in groupby(range(max(kept, default=-1) + 1), kept.__contains__):
        numbers = list(run)
        if is_kept:
            yield from (_step(lines[number], called) for number in numbers)
        elif not ordinary.issuperset(numbers):
            gap = lines[numbers[0]]
            yield Step(
                seconds=round(gap.time, 4),
                server=CALLER,
                sender="note",
                text=f"… {counted(len(numbers), 'step')}",
            )


def _step(line: _Line, called: set[str]) -> Step:
    limit = _LONGEST_POINT if line.marked or line.provokes else _LONGEST
    return Step(
        seconds=round(line.time, 4),
        server=line.server,
        sender=line.sender,
        text="\n".join(shorten(part, limit) for part in _text(line, called).split("\n")[:20]),
        marked=line.marked,
        missing=line.missing,
        provokes=line.provokes,
    )


def _text(line: _Line, called: set[str]) -> str:
    source, point = line.source, line.marked or line.provokes
    if line.text:
        return line.text
    exchange, body = _exchange_of(source), ""
    if isinstance(source, Message):
        exact = line.exact or source.kind == "malformed"
        body = (
            wording.bytes_text(source.raw, source.size)
            if exact
            else wording.message_text(source, called, whole=line.marked)
        )
    if line.sender == "client" and exchange:
        headers = wording.header_lines(exchange.headers, whole=point)
        return "\n".join([f"{wording.request_text(exchange)} {body}".strip(), *headers])
    if opens := line.opens:
        whole = opens.response_body
        framed = point and (line.exact or re.search(rb"^(id|retry):", whole, re.MULTILINE))
        bare = not isinstance(source, Message) and (opens.verb == "POST" or opens.endpoint != "mcp" or point)
        if framed and isinstance(source, Message) and (at := whole.find(source.raw)) >= 0:
            # Later messages of the stream have lines of their own.
            end = re.compile(rb"[\r\n]*").match(whole, at + len(source.raw))
            whole = whole[: end.end()] if end and line.has_more else whole
        if framed or bare:
            body = wording.bytes_text(whole, len(whole))
        headers = wording.header_lines(opens.response_headers, whole=point)
        return "\n".join([f"HTTP {opens.status} {body}".strip(), *headers])
    return body
