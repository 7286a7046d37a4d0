"""The rules for all traffic that a client broke, for the person who ran `serve`."""

from collections.abc import Sequence

from mcp_sparring.report.text import counted
from mcp_sparring.suite.traffic_rules import RuleFinding


def verdict_text(verdicts: Sequence[RuleFinding]) -> str:
    applied = {verdict.case.check.id for verdict in verdicts}
    broken = {verdict.case.check.id: verdict for verdict in verdicts if verdict.problem}
    if not applied:
        return "No traffic rule applies to this traffic, so there is no verdict."
    how_many = len(broken) or "none"
    lines = [
        f"The client broke {how_many} of the {counted(len(applied), 'traffic rule')} that its traffic met."
    ]
    for verdict in broken.values():
        case = verdict.case
        lines.append(f"  {case.level:6}  {case.id}: {verdict.problem}")
        lines += [f"          at {verdict.entry.time:.3f}: {verdict.entry}"] if verdict.entry else []
        lines += [f"          {each.url(case.revision)}" for each in case.check.binding(case.revision)[:1]]
    return "\n".join(lines)
