"""Writes a decision down as a result, with the evidence for a reader and without the user's secrets."""

from mcp_sparring.bench.story import Story
from mcp_sparring.catalogue.checks import Case
from mcp_sparring.catalogue.problems import halves
from mcp_sparring.report.problems import problem_of
from mcp_sparring.report.result import TROUBLE, Clause, Result
from mcp_sparring.report.text import shorten
from mcp_sparring.settings import Settings
from mcp_sparring.suite.decide import Decision
from mcp_sparring.suite.facts import Ending
from mcp_sparring.suite.fault import Fault, fault_of, servers_concerned
from mcp_sparring.suite.replica import serve_commands
from mcp_sparring.suite.steps import steps
from mcp_sparring.suite.trial import Trial
from mcp_sparring_mock.revisions import Revision

_LONGEST_MESSAGE = 2_000
_MOST_SERVERS = 4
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
        expected=decision.expected,
        actual=decision.actual,
        reason=check.safety or (check.policy.about if check.policy else None),
        policy=check.policy.name if check.policy else None,
        trait=decision.trait,
        trait_means=check.policy.meaning(decision.trait) if check.policy and decision.trait else None,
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
        result.stderr = secrets.log(trial.output, harmless=_BAIT)
        result.rerun = settings.rerun(
            *dict.fromkeys([case.id, (source or case).id, decision.blocked_by or case.id])
        )
        if trial.story:
            _add_evidence(result, _ending_of(decision, trial), trial.story, case.revision)
        for step in result.journal:
            step.text = secrets.text(step.text)
        result.expected, result.actual, result.serve = (
            text and secrets.text(text) for text in (result.expected, result.actual, result.serve)
        )
    return result


def _ending_of(decision: Decision, trial: Trial) -> Ending:
    """A traffic rule or a declared policy fails a case whose check has ended in some other way."""
    ending = trial.facts.ending
    is_its_own = decision.entry is ending.entry and not decision.trait
    return ending if is_its_own else Ending("failed", entry=decision.entry)


def _add_evidence(result: Result, ending: Ending, story: Story, revision: Revision) -> None:
    fault = fault_of(ending, story) if result.outcome == "failed" else None
    servers = servers_concerned(fault or Fault(), story, leak=result.harm == "leak")
    result.journal = steps(story, servers, fault, result.description)
    commands = serve_commands(story, revision, servers[-_MOST_SERVERS:])
    result.serve = "\n".join(dict.fromkeys(commands.values())) or None
    if fault:
        marked = next(step.text for step in result.journal if step.marked)
        demand = halves(result.description)[1] or result.description
        result.expected = result.expected or fault.missing or ("no crash" if fault.crash else demand)
        nothing = "none: the caller is still waiting" if result.harm in ("hang", "delay") else "none"
        if fault.missing and result.actual and story.act_of(ending.about):
            result.actual = f"none, and the caller got: {result.actual}"
        result.actual = result.actual or (nothing if fault.missing else marked)
