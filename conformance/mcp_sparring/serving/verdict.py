"""What came of `serve`: the rules that the client broke, and all that was not played or not judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcp_sparring.report.text import counted, shorten
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.traffic_rules import MOST_ENTRIES, RuleFinding, judge_servers, sound_part
from mcp_sparring_mock import Entry, Event, Exchange, Message, Mock, MockServer
from mcp_sparring_mock.export import learn_from
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.script import MAY_BREAK_PROTOCOL

_MOST_GAPS, _LONGEST_GAP = 20, 400


@dataclass(frozen=True)
class Verdict:
    text: str
    #: 1 if the client broke a rule, and else 2 if there is a gap.
    status: int


def verdict_of(mock: Mock, secrets: Secrets) -> Verdict:
    came = bool(mock.journal.received())
    findings = judge_servers(mock.servers, load_catalogue().traffic_rules) if came else []
    broken = [finding for finding in findings if finding.problem]
    for entry in filter(None, (finding.entry for finding in broken)):
        learn_from(entry, secrets)
    lines = [_judged(findings) if came else "No client sent a message, so there is no verdict."]
    gaps = [
        gap if server.name == "main" else f"[{server.name}] {gap}"
        for server in mock.servers
        for gap in (
            *_of_the_upstream(server),
            *_unjudged(server),
            *(f"Not played: {each}." for each in server.unplayed()),
        )
    ]
    if mock.journal.dropped:
        gaps.insert(0, f"Not judged: {mock.journal.dropped:,} entries for which the journal had no room.")
    for gap in gaps[:_MOST_GAPS]:
        secrets.learn_message(gap)
        lines.append(shorten(secrets.text(gap), _LONGEST_GAP))
    lines += [f"And {len(gaps) - _MOST_GAPS:,} more of that kind."] if gaps[_MOST_GAPS:] else []
    return Verdict(secrets.text("\n".join(lines)), 1 if broken else 2 if gaps or not findings else 0)


def _unjudged(server: MockServer) -> Iterator[str]:
    entries = list(server.journal)
    if any(map(_is_the_clients, entries[MOST_ENTRIES:])):
        yield f"Not judged: all after the first {MOST_ENTRIES:,} of {len(entries):,} entries."
    rest = entries[len(sound_part(entries)) :]
    if number := sum(map(_is_the_clients, rest)):
        yield (
            f"Not judged, except by the `safety` rules: the client's {counted(number, 'message')} after "
            f"{rest[0].time:.3f}. {_culprit(rest[0])} may have broken the protocol."
        )


def _culprit(cause: Entry) -> str:
    if not isinstance(cause, Event):
        return "The upstream server"
    actions = " and ".join(f"`{each}`" for each in cause.detail["actions"] if each in MAY_BREAK_PROTOCOL)
    return f"The {actions} of rule {cause.detail['number']}"


def _of_the_upstream(server: MockServer) -> list[str]:
    """Where the mock had to answer in the real server's place."""
    events = [*server.journal.events("upstream"), *server.journal.events("login")]
    failed = (event.detail for event in events if event.detail.get("how") not in ("dropped", "exited"))
    return list(dict.fromkeys(f"{detail['problem']}." for detail in failed if "problem" in detail))


def _is_the_clients(entry: Entry) -> bool:
    if isinstance(entry, Exchange):
        return not entry.messages
    return isinstance(entry, Message) and entry.sender == "client"


def _judged(verdicts: Sequence[RuleFinding]) -> str:
    applied = {verdict.case.check.id for verdict in verdicts}
    broken = {verdict.case.check.id: verdict for verdict in verdicts if verdict.problem}
    if not applied:
        return "No traffic rule applies to this traffic, so there is no verdict."
    how_many = len(broken) or "none"
    lines = [
        f"The client broke {how_many} of the {counted(len(applied), 'traffic rule')} that its traffic met."
    ]
    for verdict in broken.values():
        case = verdict.case
        lines.append(f"  {case.level:6}  {case.id}: {verdict.problem}")
        lines += [f"          at {verdict.entry.time:.3f}: {verdict.entry}"] if verdict.entry else []
        lines += [f"          {each.url(case.revision)}" for each in case.check.binding(case.revision)[:1]]
    return "\n".join(lines)
