"""Writes a decision down as a result, with the evidence for a reader and without the user's secrets."""

import shlex

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.report.problems import problem_of
from mcp_sparring.report.result import TROUBLE, Clause, Result
from mcp_sparring.report.text import shorten
from mcp_sparring.settings import Settings
from mcp_sparring.suite.decide import Decision
from mcp_sparring.suite.steps import steps
from mcp_sparring.suite.trial import Trial

_LONGEST_MESSAGE = 2_000
#: Marks the secrets that checks make up. Where a client shows one, that is the evidence.
_BAIT = "canary"


def result_of(
    case: Case, decision: Decision, trial: Trial, settings: Settings, source: Case | None = None
) -> Result:
    """`source` is the case in whose journal a traffic rule was broken."""
    check, binding = case.check, case.check.binding(case.revision)
    secrets = settings.secrets
    message = (
        secrets.log(decision.message, harmless=_BAIT)
        if decision.outcome == "error"
        else secrets.text(decision.message)
    )
    result = Result(
        id=case.id,
        check=check.id,
        level=decision.level or case.level,
        transport=case.transport,
        revision=case.revision,
        extension=case.extension,
        outcome=decision.outcome,
        message=message if decision.outcome == "error" else shorten(message, _LONGEST_MESSAGE),
        harm=decision.harm if decision.outcome == "failed" else None,
        exempt=decision.exempt,
        left_to_caller=list(trial.facts.left_to_caller) if decision.outcome == "passed" else [],
        requirements=[requirement.id for requirement in binding],
        description=check.description,
        expected=decision.expected and secrets.text(decision.expected),
        actual=decision.actual and secrets.text(decision.actual),
        reason=check.safety or (check.policy.about if check.policy else None),
        policy=check.policy.name if check.policy else None,
        trait=decision.trait,
        blocked_by=decision.blocked_by,
        retried=trial.retried,
    )
    if decision.outcome in ("failed", "blocked"):
        result.problem = problem_of(result, decision.harm, check.problem)
    if decision.outcome in TROUBLE:
        result.clauses = [
            Clause(id=each.id, keyword=each.keyword, text=each.text, url=each.url(case.revision))
            for each in binding
        ]
        result.journal = steps(trial.journal, decision.entry, trial.end) if trial.journal else []
        for step in result.journal:
            step.text = secrets.text(step.text)
        result.stderr = secrets.log(trial.output, harmless=_BAIT)
        result.rerun = settings.rerun(*dict.fromkeys([case.id, (source or case).id]))
        serve = ["serve", trial.fixture or "", f"--{case.transport}", "--revision", case.revision]
        result.serve = shlex.join(["mcp-sparring", *serve]) if trial.fixture else None
    return result
