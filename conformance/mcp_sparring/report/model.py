"""`report.json`: the one stored form of a run."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Level = Literal["must", "should", "safety", "policy"]
Outcome = Literal["passed", "failed", "observed", "unsupported", "blocked", "error"]

#: The outcomes that say something about the client.
VERDICTS: tuple[Outcome, ...] = ("passed", "failed", "observed")


class Stored(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Clause(Stored):
    """A requirement of the specification, in the case's revision."""

    id: str
    keyword: str
    text: str
    url: str


class Step(Stored):
    """One line of the journal, cut to a readable length."""

    seconds: float
    server: str
    sender: Literal["client", "server", "note"]
    text: str
    marked: bool = False
    """The finding is about this line."""


class Result(Stored):
    """What came of one case."""

    id: str
    check: str
    level: Level
    """The check's level, except that a hang or a crash is always `safety`."""
    transport: str
    revision: str
    outcome: Outcome
    message: str = ""
    requirements: list[str] = []
    seconds: float = 0
    waited: float = 0
    """The part of `seconds` spent in deliberate waits."""
    description: str = ""
    """What the server does and what the client must do. Kept where the outcome needs explaining."""
    expected: str | None = None
    actual: str | None = None
    clauses: list[Clause] = []
    reason: str | None = None
    """Why a `safety` check exists, or what a policy is about."""
    policy: str | None = None
    trait: str | None = None
    blocked_by: str | None = None
    known: str | None = None
    """The reason that the known-failures file gives for it."""
    retried: bool = False
    """A timer of the client's own spoiled the first try."""
    journal: list[Step] = []
    stderr: str = ""
    rerun: str | None = None
    serve: str | None = None

    @property
    def family(self) -> str:
        return self.check.partition("/")[0]

    @property
    def unexpected(self) -> bool:
        return self.outcome == "error" or (self.outcome in ("failed", "blocked") and self.known is None)


class Client(Stored):
    name: str
    version: str
    features: list[str] = []

    @property
    def label(self) -> str:
        """The kits say `unknown` for an adapter that gives no version."""
        return self.name if self.version in ("", "unknown") else f"{self.name} {self.version}"


class Report(Stored):
    """One run of the suite against one client."""

    version: Literal[1] = 1
    client: Client
    results: list[Result]
    traits: dict[str, str] = {}
    """Policy to observed value. Where cases differ, their values are joined by ` | `."""
    profile: str | None = None
    policies: dict[str, str] = {}
    """What was declared, by the adapter, the profile and `--policy`."""
    options: dict[str, str] = {}
    command: str = ""
    suite_version: str = ""
    started: str = ""
    """ISO 8601, in UTC."""
    seconds: float = 0
    workers: int = 1
    selected: int = 0
    """How many cases the run set out to do."""
    filtered: bool = False
    """A selection left out part of the suite."""
    complete: bool = True
    """False when the run was cut short. `results` then holds what it had."""
    stale: list[str] = []
    """Known failures all of whose cases ran and passed."""
    not_run: str | None = None
    """Why the client could not be run at all. There are no results then."""

    @property
    def conformant(self) -> bool | None:
        """Whether every `must` held, known failures or not. None where the run cannot tell."""
        outcomes = {result.outcome for result in self.results if result.level == "must"}
        if "failed" in outcomes:
            return False
        whole = self.complete and not self.filtered and not outcomes & {"error", "blocked"}
        return True if whole and "passed" in outcomes else None

    @property
    def exit_status(self) -> int:
        outcomes = {result.outcome for result in self.results}
        if "error" in outcomes or not outcomes.intersection(VERDICTS):
            return 2
        if self.stale or any(result.unexpected for result in self.results):
            return 1
        return 0 if self.complete else 2
