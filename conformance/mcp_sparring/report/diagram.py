"""Where the lifelines and the arrows of a sequence diagram go."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_sparring.report.result import CALLER, Step

#: The client's place, in per cent of the width, when its caller is on its left.
_BESIDE_THE_CALLER = 20


@dataclass(frozen=True)
class Arrow:
    step: Step
    #: `right`, `left` or `note`.
    kind: str
    #: Its ends, in per cent of the width.
    left: int
    right: int
    #: For those who do not see it.
    words: str


@dataclass(frozen=True)
class Diagram:
    lifelines: list[tuple[str, int]]
    arrows: list[Arrow]


def diagram(journal: Sequence[Step]) -> Diagram:
    others = list(dict.fromkeys(step.server for step in journal if step.sender != "note"))
    servers = [name for name in others if name != CALLER]
    client = _BESIDE_THE_CALLER if CALLER in others else 0
    places = {name: client + (100 - client) * n // len(servers) for n, name in enumerate(servers, 1)}
    names = {name: name if servers[1:] else "server" for name in servers} | {CALLER: "caller"}

    def arrow(step: Step) -> Arrow:
        if step.sender == "note":
            return Arrow(step, "note", 0, 100, "")
        other, name = places.get(step.server, 0), names[step.server]
        outgoing = step.sender == "client"
        kind = "right" if outgoing == (step.server != CALLER) else "left"
        words = f"client to {name}" if outgoing else f"{name} to client"
        return Arrow(step, kind, min(client, other), max(client, other), words)

    lifelines = [("caller", 0)] * bool(client) + [("client", client)]
    return Diagram(lifelines + [(names[name], at) for name, at in places.items()], list(map(arrow, journal)))
