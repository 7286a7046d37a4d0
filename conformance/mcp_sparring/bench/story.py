"""What the journal cannot see of a case: the client's dealings with its caller, and what was served."""

from dataclasses import dataclass, field
from typing import Any

from mcp_sparring.clients.messages import Connect, Json, Notice, Reply
from mcp_sparring_mock import Mock, MockServer, Script

_MOST_NOTICES = 500


@dataclass(eq=False)
class Act:
    """An operation that a client was asked for. Times are on the journal's clock."""

    client: Connect
    op: str
    params: Json
    began: float
    ended: float | None = None
    reply: Reply | None = None
    #: What the check was handed for it: a result, a list or an error.
    handed: list[object] = field(default_factory=list)


@dataclass(eq=False)
class Told:
    """An event that a client handed its caller, and the caller's answer if it asked for one."""

    client: Connect
    notice: Notice
    time: float
    answer: Json | None = None
    answered: float = 0


@dataclass(eq=False)
class Served:
    server: MockServer
    #: As the check gave it, with no markers and none of the case's defaults.
    script: Script
    fixture: str | None


class Story:
    def __init__(self, mock: Mock) -> None:
        self.journal, self.history = mock.journal, mock.keep_history()
        self.acts: list[Act] = []
        self.told: list[Told] = []
        self.logged: list[Told] = []
        self.served: list[Served] = []
        #: When the check ended, and whether a gate then still held the client up.
        self.end = float("inf")
        self.held_to_the_end = False

    def begin(self, client: Connect, op: str, params: Json) -> Act:
        self.acts.append(Act(client, op, params, self.journal.now()))
        return self.acts[-1]

    def finish(self, act: Act, reply: Reply | None) -> Act:
        if act.ended is None:
            act.ended, act.reply = self.journal.now(), reply
        return act

    def hear(self, client: Connect, notice: Notice) -> Told:
        told = Told(client, notice, self.journal.now())
        kept = self.logged if notice.event == "log" else self.told
        if len(kept) < _MOST_NOTICES:
            kept.append(told)
        return told

    def act_of(self, value: Any) -> Act | None:
        """The operation whose outcome it is."""
        return next((act for act in reversed(self.acts) if any(value is each for each in act.handed)), None)

    def derive(self, value: object, source: object) -> None:
        """The check gets `value` in place of the outcome `source`."""
        if act := self.act_of(source):
            act.handed.append(value)
