import re
import shlex
from pathlib import Path

from mcp_sparring.report.files import read_report, write_reports
from mcp_sparring.report.model import Report
from mcp_sparring.report.problems import StoredProblem
from mcp_sparring.report.result import Result
from mcp_sparring.report.words import HARM_MEANS
from report.test_command import invoke
from report.test_explain import explain

PAGE = (Path(__file__).parents[2] / "docs" / "reports.md").read_text()


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_example_commands_render_the_example_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("report.json").write_text(example("json"))
    for name in ("old", "new"):
        write_reports(read_report(Path("report.json")), Path("runs", name))
    one, several, changes = (invoke(*shlex.split(line)[2:]) for line in example("sh").splitlines())
    assert one.startswith("# acme 1.4.0: ❌ not conformant")
    assert several.split() == ["site/matrix.md", "site/matrix.html"]
    assert changes.startswith("# From acme 1.4.0 (run 1) to acme 1.4.0 (run 2)")
    told = [explain(*shlex.split(line)[2:]) for line in example("console").splitlines()]
    assert "three pages" in told[0]
    assert all("The cursor came back changed." in text for text in told[1:])


def test_the_harms_mean_what_the_reports_say():
    assert all(f"| `{harm}` | {meaning} |" in PAGE for harm, meaning in HARM_MEANS.items())


def test_the_tables_list_the_stored_fields():
    for model, table in zip((Report, Result, StoredProblem), PAGE.split("| Field of ")[1:], strict=True):
        first_column = "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", first_column)) == set(model.model_fields)
