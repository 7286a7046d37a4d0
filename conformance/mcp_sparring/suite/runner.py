"""Runs cases against one client, each once, together with those that they rest on."""

import asyncio
from dataclasses import replace
from typing import Self

from pydantic import BaseModel

from mcp_sparring.bench.calls import everyday_traffic
from mcp_sparring.bench.login_style import LoginStyle
from mcp_sparring.bench.logins import LOGIN_ENDPOINTS, begin_a_login, login_styles
from mcp_sparring.bench.scene import SHORT_TIMEOUTS, Conditions
from mcp_sparring.catalogue.checks import Body, Case
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.interface import Subject
from mcp_sparring.clients.messages import Declaration
from mcp_sparring.errors import UsageError
from mcp_sparring.report.result import Result
from mcp_sparring.suite.causes import Causes
from mcp_sparring.suite.decide import Decision, decide, rests_on
from mcp_sparring.suite.facts import Ending, Facts, Kind
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.results import result_of
from mcp_sparring.suite.trial import Trial, run_trial

_NOT_TRIED = "The client was not tried."


class CaseRun(BaseModel):
    """A case's result, and what the traffic rules made of its journal."""

    result: Result
    ending: Kind
    #: The rules' cases that met relevant traffic here and held.
    held: list[str] = []
    broken: list[Result] = []


