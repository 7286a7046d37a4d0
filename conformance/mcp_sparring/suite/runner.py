"""The one path from a case to its verdict."""

import asyncio
import shlex
import traceback
from typing import Any, Self

from pydantic import BaseModel

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import Body, Case
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.driver.driver import Driver
from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.wire import Hello
from mcp_sparring.errors import UsageError
from mcp_sparring.findings import (
    AdapterBroke,
    ClientError,
    Failed,
    NotMet,
    Spoiled,
    Stuck,
    Unsupported,
    attempt,
)
from mcp_sparring.report.model import Outcome, Result
from mcp_sparring.report.text import shorten
from mcp_sparring.suite.known_failures import excuse
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.trial import Trial, run_trial
from mcp_sparring_mock import Entry

CONNECTS, LOGS_IN = "handshake/connects", "oauth/logs-in"
_LONGEST_MESSAGE = 2_000
_FINDINGS = (AssertionError, ClientError, NotMet, Stuck)


class CaseRun(BaseModel):
    """A case's result, and what the traffic rules made of its journal."""

    result: Result
    #: The rules' cases that met relevant traffic here and held.
    held: list[str] = []
    broken: list[Result] = []


async def usual_exercise(bench: Bench) -> None:
    """Traffic for the rules that name no exercise."""
    _, client = await bench.meet("messages/everyday")
    await client.call("echo", {"text": "naïve 世界 🙂\nsecond line"})
    await attempt(client.call("fail"))
    if bench.has("prompts"):
        await attempt(client.get_prompt((await client.list("prompts"))[0].name, {"topic": "tea"}))
    if bench.has("resources"):
        await attempt(client.read_resource(str((await client.list("resources"))[0].uri)))
    await client.close()


