"""Every failure belongs to a problem, and problems are ranked by harm."""

import ast
import json
from pathlib import Path

import pytest

import mcp_sparring
from mcp_sparring import Problem
from mcp_sparring.catalogue import matches
from mcp_sparring.catalogue.problems import declared_problems, usual_problem
from mcp_sparring.catalogue.requirements import requirements
from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import read_report
from mcp_sparring.suite.loading import load_catalogue
from report.made_up import failure, report, result

CHECKS = load_catalogue().checks


def summed_up(*results):
    return [(each.id, each.harm, each.checks) for each in report(*results).problems]


def test_every_check_belongs_to_a_problem():
    assert not [check for check in CHECKS if not usual_problem(check)], "Name it in catalogue/problems."


def test_every_pattern_of_a_problem_is_of_use():
    for name, declared in declared_problems().items():
        own = [check for check in CHECKS if usual_problem(check) is declared.problem]
        for patterns, checks in [(declared.checks, own), (declared.also, CHECKS)]:
            assert not [p for p in patterns if not any(matches(p, check) for check in checks)], name


def test_every_requirement_is_a_sentence_with_its_keyword():
    for row in requirements().values():
        assert row.text[0].isupper(), row.id
        assert row.text.endswith("."), row.id
        assert f" {row.keyword} " in row.text, row.id


def test_problems_gather_their_checks_and_rank_by_harm(store):
    run = report(
        failure("messages/reads-a-batch"),
        failure("http/session-is-deleted", "should"),
        failure("redirects/nothing-leaks-to-another-host", "safety", harm="leak"),
        failure("redirects/nothing-leaks-by-307", "safety", harm="leak", known="Bug 12"),
        result("oauth/logs-in", "blocked", blocked_by="messages/reads-a-batch[stdio-2025-11-25]"),
    )
    leak, batch, session = json.loads((store(run) / "report.json").read_text())["problems"]
    assert [each["harm"] for each in (leak, batch, session)] == ["leak", "unusable", "litter"]
    assert leak["checks"] == ["redirects/nothing-leaks-by-307", "redirects/nothing-leaks-to-another-host"]
    assert leak["example"] == "redirects/nothing-leaks-by-307[stdio-2025-11-25]"
    assert "redirect" in leak["title"]
    assert "Location" in leak["fix"]
    assert (batch["checks"], batch["blocks"]) == (["messages/reads-a-batch"], ["oauth/logs-in"])


@pytest.mark.parametrize(
    ("check", "shown", "problem", "harm"),
    [
        ("http/survives-status-500", None, "fault-kills-connection", "unusable"),
        ("http/survives-status-500", "hang", "failed-post-unnoticed", "hang"),
        ("http/survives-status-500", "delay", "failed-post-unnoticed", "delay"),
        ("http/survives-status-500", "wrong-result", "rubbish-as-success", "wrong-result"),
        ("http/reads-stream-with-crlf", "hang", "stream-misread", "hang"),
        ("http/endpoint-elsewhere-is-handled", "leak", "endpoint-takes-credentials", "leak"),
        ("stdio/id-as-string", "hang", "noise-kills-connection", "hang"),
        ("oauth/uses-pkce", "hang", "no-pkce-hang", "hang"),
    ],
)
def test_the_harm_that_a_case_shows_chooses_its_problem(check, shown, problem, harm):
    assert summed_up(failure(check, harm=shown)) == [(problem, harm, [check])]


def test_a_hang_in_a_policy_check_is_not_taken_for_what_its_problem_says():
    [problem] = report(failure("secrets/unset-variable", "safety", harm="hang", policy="env-unset")).problems
    assert problem.title == "It hangs here: The server hands out odd cursors"


def test_a_check_that_declares_no_problem_gets_one_from_its_description():
    [problem] = report(failure("ours/odd-cursors", "safety")).problems
    assert problem.title == "It fails here: The server hands out odd cursors"
    assert (problem.harm, problem.fix) == ("unusable", "The client must return `nextCursor` unchanged.")


def test_a_blocked_case_shows_the_problem_of_a_blocker_that_was_not_selected():
    blocked = result("oauth/uses-pkce", "blocked", blocked_by="oauth/logs-in[http-2025-11-25]")
    assert summed_up(blocked) == [("cannot-log-in", "unusable", ["oauth/logs-in"])]


def test_every_failure_in_a_report_of_the_first_release_gets_a_problem():
    stored = read_report(Path(__file__).parents[1] / "stored" / "first" / "report.json")
    failed = {each.check for each in stored.results if each.outcome == "failed"}
    assert failed
    assert {check for problem in stored.problems for check in problem.checks} >= failed


def test_an_unknown_harm_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'leak'"):
        Problem("It tells", "leek", "Stop it.")


def test_every_assertion_of_ours_says_what_would_pass():
    package = Path(mcp_sparring.__file__).parent
    silent = [
        f"{file.relative_to(package)}:{call.lineno}"
        for folder in ("bench", "checks", "scripted")
        for file in (package / folder).rglob("*.py")
        for call in ast.walk(ast.parse(file.read_text()))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("expect", "Failed")
        if not {"expected", "missing"} & {keyword.arg for keyword in call.keywords}
    ]
    assert not silent
