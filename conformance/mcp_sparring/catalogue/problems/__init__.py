"""Problems: the failures that one change in a client would most likely mend.

Each file here declares those of one harm, the most urgent first.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from mcp_sparring.catalogue.levels import HARMS, Harm
from mcp_sparring.catalogue.patterns import matches
from mcp_sparring.errors import unknown

#: For the harm of a problem, the harms that a case may show without belying the problem's title.
_FITTING: dict[Harm, tuple[Harm, ...]] = {
    "leak": ("leak",),
    "wrong-result": ("wrong-result", "unusable"),
    "hang": ("hang", "delay"),
    "unusable": ("unusable", "wrong-result", "hang", "delay"),
    "litter": ("litter",),
    "delay": ("delay", "unusable"),
    "letter": ("letter", "unusable", "hang", "delay"),
}
_SYMPTOMS: dict[Harm, str] = {
    "leak": "It leaks",
    "wrong-result": "It gives a wrong result",
    "hang": "It hangs",
    "unusable": "It fails",
    "litter": "It leaves something behind",
    "delay": "It waits for its time-out",
    "letter": "It departs from the text",
}
_FOR_A_WAIT = (
    "Find what the operation waits for after the step that provokes it, and end that wait with an error."
)
_FOR_ANY_FAULT = "Compare the expected with the actual value, and mend the step that is marked."


@dataclass(frozen=True)
class Problem:
    """What is wrong with a client that fails a check, what that costs a user, and what to change."""

    title: str
    harm: Harm
    fix: str
    #: By default it is made of the title.
    id: str = ""

    def __post_init__(self) -> None:
        if self.harm not in HARMS:
            raise unknown("harm", self.harm, HARMS)
        if not self.id:
            object.__setattr__(self, "id", "-".join(re.findall(r"\w+", self.title.lower())))


@dataclass(frozen=True)
class Declared:
    problem: Problem
    #: Patterns of the checks that belong to it. Where several problems match, the longest pattern wins.
    checks: tuple[str, ...]
    #: Patterns of further checks, whose cases belong to it only when they themselves show its harm.
    also: tuple[str, ...]


@cache
def declared_problems() -> dict[str, Declared]:
    """By id, the most urgent first."""
    import tomllib

    return {
        name: Declared(
            Problem(row["title"], harm, row["fix"], name),
            tuple(row.get("checks", ())),
            tuple(row.get("also", ())),
        )
        for harm in HARMS
        for name, row in tomllib.loads(Path(__file__).with_name(f"{harm}.toml").read_text("utf-8")).items()
    }


@cache
def usual_problem(check_id: str) -> Problem | None:
    """The one that a built-in check belongs to."""
    return _closest(check_id, [(each.problem, each.checks) for each in declared_problems().values()])


def diagnose(
    check_id: str,
    description: str,
    shown: Harm | None,
    *,
    own: Problem | None = None,
    default: Harm = "letter",
    is_policy: bool = False,
) -> Problem:
    """The problem of a failure, with the harm that its case has `shown`, if any.

    A case can go wrong in another way than its check looks for. One that hangs in a check for a leak has
    not leaked, so it goes to a problem of its own. `default` is for a check that declares no problem.
    """
    usual = own or usual_problem(check_id)
    if usual and shown in (None, usual.harm):
        return usual
    if shown:
        fitting = [
            (d.problem, d.also) for d in declared_problems().values() if shown in _FITTING[d.problem.harm]
        ]
        # A wait that a time-out ends has the same cause as one that nothing ends.
        alike = [pair for pair in fitting if pair[0].harm == ("hang" if shown == "delay" else shown)]
        # A policy check looks for no fault, so its problem says little about one.
        fits = usual and not is_policy and shown in _FITTING[usual.harm]
        if found := _closest(check_id, alike) or (usual if fits else _closest(check_id, fitting)):
            return replace(found, harm=shown)
    setting, demand = halves(description)
    return Problem(
        title=f"{_SYMPTOMS[shown] if shown else 'It fails'} here: {setting.removesuffix('.') or check_id}",
        harm=shown or default,
        fix=_FOR_A_WAIT if shown in ("hang", "delay") else demand or _FOR_ANY_FAULT,
        id=f"{usual.id if usual else check_id.replace('/', '-')}-{shown or 'fails'}",
    )


def policy_problem(policy: str) -> Problem:
    return Problem(
        title=f"The client does not keep to its declared policy `{policy}`",
        harm="letter",
        fix="Restore the declared behaviour. If the change is meant, declare the new value.",
        id=f"policy-{policy}",
    )


def halves(description: str) -> tuple[str, str]:
    """A check's description says what the server does, and then what the client must."""
    sentences = re.split(r"(?<=\.) (?=[A-Z`])", description)
    demands = (n for n, each in enumerate(sentences) if re.search(r"\b(must|should|may)\b", each))
    at = next(demands, len(sentences))
    return " ".join(sentences[: at or 1]), " ".join(sentences[at:])


def _closest(check_id: str, candidates: list[tuple[Problem, tuple[str, ...]]]) -> Problem | None:
    found = [(p, pattern) for p, patterns in candidates for pattern in patterns if matches(pattern, check_id)]
    return max(found, key=lambda pair: len(pair[1]))[0] if found else None
