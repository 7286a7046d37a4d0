"""What a mock's rules have met, and what was done to its servers from outside their scripts."""

from dataclasses import dataclass, field

from mcp_sparring_mock.rulebook import Trigger
from mcp_sparring_mock.script.actions import Action
from mcp_sparring_mock.script.auth import Client
from mcp_sparring_mock.script.rules import Rule

_MOST_TURNS = 2_000


@dataclass
class Turn:
    """A server looked for a rule."""

    trigger: Trigger
    rule: Rule | None
    #: The rule's actions, with each handler replaced by what it gave.
    actions: list[Action]

    def handled(self, handler: Action, actions: list[Action]) -> None:
        if handler in self.actions:
            at = self.actions.index(handler)
            self.actions[at : at + 1] = actions


@dataclass
class History:
    """It keeps entries alive, so a mock has one only if asked."""

    turns: list[Turn] = field(default_factory=list)
    #: By `on`, by `do` and by `add_client`: the server's name, the time on the journal's clock, and what.
    changes: list[tuple[str, float, Rule | list[Action] | Client]] = field(default_factory=list)

    def turn(self, trigger: Trigger, rule: Rule | None) -> Turn:
        turn = Turn(trigger, rule, list(rule.do) if rule else [])
        if len(self.turns) < _MOST_TURNS:
            self.turns.append(turn)
        return turn
