"""`report.json`: the one stored form of a run."""

from typing import Annotated, Literal

from pydantic import FailFast, computed_field

from mcp_sparring.report.problems import StoredProblem, problems_in
from mcp_sparring.report.result import VERDICTS, Result, Stored
from mcp_sparring.report.verdicts import Standing, Verdict, standings


class Candidate(Stored):
    """The client of a run."""

    name: str
    version: str
    features: list[str] = []
    form: Literal["library", "agent"] = "library"
    """A library behind an adapter, or a finished agent program."""

    @property
    def label(self) -> str:
        """The kits say `unknown` for an adapter that gives no version."""
        return self.name if self.version in ("", "unknown") else f"{self.name} {self.version}"


class Report(Stored):
    """One run of the suite against one client."""

    version: Literal[1] = 1
    client: Candidate
    results: Annotated[list[Result], FailFast()]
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
    whole_revisions: list[str] | None = None
    """The revisions and extensions all of whose `must` cases were selected. Null: all, unless `filtered`."""
    complete: bool = True
    """False when the run was cut short. `results` then holds what it had."""
    stale: list[str] = []
    """Known failures all of whose cases ran and passed."""
    not_run: str | None = None
    """Why the client could not be run at all. There are no results then."""

    @property
    def standings(self) -> dict[str, Standing]:
        whole = self.whole_revisions
        if whole is None:
            whole = [] if self.filtered else [r.extension or r.revision for r in self.results]
        return standings(self.results, whole if self.complete else [])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdicts(self) -> dict[str, Verdict]:
        """For each revision and extension, whether every `must` held there, known failures or not."""
        return {revision: standing.verdict for revision, standing in self.standings.items()}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def problems(self) -> list[StoredProblem]:
        """The most urgent first, known failures or not."""
        return [found.stored() for found in problems_in(self.results)]

    @property
    def exit_status(self) -> int:
        outcomes = {result.outcome for result in self.results}
        if "error" in outcomes or not outcomes.intersection(VERDICTS):
            return 2
        if self.stale or any(result.unexpected for result in self.results):
            return 1
        return 0 if self.complete else 2
