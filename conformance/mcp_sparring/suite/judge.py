"""The one path from a trial to its verdict."""

import shlex
import traceback
from collections.abc import Awaitable, Callable

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.errors import UsageError
from mcp_sparring.findings import AdapterBroke, ClientError, Failed, NotMet, Spoiled, Stuck, Unsupported
from mcp_sparring.report.model import Outcome, Result
from mcp_sparring.report.text import shorten
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.trial import Trial
from mcp_sparring_mock import Entry

#: The checks that others rest on without naming them.
CONNECTS, LOGS_IN = "handshake/connects", "oauth/logs-in"
_LONGEST_MESSAGE = 2_000
_FINDINGS = (AssertionError, ClientError, NotMet, Stuck)


class Judge:
    """`rested_on` gives the result of another check on a case's transport and revision."""

    def __init__(self, plan: Plan, rested_on: Callable[[str, Case], Awaitable[Result | None]]) -> None:
        self._plan, self._rested_on = plan, rested_on

    async def verdict(self, case: Case, trial: Trial) -> Result:
        return await (self._rule_result if case.check.judge else self._check_result)(case, trial)

    async def _rule_result(self, case: Case, trial: Trial) -> Result:
        verdict = next((verdict for verdict in trial.verdicts if verdict.case == case), None)
        if verdict and verdict.problem:
            return self.result(case, trial, "failed", verdict.problem, verdict.entry)
        if verdict:
            return self.result(case, trial, "passed")
        result = await self._check_result(case, trial)
        if result.outcome in ("passed", "failed"):
            return self.result(
                case, trial, "unsupported", "The client sent nothing that this rule applies to."
            )
        return result

    async def _check_result(self, case: Case, trial: Trial) -> Result:
        ending = trial.ending
        if isinstance(ending, Unsupported):
            return self.result(case, trial, "unsupported", str(ending))
        if isinstance(ending, AdapterBroke | Spoiled):
            return self.result(case, trial, "error", str(ending))
        if explained := await self._explained(case, trial):
            return explained
        broke = isinstance(ending, Exception) and not isinstance(ending, _FINDINGS)
        if trial.unmet and not broke and not (trial.came and isinstance(ending, Stuck | Failed)):
            return self.result(case, trial, "error", no_verdict(trial))
        if isinstance(ending, Stuck):
            return self.result(case, trial, "failed", str(ending)).model_copy(update={"level": "safety"})
        if broke and isinstance(ending, Exception):
            return self.result(
                case, trial, "error", "The check broke.\n" + "".join(traceback.format_exception(ending))
            )
        if case.check.policy:
            return self._trait_result(case, trial)
        if not isinstance(ending, Exception):
            return self.result(case, trial, "passed")
        result = self.result(case, trial, "failed", _complaint(ending), getattr(ending, "entry", None))
        if isinstance(ending, Failed):
            result.expected, result.actual = ending.expected, ending.actual
        return result

    async def _explained(self, case: Case, trial: Trial) -> Result | None:
        """If a check that this one rests on fails too, the fault is reported there."""
        if trial.vouched:
            return None
        doubtful = bool(trial.unmet) or not trial.got_in
        names = [CONNECTS, *([LOGS_IN] if trial.logs_in else [])] if doubtful else []
        names = names[: names.index(case.check.id)] if case.check.id in names else names
        if doubtful or isinstance(trial.ending, Exception):
            names += case.check.after
        for name in names:
            if (other := await self._rested_on(name, case)) is None:
                continue
            if other.outcome in ("failed", "blocked") and other.level != "policy":
                return self.blocked(case, trial, other)
            if (
                trial.unmet
                and name in (*case.check.after, LOGS_IN)
                and other.outcome not in ("passed", "error")
            ):
                return self.result(case, trial, "unsupported", f"It rests on {name}: {other.message}")
        return None

    def blocked(self, case: Case, trial: Trial, by: Result) -> Result:
        result = self.result(case, trial, "blocked", by.message)
        return result.model_copy(update={"blocked_by": by.blocked_by or by.id})

    def _trait_result(self, case: Case, trial: Trial) -> Result:
        policy, ending = case.check.policy, trial.ending
        assert policy
        if isinstance(ending, Exception):
            ending = Trait("error" if isinstance(ending, ClientError) else "other", _complaint(ending))
        trait = ending if isinstance(ending, Trait) else Trait(str(ending))
        try:
            policy.validate(trait.value)
        except UsageError as error:
            return self.result(case, trial, "error", f"The check returned no trait. {error}")
        declared = self._plan.profile.declared(case).get(policy.name)
        seen = trait.detail or policy.meaning(trait.value)
        if declared is None or declared in (trait.value, *trait.also):
            result = self.result(case, trial, "passed" if declared else "observed", seen)
            return result.model_copy(update={"trait": declared or trait.value})
        message = f"{policy.name} is declared as {declared}, but the client shows {trait.value}. {seen}"
        result = self.result(case, trial, "failed", message)
        result.expected = f"{declared}: {policy.meaning(declared)}".removesuffix(": ")
        result.actual, result.trait = f"{trait.value}: {seen}", trait.value
        return result

    def result(
        self,
        case: Case,
        trial: Trial,
        outcome: Outcome,
        message: str = "",
        marked: Entry | None = None,
        source: Case | None = None,
    ) -> Result:
        check, binding = case.check, case.check.binding(case.revision)
        result = Result(
            id=case.id,
            check=check.id,
            level=case.level,
            transport=case.transport,
            revision=case.revision,
            outcome=outcome,
            message=shorten(message, _LONGEST_MESSAGE) if outcome != "error" else message,
            requirements=[requirement.id for requirement in binding],
            seconds=0 if source else round(trial.seconds, 4),
            waited=0 if source else round(trial.waited, 4),
            description=check.description,
            reason=check.safety or (check.policy.about if check.policy else None),
            policy=check.policy.name if check.policy else None,
        )
        if outcome in ("failed", "blocked", "error"):
            result.clauses = [requirement.clause(case.revision) for requirement in binding]
            result.journal, result.stderr = trial.steps(marked), trial.stderr
            result.rerun = self._plan.settings.rerun(*dict.fromkeys([case.id, (source or case).id]))
            serve = ["serve", trial.fixture or "", f"--{case.transport}", "--revision", case.revision]
            result.serve = shlex.join(["mcp-sparring", *serve]) if trial.fixture else None
        return result


def no_verdict(trial: Trial) -> str:
    return f"No verdict. {trial.ending if isinstance(trial.ending, AdapterBroke) else trial.unmet}"


def _complaint(error: Exception) -> str:
    if isinstance(error, ClientError):
        return f"The client's `{error.operation}` failed: {error}"
    return str(error) or f"This does not hold: {traceback.extract_tb(error.__traceback__)[-1].line}"
