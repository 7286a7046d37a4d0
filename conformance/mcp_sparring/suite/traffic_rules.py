"""Applies the traffic rules to a journal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Case, Check
from mcp_sparring_mock import Entry, Event, Exchange, Message, MockServer
from mcp_sparring_mock.protocol.shapes import fits_as_reply
from mcp_sparring_mock.revisions import MODERN, Revision
from mcp_sparring_mock.script import MAY_BREAK_PROTOCOL

#: A loop repeats itself, so its start shows all that its rest would.
MOST_ENTRIES = 3_000


@dataclass(frozen=True)
class RuleFinding:
    """A traffic rule met traffic that it applies to. `problem` and `entry` tell of the first breach."""

    case: Case
    problem: str | None = None
    entry: Entry | None = None


def judge_servers(
    servers: Iterable[MockServer], rules: Sequence[Check], calls: int | None = None
) -> list[RuleFinding]:
    """One finding for each rule, transport and revision that met relevant traffic."""
    findings: dict[Case, RuleFinding] = {}
    for server in servers:
        for whole, sound in _traffic(server, calls):
            for rule in rules:
                case = rule.case_at.get((server.transport, whole.revision))
                if case and not (case in findings and findings[case].problem):
                    findings |= _judged(case, whole if case.level == "safety" else sound)
    return list(findings.values())


def _judged(case: Case, traffic: Traffic) -> dict[Case, RuleFinding]:
    assert case.check.judge
    met: dict[Case, RuleFinding] = {}
    for entry, problem in case.check.judge(traffic):
        if problem:
            return {case: RuleFinding(case, problem, entry)}
        met = met or {case: RuleFinding(case)}
    return met


def _traffic(server: MockServer, calls: int | None) -> Iterator[tuple[Traffic, Traffic]]:
    entries = list(islice(server.journal, MOST_ENTRIES))
    seen = {e.revision for e in entries if isinstance(e, Message) and e.sender == "client" and e.revision}
    offered = server.script.revisions
    for revision in sorted(seen) or (offered if len(offered) == 1 and entries else []):
        own = [entry for entry in entries if _belongs(entry, revision, alone=len(seen) < 2)]
        sound = sound_part(own)
        yield Traffic(server, revision, own, calls), Traffic(server, revision, sound, calls)


def _belongs(entry: Entry, revision: Revision, *, alone: bool) -> bool:
    if isinstance(entry, Exchange) and entry.messages:
        return entry.messages[0].revision == revision
    if isinstance(entry, Message):
        return entry.revision == revision or (entry.sender == "server" and entry.revision is None)
    return alone or isinstance(entry, Event) or revision < MODERN


def sound_part(entries: list[Entry]) -> list[Entry]:
    """Once the server may have broken the protocol, only `safety` rules go on judging."""
    relayed = (each for each in entries if isinstance(each, Message) and each.reply and each.reply.relayed)
    unfit = {each.reply for each in relayed if each.reply and each.reply.result and not fits_as_reply(each)}
    return list(takewhile(lambda entry: entry not in unfit and _is_sound(entry), entries))


def _is_sound(entry: Entry) -> bool:
    if isinstance(entry, Message):
        # The body of an HTTP error need be no message.
        refusal = entry.exchange and (entry.exchange.status or 200) >= 300
        return not (entry.relayed and entry.kind == "malformed" and not refusal)
    if not (isinstance(entry, Event) and entry.kind == "rule"):
        return True
    doubtful = MAY_BREAK_PROTOCOL.intersection(entry.detail["actions"])
    request = entry.cause if isinstance(entry.cause, Message) else None
    # A result of the right shape breaks nothing, but that of a handshake sets the terms for all that follows.
    plain = request and request.method not in ("initialize", "server/discover") and fits_as_reply(request)
    return not doubtful or (doubtful <= {"result", "merge", "omit"} and bool(plain))
