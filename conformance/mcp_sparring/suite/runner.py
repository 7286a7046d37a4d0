"""Runs cases against one adapter, and spares it those whose outcome is already plain."""

import asyncio
from typing import Self

from pydantic import BaseModel

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import Body, Case
from mcp_sparring.driver.driver import Driver
from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.wire import Hello
from mcp_sparring.errors import UsageError
from mcp_sparring.findings import (
    AdapterBroke,
    Unsupported,
    attempt,
)
from mcp_sparring.report.model import Result
from mcp_sparring.suite.judge import CONNECTS, LOGS_IN, Judge, no_verdict
from mcp_sparring.suite.known_failures import excuse
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.trial import Trial, run_trial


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
        self._judge = Judge(plan, self._rested_on)
        #: By transport and revision, the trial in which the adapter never contacted the server.
        self._dead: dict[tuple[str, str], Trial] = {}
        #: Traffic rules that have the same exercise share its trial.
        self._exercises: dict[tuple[Body, str, str], Trial] = {}
        #: The results of the cases that others rest on.
        self._results: dict[Case, Result] = {}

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
        for remembered in (self._dead, self._exercises, self._results):
            remembered.clear()

    def close(self) -> None:
        self.driver.close()
        self.loop.close()

    async def _run(self, case: Case) -> CaseRun:
        judge = self._judge
        if reason := self.plan.unsupported(case):
            return CaseRun(result=judge.result(case, Trial(None), "unsupported", reason))
        # Otherwise an adapter that hangs without connecting would cost the patience in every case.
        if dead := self._dead.get((case.transport, case.revision)):
            return CaseRun(result=judge.result(case, dead, "error", no_verdict(dead)))
        # Likewise for a client that cannot log in.
        if "oauth" in case.check.needs and case.check.id != LOGS_IN:
            login = await self._rested_on(LOGS_IN, case)
            if login and login.outcome in ("failed", "blocked"):
                return CaseRun(result=judge.blocked(case, Trial(None), login))
            if login and login.outcome == "unsupported":
                return CaseRun(result=judge.result(case, Trial(None), "unsupported", login.message))
        body = case.check.body or usual_exercise
        key = (body, case.transport, case.revision)
        trial = self._exercises.get(key) or await self._trial(case, body)
        if retried := trial.spoiled and key not in self._exercises:
            trial = await self._trial(case, body)
        if case.check.judge:
            self._exercises[key] = trial
        if case.check.id == CONNECTS and not trial.came and not isinstance(trial.ending, Unsupported):
            self._dead[case.transport, case.revision] = trial
        result = await judge.verdict(case, trial)
        result.retried, trial.seconds, trial.waited = retried, 0, 0
        return CaseRun(
            result=result,
            held=[verdict.case.id for verdict in trial.verdicts if not verdict.problem],
            broken=[
                judge.result(v.case, trial, "failed", v.problem, v.entry, source=case)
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

    async def _rested_on(self, name: str, case: Case) -> Result | None:
        """The result of another check on the same transport and revision, if it has such a case."""
        other = self.plan.catalogue.cases.get(f"{name}[{case.transport}-{case.revision}]")
        if other is None:
            return None
        if other not in self._results:
            self._results[other] = (await self._run(other)).result
        return self._results[other]
