"""Applies the rules that hold for all traffic to a journal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from mcp_sparring.catalogue import load_catalogue
from mcp_sparring.catalogue.checks import Case, Check
from mcp_sparring_mock import Entry, Event, Exchange, Message, MockServer
from mcp_sparring_mock.revisions import MODERN, Revision

#: A loop repeats itself, so its start shows all that its rest would.
_MOST_ENTRIES = 3_000
#: After one of these the server may have broken the protocol, and only `safety` rules go on judging.
_UNSOUND = {"raw", "raw_http", "write", "truncate", "wrong_id", "twice", "batch", "omit", "result", "merge"}


class Traffic:
    """What one server and its client exchanged in one revision. Probes for another era are left out."""

    def __init__(
        self, server: MockServer, revision: Revision, entries: list[Entry], calls: int | None = None
    ) -> None:
        self.server, self.transport = server, server.transport
        self.revision, self.modern = revision, revision >= MODERN
        #: In order, both sides'.
        self.entries = entries
        #: How many tool calls the client's caller made in the whole case, where that is known.
        self.calls = calls

    @cached_property
    def messages(self) -> list[Message]:
        """All that the client sent, also what met a redirect or a challenge and is not `accepted`."""
        return [entry for entry in self.entries if isinstance(entry, Message) and entry.sender == "client"]

    @cached_property
    def requests(self) -> list[Message]:
        return [message for message in self.messages if message.kind == "request"]

    @cached_property
    def sessions(self) -> list[list[Message]]:
        """The client's messages in each launch or session. Those that show no session are left out."""
        found: dict[str, list[Message]] = {}
        for message in self.messages:
            named = message.exchange and message.exchange.headers.get("mcp-session-id") == message.session
            if message.session and (self.transport != "http" or named or message.method == "initialize"):
                found.setdefault(message.session, []).append(message)
        return list(found.values())

    @cached_property
    def sent(self) -> list[Message]:
        """What the server sent."""
        return [entry for entry in self.entries if isinstance(entry, Message) and entry.sender == "server"]

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """HTTP requests, to every endpoint."""
        return [entry for entry in self.entries if isinstance(entry, Exchange)]

    @cached_property
    def events(self) -> list[Event]:
        return [entry for entry in self.entries if isinstance(entry, Event)]


@dataclass(frozen=True)
class Verdict:
    """A rule met traffic that it applies to. `problem` and `entry` tell of the first breach, if any."""

    case: Case
    problem: str | None = None
    entry: Entry | None = None


def judge_servers(
    servers: Iterable[MockServer], rules: Iterable[Check] | None = None, calls: int | None = None
) -> list[Verdict]:
    """One verdict for each rule, transport and revision that met relevant traffic."""
    rules = load_catalogue().traffic_rules if rules is None else list(rules)
    verdicts: dict[Case, Verdict] = {}
    for server in servers:
        for whole, sound in _traffic(server, calls):
            for rule in rules:
                case = Case(rule, server.transport, whole.revision)
                if case in rule.cases and not (case in verdicts and verdicts[case].problem):
                    verdicts |= _judged(case, sound if rule.spec else whole)
    return list(verdicts.values())


def _judged(case: Case, traffic: Traffic) -> dict[Case, Verdict]:
    assert case.check.judge
    met: dict[Case, Verdict] = {}
    for entry, problem in case.check.judge(traffic):
        if problem:
            return {case: Verdict(case, problem, entry)}
        met = met or {case: Verdict(case)}
    return met


def _traffic(server: MockServer, calls: int | None) -> Iterator[tuple[Traffic, Traffic]]:
    entries = list(islice(server.journal, _MOST_ENTRIES))
    seen = {e.revision for e in entries if isinstance(e, Message) and e.sender == "client" and e.revision}
    offered = server.script.revisions
    for revision in sorted(seen) or (offered if len(offered) == 1 and entries else []):
        own = [entry for entry in entries if _belongs(entry, revision, alone=len(seen) < 2)]
        sound = list(takewhile(_is_sound, own))
        yield Traffic(server, revision, own, calls), Traffic(server, revision, sound, calls)


def _belongs(entry: Entry, revision: Revision, *, alone: bool) -> bool:
    if isinstance(entry, Exchange) and entry.messages:
        return entry.messages[0].revision == revision
    if isinstance(entry, Message):
        return entry.revision == revision or (entry.sender == "server" and entry.revision is None)
    return alone or isinstance(entry, Event) or revision < MODERN


def _is_sound(entry: Entry) -> bool:
    return not (
        isinstance(entry, Event) and entry.kind == "rule" and _UNSOUND.intersection(entry.detail["actions"])
    )
