"""What a case yields. Its outcome is worked out from this and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.catalogue.levels import Harm
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.suite.traffic_rules import RuleFinding
from mcp_sparring_mock import Entry

Kind = Literal[
    "finished",  # the check ran to its end
    "failed",  # an assertion did not hold
    "client-error",  # the client raised an error that the check did not expect
    "hang",
    "runaway",
    "crash",
    "unprovoked",  # the client never came to what the check is about
    "exempt",  # the client lacks a feature, or made a legal choice
    "unable",  # the client turned down an operation that every client has
    "broke",  # the adapter, the check or the mock
]
STUCK: tuple[Kind, ...] = ("hang", "runaway", "crash")
FAULTS: tuple[Kind, ...] = ("failed", "client-error", *STUCK)


@dataclass(frozen=True)
class Ending:
    """How a check ended."""

    kind: Kind
    message: str = ""
    expected: str | None = None
    actual: str | None = None
    #: The line of the journal that shows a fault.
    entry: Entry | None = None
    harm: Harm | None = None
    #: The step that the client left out, the server's that provoked it, and the outcome that is wrong.
    missing: str | None = None
    cue: Entry | None = None
    about: object = None
    #: Those of a table that fail.
    variants: Sequence[str] = ()
    #: What a policy check returned.
    trait: Trait | None = None


@dataclass(frozen=True)
class Facts:
    ending: Ending
    #: The client sent something; and it got as far as a request after the handshake.
    contacted: bool = True
    past_handshake: bool = True
    #: Why the journal does not show that the client was provoked, if it does not.
    missed_stimulus: str | None = None
    #: The check has seen the provocation for itself.
    evidence_confirmed: bool = False
    #: A rule changed or withheld a reply, so an error may be the right answer.
    server_at_fault: bool = False
    #: The features that the check asked for as it went.
    needed: frozenset[str] = frozenset()
    left_to_caller: tuple[str, ...] = ()
    #: What a short time-out did to a hang at a reply that never comes.
    timeout: Literal["fired", "outlasted", "impossible"] | None = None
    #: The client says that by default a request never times out.
    no_default_timeout: bool = False
    #: What the traffic rules made of the journal.
    rules: Mapping[Case, RuleFinding] = field(default_factory=dict)