class Runner:
    """Runs cases one after another. Close it, which closes the subject."""

    def __init__(self, plan: Plan, subject: Subject) -> None:
        self.plan, self.subject = plan, subject
        self.patience = plan.patience
        self._loop = asyncio.Runner()
        #: The trials that are needed again: those that others rest on, and those that traffic rules share.
        self._trials: dict[tuple[Body, str, str], Trial] = {}
        self._logins: dict[tuple[str, str], LoginStyle] = {}
        self._causes = Causes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def greet(self) -> Declaration:
        """Start the client, and complete the plan with what it declares."""
        try:
            self._loop.run(self.subject.ready())
        except Broke as error:
            raise UsageError(self.plan.settings.secrets.log(str(error))) from None
        self.plan.fit(self.subject.declaration)
        return self.subject.declaration

    def run(self, case: Case) -> CaseRun:
        plan = self.plan
        trial, decision = self._loop.run(self._decided(case))
        result = result_of(case, decision, trial, plan.settings)
        result.cause = self._causes.of(case, result, trial.facts, tried=trial.journal is not None)
        result.variants = sorted(trial.facts.ending.variants) if result.cause else []
        plan.known.judge(result, settled=not case.check.judge)
        result.seconds, result.waited = round(trial.seconds, 4), round(trial.waited, 4)
        if _key(case) in self._trials:
            self._trials[_key(case)] = replace(trial, seconds=0, waited=0)
        rules = {
            rule: decide(rule, trial.facts, {}, None) for rule in trial.facts.rules if not plan.lacks(rule)
        }
        return CaseRun(
            result=result,
            ending=trial.facts.ending.kind,
            held=[rule.id for rule, its in rules.items() if its.outcome == "passed"],
            broken=[
                result_of(rule, its, trial, plan.settings, case)
                for rule, its in rules.items()
                if its.outcome == "failed"
            ],
        )

    def forget(self) -> None:
        """Call it after a change to the plan's options or policies."""
        self._trials.clear()
        self._logins.clear()

    def close(self) -> None:
        self.subject.close()
        self._loop.close()

    async def _decided(self, case: Case) -> tuple[Trial, Decision]:
        catalogue, policy = self.plan.catalogue, case.check.policy
        trial = self._trials.get(_key(case)) or await self._spared(case) or await self._tried(case)
        names = rests_on(case.check, trial.facts, catalogue.foundations)
        beneath = {other: (await self._decided(other))[1] for other in catalogue.beside(case, names)}
        declared = self.plan.profile.declared(case).get(policy.name) if policy else None
        return trial, decide(case, trial.facts, beneath, declared)

    async def _spared(self, case: Case) -> Trial | None:
        """What is known without a trial. For a client that cannot get in, each would last the patience."""
        if lacking := self.plan.lacks(case):
            return Trial(Facts(Ending("exempt", lacking)))
        catalogue = self.plan.catalogue
        not_tried = Facts(Ending("unprovoked", _NOT_TRIED), missed_stimulus=_NOT_TRIED)
        names = rests_on(case.check, not_tried, catalogue.foundations)
        for other in catalogue.beside(case, names):
            if other.check.foundation and other.check.needs:
                if (await self._decided(other))[1].outcome != "passed":
                    return Trial(not_tried)
            elif (
                other.check.foundation
                and (known := self._trials.get(_key(other)))
                and not known.facts.contacted
            ):
                return Trial(not_tried, output=known.output)
        return None

    async def _tried(self, case: Case) -> Trial:
        check, declared = case.check, self.plan.declaration
        has_timeout = not {"timeout", "call-timeout"}.isdisjoint(declared.features)
        trial = await self._undisturbed(case, timed=has_timeout and check.no_reply == "hidden")
        facts = trial.facts
        if check.no_reply and facts.ending.kind == "hang" and not facts.missed_stimulus:
            again = (
                await self._undisturbed(case, timed=True)
                if has_timeout and check.no_reply == "evident"
                else trial
            )
            outlasted = again.facts.ending.kind == "hang"
            facts = replace(
                facts,
                timeout="impossible" if not has_timeout else "outlasted" if outlasted else "fired",
                no_default_timeout="default-timeout" in declared.features
                and declared.default_timeout is None,
            )
            trial = replace(trial, facts=facts)
        if check.judge or check.id in self.plan.catalogue.rested_on:
            self._trials[_key(case)] = trial
        return trial

    async def _undisturbed(self, case: Case, *, timed: bool) -> Trial:
        """A trial in the client's style of login, which no timer of the client's has spoiled."""
        body, where = _key(case)[0], (case.transport, case.revision)
        # What a client does in an extension must not change the verdict of a revision.
        rules = [rule for rule in self.plan.catalogue.traffic_rules if rule.extension == case.check.extension]
        body = self._causes.watching(case, body)
        for attempt in range(len(SHORT_TIMEOUTS)):
            conditions = replace(self._conditions(case), timed=timed, attempt=attempt)
            trial = await run_trial(self.subject, body, conditions, rules)
            if trial.login_steps is not None and case.transport != "stdio" and where not in self._logins:
                registers = "register" in trial.login_steps
                self._logins[where] = style = conditions.login if registers else await self._login_style(case)
                if style != conditions.login:
                    trial = await run_trial(self.subject, body, replace(conditions, login=style), rules)
            if not trial.spoiled:
                break
        if trial.spoiled and (missed := trial.facts.missed_stimulus) and trial.facts.ending.harm != "leak":
            # Every try ran into a timer before the check's point. That shows a busy machine, not a fault.
            trial = replace(trial, facts=replace(trial.facts, ending=Ending("unprovoked", missed)))
        return replace(trial, retried=attempt > 0)

    async def _login_style(self, case: Case) -> LoginStyle:
        for style in login_styles(self.plan.declaration):
            trial = await run_trial(self.subject, begin_a_login, replace(self._conditions(case), login=style))
            if LOGIN_ENDPOINTS.intersection(trial.login_steps or ()):
                return style
        return LoginStyle()

    def _conditions(self, case: Case) -> Conditions:
        return Conditions(
            case.transport,
            case.revision,
            self.patience,
            self.plan.options,
            self.plan.profile.declared(case),
            self._logins.get((case.transport, case.revision), LoginStyle()),
            extension=case.extension,
        )


def _key(case: Case) -> tuple[Body, str, str]:
    return case.check.body or everyday_traffic, case.transport, case.revision
