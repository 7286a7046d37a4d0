"""`mcp-sparring report`, and the matrix that it makes."""

import pytest
import typer
from typer.testing import CliRunner

from mcp_sparring.cli.report import report as command
from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import write_matrix
from report.made_up import failure, mixed, report, result


def invoke(*arguments):
    app = typer.Typer()
    app.command()(command)
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def sections(markdown):
    return {part.partition("\n")[0]: part for part in markdown.split("\n## ")[1:]}


def test_one_run_is_rendered_as_it_was(store, tmp_path):
    folder = store(mixed())
    assert invoke(folder) == (folder / "report.md").read_text()
    written = invoke(folder / "report.json", "--report-dir", tmp_path).splitlines()
    assert len(written) == 4
    for path in tmp_path.iterdir():
        assert str(path) in written
        assert path.read_bytes() == (folder / path.name).read_bytes()


def test_several_runs_stand_side_by_side(store, tmp_path):
    good = report(result("pagination/cursor"), name="good", version="2.0", traits={"nulls": "drops"})
    absent = report(name="absent", version="0.8", not_run="Go is not installed.")
    invoke(store(mixed()), store(good), store(absent), "--report-dir", tmp_path)
    markdown = (tmp_path / "matrix.md").read_text()
    assert "| absent 0.8 | ➖ not run |  |  |  |  |" in markdown
    found = sections(markdown)
    assert "| Family | acme 1.0 | good 2.0 |" in found["Families"]
    assert "| pagination | ❌ 0/1 | 1/1 |" in found["Families"]
    assert "| `nulls` | forwards | drops |" in found["Traits"]
    assert found["absent 0.8"].strip().endswith("not run. Go is not installed.")
    assert "Go is not installed." in (tmp_path / "matrix.html").read_text()


def test_libraries_and_agents_stand_apart_and_share_their_problems(store):
    agent = report(failure("oauth/uses-pkce"), name="agent", form="agent")
    found = sections(invoke(store(agent), store(report(failure("oauth/uses-pkce", revision="2026-07-28")))))
    assert (
        "| leak | A login's code is not protected on its way back | agent 1.0, acme 1.0 |"
        in found["Problems"]
    )
    libraries, agents = found["Verdicts"].split("### Agent programs")
    assert "| acme 1.0 |\n| --- | --- |\n| 2026\\-07-28 | ❌ |" in libraries.partition("### Libraries")[2]
    assert "| agent 1.0 |\n| --- | --- |\n| 2025\\-11-25 | ❌ |" in agents


def test_runs_of_one_release_are_told_apart(store):
    markdown = invoke(store(mixed()), store(mixed()), store(mixed(options={"mode": "auto"})))
    assert "| Family | acme 1.0 (run 1) | acme 1.0 (run 2) | acme 1.0 (mode=auto) |" in markdown


def test_the_matrix_is_the_same_on_any_machine(tmp_path):
    def matrix(home, port):
        message = (
            f"GET http://127.0.0.1:{port}/.well-known/x?resource=localhost%3A{port} on ('127.0.0.1', {port}) "
            f"raised in {home}/lib/auth.py, reading '{home}/my files/token.json'"
        )
        command = f"mcp-sparring run --client acme --report-dir {home}/out"
        runs = [
            report(failure(message=message), command=command, seconds=port, started=str(port)),
            report(name="absent", not_run=f"No program {home}/bin/go."),
        ]
        write_matrix(runs, tmp_path, "nox -s matrix")
        return (tmp_path / "matrix.md").read_text()

    markdown = matrix("/home/one", 40001)
    assert markdown == matrix("/Users/other", 51234)
    for kept in ("`nox -s matrix`", "mcp-sparring run --client acme\n", "/.well-known/x", "auth.py"):
        assert kept in markdown


def test_changes_are_sorted_by_what_they_mean(store, tmp_path):
    before = [
        result("a/broke"),
        failure("a/fixed"),
        failure("a/dropped"),
        result("a/gone"),
        failure("a/same"),
    ]
    after = [failure("a/broke"), result("a/fixed"), result("a/dropped", "unsupported"), result("a/new")]
    folders = [
        store(report(*before, traits={"nulls": "drops", "names": "kept"})),
        store(
            report(*after, failure("a/same"), version="2.0", traits={"nulls": "forwards", "names": "kept"})
        ),
    ]
    markdown = invoke(*folders, "--changes")
    assert markdown.startswith("# From acme 1.0 to acme 2.0")
    assert {title: text.split("`")[1::2] for title, text in sections(markdown).items()} == {
        "Newly failing: 1 case": ["a/broke"],
        "Fixed: 1 case": ["a/fixed"],
        "Otherwise changed: 1 case": ["a/dropped"],
        "Only in the later run: 1 case": ["a/new"],
        "Only in the earlier run: 1 case": ["a/gone"],
        "Traits": ["nulls"],
    }
    invoke(*folders, "--changes", "--report-dir", tmp_path)
    assert "Newly failing: 1 case" in (tmp_path / "changes.html").read_text()


def test_no_change_is_said_in_words(store):
    assert "No outcome and no trait changed." in invoke(store(mixed()), store(mixed()), "--changes")


def test_changes_need_two_runs(store):
    with pytest.raises(UsageError, match="compares two runs"):
        invoke(store(mixed()), "--changes")


def test_one_bad_report_among_several_writes_nothing(store, tmp_path):
    with pytest.raises(UsageError, match="Cannot read"):
        invoke(store(mixed()), tmp_path / "missing", "--report-dir", tmp_path)
    assert not list(tmp_path.iterdir())
