"""One exploration or replay: from the user's settings to what is told, and the exit status."""

import os
import secrets
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from typing import Any

from mcp_sparring.clients.forms import subject_of
from mcp_sparring.environments import launch_of
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.explore.search import Example, Search, drawn
from mcp_sparring.explore.strategies import drafts, settings_among
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import counted, printable
from mcp_sparring.scripted.cases import FAMILY, read_case, write_case
from mcp_sparring.settings import Settings
from mcp_sparring.suite.loading import case_files
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import Runner
from mcp_sparring_mock.revisions import TRANSPORTS
from mcp_sparring_mock.script import dump_script

Say = Callable[[str], None]


@dataclass(frozen=True)
class Effort:
    """Each field is a flag of `explore`."""

    examples: int = 200
    seed: int | None = None
    shrink_seconds: float = 30
    keep_going: bool = False
    transport: Sequence[str] = ()
    save: str | os.PathLike[str] = "mcp-findings"


def explore(settings: Settings, effort: Effort, say: Say, progress: Say) -> int:
    """Returns the exit status."""
    for word in set(effort.transport) - set(TRANSPORTS):
        raise unknown("transport", word, TRANSPORTS)
    if effort.examples < 1:
        raise UsageError("--examples must be at least 1.")
    seed = secrets.randbelow(1_000_000) if effort.seed is None else effort.seed
    with _runner(Plan(settings), progress) as runner:
        hello, began = runner.greet(), time.monotonic()
        transports = [each for each in hello.transports if each in (effort.transport or TRANSPORTS)]
        revisions = [each for each in hello.revisions if {each, "all"} & set(settings.revision or ["all"])]
        if not settings_among(transports, revisions):
            raise UsageError(
                f"No transport and revision is left. {hello.name} declares "
                f"{', '.join(hello.transports)} and {', '.join(hello.revisions)}."
            )
        progress(f"Exploring {hello.name} {hello.version} with --seed {seed}.")
        search, found = Search(runner, progress), []
        examples = drawn(drafts(transports, revisions), seed, effort.examples)
        for finding in search.findings(examples, effort.shrink_seconds):
            found.append(finding.result)
            say(_saved(finding, settings, Path(effort.save)))
            if not effort.keep_going:
                break
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in search.outcomes.most_common())
    say(
        f"{hello.name} {hello.version}: {counted(len(found), 'finding')} in "
        f"{counted(search.outcomes.total(), 'example')} ({outcomes}), with --seed {seed}, "
        f"in {time.monotonic() - began:.1f} s."
    )
    return _status(found) if found else 0 if search.outcomes["passed"] else 2


def replay(settings: Settings, places: Sequence[str], say: Say, progress: Say) -> int:
    """Run saved cases. Returns the exit status."""
    files = {place: case_files(Path(place)) for place in places}
    for place in (place for place, found in files.items() if not found):
        raise UsageError(f"--replay {place}: that is no script with `calls`, and no folder that holds one.")
    checks = list(dict.fromkeys(str(file) for found in files.values() for file in found))
    plan = Plan(replace(settings, checks=checks, only=[], level=[]))
    with _runner(plan, progress) as runner:
        runner.greet()
        search = Search(runner)
        results = [
            result
            for case in plan.cases
            if case.check.family == FAMILY
            for result in search.results(runner.run(case))
        ]
    if not results:
        raise UsageError("No case is left after --revision.")
    for result in results:
        say(_told(result) if result.unexpected else f"{result.outcome} {result.id} {result.message}".strip())
    return _status(results)


def explore_client(client: str | None = None, **flags: Any) -> None:
    """`explore` for a test, which must not be async. It fails with the findings.

    The keywords are the flags, with `_` for `-`. Those that may be repeated take lists.
    """
    __tracebackhide__ = True
    valid = {*Effort.__dataclass_fields__, *Settings.__dataclass_fields__}
    for name in flags.keys() - valid:
        raise unknown("keyword", name, valid)
    effort = Effort(**{name: flags.pop(name) for name in Effort.__dataclass_fields__ if name in flags})
    lines: list[str] = []
    if explore(Settings(client, **flags), effort, lines.append, print):
        raise AssertionError(printable("\n".join(lines)))


def _runner(plan: Plan, progress: Say) -> Runner:
    return Runner(plan, subject_of(launch_of(plan.settings, progress), plan.patience))


def _status(results: Iterable[Result]) -> int:
    return Report(client=Candidate(name="", version=""), results=list(results)).exit_status


def _told(result: Result) -> str:
    return f"{result.outcome.upper()} {result.level} {result.id}\n" + indent(
        f"{result.message}\n{evidence(result)}\n", "  "
    )


def _saved(finding: Example, settings: Settings, folder: Path) -> str:
    script, result = (
        finding.script.changed(description=f"It once showed this: {finding.kind}."),
        finding.result,
    )
    file = write_case(script, finding.kind, folder)
    client = replace(settings.for_verdicts(), checks=[]).flags()
    saved = read_case(file).cases[0].id if result.family == FAMILY else result.id
    commands = {
        "id": saved,
        "rerun": settings.secrets.command(["mcp-sparring", "explore", *client, "--replay", str(file)]),
        "serve": shlex.join(["mcp-sparring", "serve", str(file), f"--{result.transport}"]),
    }
    note = "" if finding.minimal else " It may not be the smallest."
    note = note if finding.repeats else " It failed once and not again, so look for a race."
    return (
        f"{_told(result.model_copy(update=commands))}\n"
        f"  Saved as {file}.{note}\n\n{indent(dump_script(script), '    ')}"
    )