class Runner:
    """Runs cases one after another against one adapter. Close it."""

    def __init__(self, plan: Plan, launch: Launch) -> None:
        self.plan, self.driver = plan, Driver(launch, plan.patience)
        self.loop = asyncio.Runner()
        self._remembered: dict[Any, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def greet(self) -> Hello:
        """Start the adapter, and complete the plan with what it declares."""
        try:
            self.loop.run(self.driver.adapter())
        except AdapterBroke as error:
            raise UsageError(str(error)) from None
        self.plan.meet(self.driver.hello)
        return self.driver.hello

    def run(self, case: Case) -> CaseRun:
        run = self.loop.run(self._run(case))
        run.result.known = excuse(run.result, self.plan.known)
        return run

    def forget(self) -> None:
        """Call it after a change to the plan's options or policies."""
        self._remembered.clear()

    def close(self) -> None:
        self.driver.close()
        self.loop.close()

    async def _run(self, case: Case) -> CaseRun:
        if reason := self.plan.unsupported(case):
            return CaseRun(result=self._result(case, Trial(None), "unsupported", reason))
        # Otherwise an adapter that hangs without connecting would cost the patience in every case.
        if dead := self._remembered.get((case.transport, case.revision)):
            return CaseRun(result=self._result(case, dead, "error", _no_verdict(dead)))
        # Likewise for a client that cannot log in.
        if "oauth" in case.check.needs and case.check.id != LOGS_IN:
            login = await self._rested_on(LOGS_IN, case)
            if login and login.outcome in ("failed", "blocked"):
                return CaseRun(result=self._blocked(case, Trial(None), login))
            if login and login.outcome == "unsupported":
                return CaseRun(result=self._result(case, Trial(None), "unsupported", login.message))
        body = case.check.body or usual_exercise
        key = (body, case.transport, case.revision)
        trial = self._remembered.get(key) or await self._trial(case, body)
        if retried := trial.spoiled and key not in self._remembered:
            trial = await self._trial(case, body)
        if case.check.judge:
            self._remembered[key] = trial
        if case.check.id == CONNECTS and not trial.came and not isinstance(trial.ending, Unsupported):
            self._remembered[case.transport, case.revision] = trial
        result = await (self._rule_result(case, trial) if case.check.judge else self._judged(case, trial))
        result.retried, trial.seconds, trial.waited = retried, 0, 0
        return CaseRun(
            result=result,
            held=[verdict.case.id for verdict in trial.verdicts if not verdict.problem],
            broken=[
                self._result(v.case, trial, "failed", v.problem, v.entry, source=case)
                for v in trial.verdicts
                if v.problem and not self.plan.unsupported(v.case)
            ],
        )

    async def _trial(self, case: Case, body: Body) -> Trial:
        plan = self.plan
        return await run_trial(
            self.driver,
            body,
            case.transport,
            case.revision,
            options=plan.options,
            policies=plan.profile.declared(case),
            rules=plan.catalogue.traffic_rules,
        )

    async def _rule_result(self, case: Case, trial: Trial) -> Result:
        verdict = next((verdict for verdict in trial.verdicts if verdict.case == case), None)
        if verdict and verdict.problem:
            return self._result(case, trial, "failed", verdict.problem, verdict.entry)
        if verdict:
            return self._result(case, trial, "passed")
        result = await self._judged(case, trial)
        if result.outcome in ("passed", "failed"):
            return self._result(
                case, trial, "unsupported", "The client sent nothing that this rule applies to."
            )
        return result

    async def _judged(self, case: Case, trial: Trial) -> Result:
        ending = trial.ending
        if isinstance(ending, Unsupported):
            return self._result(case, trial, "unsupported", str(ending))
        if isinstance(ending, AdapterBroke | Spoiled):
            return self._result(case, trial, "error", str(ending))
        if explained := await self._explained(case, trial):
            return explained
        broke = isinstance(ending, Exception) and not isinstance(ending, _FINDINGS)
        if trial.unmet and not broke and not (trial.came and isinstance(ending, Stuck | Failed)):
            return self._result(case, trial, "error", _no_verdict(trial))
        if isinstance(ending, Stuck):
            return self._result(case, trial, "failed", str(ending)).model_copy(update={"level": "safety"})
        if broke and isinstance(ending, Exception):
            return self._result(
                case, trial, "error", "The check broke.\n" + "".join(traceback.format_exception(ending))
            )
        if case.check.policy:
            return self._trait_result(case, trial)
        if not isinstance(ending, Exception):
            return self._result(case, trial, "passed")
        result = self._result(case, trial, "failed", _complaint(ending), getattr(ending, "entry", None))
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
                return self._blocked(case, trial, other)
            if (
                trial.unmet
                and name in (*case.check.after, LOGS_IN)
                and other.outcome not in ("passed", "error")
            ):
                return self._result(case, trial, "unsupported", f"It rests on {name}: {other.message}")
        return None

    async def _rested_on(self, name: str, case: Case) -> Result | None:
        """The result of another check on the same transport and revision, if it has such a case."""
        other = self.plan.catalogue.cases.get(f"{name}[{case.transport}-{case.revision}]")
        if other and other not in self._remembered:
            self._remembered[other] = (await self._run(other)).result
        return self._remembered.get(other)

    def _blocked(self, case: Case, trial: Trial, by: Result) -> Result:
        result = self._result(case, trial, "blocked", by.message)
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
            return self._result(case, trial, "error", f"The check returned no trait. {error}")
        declared = self.plan.profile.declared(case).get(policy.name)
        seen = trait.detail or policy.meaning(trait.value)
        if declared is None or declared in (trait.value, *trait.also):
            result = self._result(case, trial, "passed" if declared else "observed", seen)
            return result.model_copy(update={"trait": declared or trait.value})
        message = f"{policy.name} is declared as {declared}, but the client shows {trait.value}. {seen}"
        result = self._result(case, trial, "failed", message)
        result.expected = f"{declared}: {policy.meaning(declared)}".removesuffix(": ")
        result.actual, result.trait = f"{trait.value}: {seen}", trait.value
        return result

    def _result(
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
            result.rerun = self.plan.settings.rerun(*dict.fromkeys([case.id, (source or case).id]))
            serve = [
                "mcp-sparring",
                "serve",
                trial.fixture or "",
                f"--{case.transport}",
                "--revision",
                case.revision,
            ]
            result.serve = shlex.join(serve) if trial.fixture else None
        return result


def _no_verdict(trial: Trial) -> str:
    return f"No verdict. {trial.ending if isinstance(trial.ending, AdapterBroke) else trial.unmet}"


def _complaint(error: Exception) -> str:
    if isinstance(error, ClientError):
        return f"The client's `{error.operation}` failed: {error}"
    return str(error) or f"This does not hold: {traceback.extract_tb(error.__traceback__)[-1].line}"
