"""What the terminal says of a run, and `mcp-sparring explain`."""

import io

import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from typer.testing import CliRunner

from mcp_sparring.catalogue.problems import declared_problems
from mcp_sparring.cli import app
from mcp_sparring.errors import UsageError
from mcp_sparring.report.terminal import show
from mcp_sparring.suite.loading import load_catalogue
from report.made_up import failure, mixed, report, result

CHECK = "pagination/cursor-is-sent-back-unchanged"
CASE = f"{CHECK}[stdio-2025-11-25]"


def printed(run, **how):
    output = io.StringIO()
    show(run, Console(file=output), **how)
    return output.getvalue()


def explain(*arguments):
    return CliRunner().invoke(app, ["explain", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def disaster():
    return [failure(check) for check in load_catalogue().checks]


def test_a_client_that_fails_everything_gets_a_short_list_with_the_leaks_first(disaster):
    text = printed(report(*disaster), stored="my runs")
    assert len(text.splitlines()) <= 130
    assert text.startswith("acme 1.0: not conformant")
    assert " 1. A server with an invalid certificate is trusted (leak, must)" in text
    assert (
        "Show it:  mcp-sparring explain 'http/refuses-certificate-expired[stdio-2025-11-25]' --from 'my runs'"
        in text
    )
    assert "more, which --verbose lists." in text
    everything = printed(report(*disaster), verbose=True)
    assert all(each.problem.title in everything for each in declared_problems().values() if each.checks)


def test_known_failures_take_one_line_unless_asked_for():
    known = [failure(CHECK, known="Bug 12"), failure("oauth/uses-pkce", known="Bug 13")]
    clean = printed(report(result(CHECK), result("oauth/uses-pkce")))
    assert len(printed(report(*known)).splitlines()) == len(clean.splitlines()) + 1
    assert "Bug 12" not in printed(report(*known))
    assert "Bug 12" in printed(report(*known), verbose=True)
    assert "Bug 12" in printed(report(known[0], filtered=True))


def test_a_check_is_explained_with_no_run():
    text = explain(CASE)
    for part in (
        "Cursors look like numbers",
        "MUST treat a cursor as opaque",
        "pagination#",
        "Fix:",
        "Harm:",
    ):
        assert part in text
    assert "drop-optional: " in explain("nulls/optional-null-nullable")
    assert CHECK in explain("cursor-mishandled")


@pytest.mark.parametrize("name", [CHECK, CASE, "cursor-mishandled"])
def test_a_stored_failure_is_explained_in_full(store, name):
    blocked = result("oauth/logs-in", "blocked", blocked_by=CASE)
    text = explain(name, "--from", store(report(result(CHECK, transport="http"), failure(CHECK), blocked)))
    assert text.startswith(f"{CASE}: failed in acme 1.0\nThe cursor came back changed.")
    for part in (
        'Expected:  "a b+c"',
        "Fix:",
        '!  0.040  client -> other   {"cursor"',
        "no verdict:\n  oauth/logs-in",
    ):
        assert part in text


def test_a_bug_report_stands_alone_and_names_no_path(store):
    run = report(
        failure(CHECK, stderr="in /home/ada/secret/client.py", actual="file:///srv/a/b at /Users/ada/x")
    )
    markdown = explain(CHECK, "--from", store(run), "--bug-report")
    html = MarkdownIt("gfm-like").render(markdown)
    assert html.startswith("<h1>A cursor is changed, or used where it no longer holds</h1>")
    for part in (
        "acme 1.0, over stdio",
        "a%20b%2Bc",
        "tools/list",
        'href="https://spec.test/page"',
        "Suggested fix",
    ):
        assert part in html
    assert "client.py" in markdown
    assert "file:///srv/a/b" in markdown
    assert "ada" not in markdown
    assert "secret" not in markdown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a check"),
        (["pagination/reads-evry-page"], "Did you mean 'pagination/reads-every-page'"),
        ([CHECK, "--bug-report"], "needs --from"),
        (["pagination/cursr", "--from", "RUN"], "Did you mean 'pagination/cursor'"),
        (["handshake/version", "--from", "RUN", "--bug-report"], "its outcome is `passed`"),
    ],
)
def test_bad_usage_is_named(store, arguments, message):
    with pytest.raises(UsageError, match=message):
        explain(*(store(mixed()) if word == "RUN" else word for word in arguments))
