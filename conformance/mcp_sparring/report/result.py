"""The stored result of one case."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, FailFast

from mcp_sparring.catalogue.levels import Harm, Level
from mcp_sparring.catalogue.problems import Problem
from mcp_sparring.catalogue.requirements import requirements

Outcome = Literal["passed", "failed", "observed", "unsupported", "blocked", "error"]
#: The outcomes that say something about the client.
VERDICTS: tuple[Outcome, ...] = ("passed", "failed", "observed")
#: The `server` of a step between the client and its caller.
CALLER = ""
#: Gravest first.
TROUBLE: tuple[Outcome, ...] = ("failed", "error", "blocked")


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Clause(Stored):
    """A requirement of the specification, in the case's revision."""

    id: str
    keyword: str
    text: str
    url: str

    @property
    def sentence(self) -> str:
        """Older reports have only a note of a few words, without the keyword."""
        if self.keyword in self.text:
            return self.text
        known = requirements().get(self.id)
        return known.text if known else f"{self.keyword}: {self.text}"


class Step(Stored):
    """One step of a case, cut to a readable length."""

    seconds: float
    server: str
    """The server that it goes to or comes from. Empty between the client and its caller."""
    sender: Literal["client", "server", "note", "caller"]
    text: str
    """Further lines are HTTP headers."""
    marked: bool = False
    """It is the client's wrong step."""
    missing: bool = False
    """It is marked, and stands where the client left a step out."""
    provokes: bool = False
    """It is what the server did to provoke the fault."""


class Result(Stored):
    """What came of one case."""

    id: str
    check: str
    level: Level
    """The check's level. Harm in a `policy` check, a hang in a `should` one, and a fault that came before the
    check's point are `safety`."""
    transport: str
    revision: str
    extension: str | None = None
    """The extension whose verdict it counts for, in place of its revision's."""
    outcome: Outcome
    message: str = ""
    harm: Harm | None = None
    """What a failure costs a user, where the case shows that."""
    problem: Problem | None = None
    """What a failed or blocked case shows to be wrong with the client."""
    exempt: bool = False
    """It is `unsupported` because the check does not bind this client."""
    left_to_caller: list[str] = []
    """The duties that the suite did in the client's place."""
    requirements: list[str] = []
    seconds: float = 0
    waited: float = 0
    """The part of `seconds` spent in deliberate waits."""
    description: str = ""
    """What the server does and what the client must do. Kept where the outcome needs explaining."""
    expected: str | None = None
    actual: str | None = None
    clauses: Annotated[list[Clause], FailFast()] = []
    reason: str | None = None
    """Why a `safety` check exists, or what a policy is about."""
    policy: str | None = None
    trait: str | None = None
    trait_means: str | None = None
    blocked_by: str | None = None
    known: str | None = None
    """The reason that the known-failures file gives for it."""
    cause: str | None = None
    """What ended a case that failed or is blocked, such as `hang` or `assertion:3fa1c2`."""
    variants: list[str] = []
    """Where the case plays a table of variants: those that fail."""
    regression: str | None = None
    """How the case has gone wrong since the record of the known-failures file."""
    newly_checked: bool = False
    """The suite has gained or changed the case since that record."""
    retried: bool = False
    """A timer of the client's own spoiled the first try."""
    journal: Annotated[list[Step], FailFast()] = []
    stderr: str = ""
    rerun: str | None = None
    serve: str | None = None

    @property
    def family(self) -> str:
        return self.check.partition("/")[0]

    @property
    def unexpected(self) -> bool:
        unexcused = self.outcome in ("failed", "blocked") and self.known is None
        return self.outcome == "error" or unexcused or self.regression is not None
