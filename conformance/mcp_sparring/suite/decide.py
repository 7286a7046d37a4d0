"""From facts to an outcome. Nothing here runs anything, and no outcome is decided anywhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mcp_sparring.catalogue.checks import Case, Check
from mcp_sparring.catalogue.levels import Harm, Level
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.errors import UsageError
from mcp_sparring.report.result import Outcome
from mcp_sparring.suite.facts import FAULTS, STUCK, Facts
from mcp_sparring_mock import Entry

_AT_A_TIMEOUT = {
    "fired": " Only a time-out ends the wait.",
    "outlasted": " A short time-out does not end the wait either.",
    "impossible": " It has no time-out that could end the wait.",
}


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    message: str = ""
    #: Where it is not the case's own.
    level: Level | None = None
    harm: Harm | None = None
    #: It is unsupported because the check does not bind this client.
    exempt: bool = False
    trait: str | None = None
    blocked_by: str | None = None
    expected: str | None = None
    actual: str | None = None
    entry: Entry | None = None


def rests_on(check: Check, facts: Facts, foundations: Sequence[Check]) -> list[str]:
    """The checks whose failure would explain these facts, the most basic first."""
    doubtful = not facts.evidence_confirmed and bool(facts.missed_stimulus or not facts.past_handshake)
    needs = {*check.needs, *facts.needed}
    basic = foundations[: foundations.index(check)] if check.foundation else foundations
    names = [each.id for each in basic if doubtful and needs.issuperset(each.needs)]
    in_trouble = doubtful or facts.ending.kind in (*FAULTS, "unprovoked")
    return [*names, *check.after] if in_trouble and facts.ending.kind not in ("exempt", "broke") else []


def decide(case: Case, facts: Facts, beneath: Mapping[Case, Decision], declared: str | None) -> Decision:
    """`beneath` has the cases of `rests_on`, and `declared` is the value of the check's policy, if any."""
    check, ending, missed = case.check, facts.ending, facts.missed_stimulus
    at_fault = ending.kind in FAULTS
    if finding := facts.rules.get(case):
        return (
            Decision("failed", finding.problem, entry=finding.entry)
            if finding.problem
            else Decision("passed")
        )
    if ending.kind == "broke":
        return Decision("error", ending.message)
    if ending.kind in ("exempt", "unable"):
        return Decision("unsupported", ending.message, exempt=ending.kind == "exempt" or bool(check.needs))
    if explained := _explained(facts, beneath):
        return explained
    if not (facts.contacted or facts.evidence_confirmed) and (at_fault or check.foundation):
        return Decision("error", f"No verdict. {missed}")
    if check.judge and not missed:
        return Decision(
            "unsupported", "The client sent nothing that this rule applies to.", exempt=not at_fault
        )
    if check.judge or (missed and not at_fault):
        return Decision("unsupported", f"No verdict. {missed}", exempt=bool(check.needs))
    if check.policy and ending.kind == "client-error" and not missed and _may_fail(check.policy, facts):
        return _observed(check.policy, Trait("error", ending.message), declared)
    if at_fault:
        return _failed(case, facts)
    if check.policy:
        return _observed(check.policy, ending.trait, declared)
    duties = ", ".join(facts.left_to_caller)
    return Decision("passed", duties and f"It is left to the caller: {duties}.")


def _explained(facts: Facts, beneath: Mapping[Case, Decision]) -> Decision | None:
    """A fault is reported in the most basic case that shows it. Only a leak explains a leak."""
    leaks = facts.ending.harm == "leak"
    for basic, other in beneath.items():
        level = other.level or basic.level
        milder = leaks and other.harm != "leak"
        if other.outcome in ("failed", "blocked") and level != "policy" and not milder:
            blocker = other.blocked_by or basic.id
            return Decision("blocked", other.message, harm=other.harm, blocked_by=blocker)
        if facts.missed_stimulus and other.outcome == "error" and basic.check.foundation:
            return Decision("error", other.message)
        if facts.missed_stimulus and other.outcome == "unsupported" and not leaks:
            reason = f"It rests on {basic.check.id}: {other.message}"
            return Decision("unsupported", reason, exempt=other.exempt)
    return None


def _may_fail(policy: Policy, facts: Facts) -> bool:
    """With a legal server an error is a failure, unless the policy names it as a choice."""
    return facts.server_at_fault or "error" in policy.values


def _failed(case: Case, facts: Facts) -> Decision:
    ending = facts.ending
    failure = Decision(
        "failed",
        ending.message,
        harm=ending.harm,
        expected=ending.expected,
        actual=ending.actual,
        entry=ending.entry,
    )
    # What went wrong before the client was provoked says nothing about the clause.
    beside_the_point = facts.missed_stimulus and ending.kind != "failed"
    if case.level == "policy" or beside_the_point or (case.level == "should" and ending.kind in STUCK):
        failure = replace(failure, level="safety")
    if facts.timeout is None:
        return failure
    message = ending.message + _AT_A_TIMEOUT[facts.timeout]
    if facts.timeout == "fired" and facts.no_default_timeout:
        return replace(failure, message=f"{message} By default the client has none.")
    return replace(failure, message=message, harm="delay" if facts.timeout == "fired" else "hang")


def _observed(policy: Policy, trait: Trait | None, declared: str | None) -> Decision:
    trait = trait or Trait("None")
    try:
        policy.validate(trait.value)
    except UsageError as error:
        return Decision("error", f"The check returned no trait. {error}")
    seen = trait.detail or policy.meaning(trait.value)
    if declared is None or declared in (trait.value, *trait.also):
        return Decision("passed" if declared else "observed", seen, trait=declared or trait.value)
    return Decision(
        "failed",
        f"{policy.name} is declared as {declared}, but the client shows {trait.value}. {seen}",
        trait=trait.value,
        expected=f"{declared}: {policy.meaning(declared)}".removesuffix(": "),
        actual=f"{trait.value}: {seen}",
    )
