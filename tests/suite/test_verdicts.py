"""A verdict for each revision, which is no better than the evidence."""

import json

import pytest

from mcp_sparring.report.files import write_reports
from reference.running import running
from report.made_up import report, result


def test_a_client_that_fails_only_batches_is_told_that_it_conforms_elsewhere(tmp_path):
    batch = result("messages/reads-a-batch", "failed", revision="2025-03-26")
    passes = [result("a/b", revision=revision) for revision in ("2025-03-26", "2025-11-25", "2026-07-28")]
    write_reports(report(batch, *passes), tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["verdicts"] == {
        "2025-03-26": "not conformant",
        "2025-11-25": "conformant",
        "2026-07-28": "conformant",
    }
    for view in ("report.md", "report.html"):
        assert "It conforms to 2025-11-25, 2026-07-28" in (tmp_path / view).read_text()


def test_one_pass_among_cases_without_a_verdict_is_undecided(tmp_path):
    run = report(result("a/a"), *(result(f"a/{name}", "unsupported") for name in "bcd"))
    write_reports(run, tmp_path)
    assert run.verdicts == {"2025-11-25": "undecided"}
    assert "1 of 4 must checks judged" in (tmp_path / "report.md").read_text()
    assert "conformant" not in (tmp_path / "badge.svg").read_text()


def test_a_check_that_does_not_bind_the_client_leaves_it_conformant():
    assert report(result("a/a"), result("a/b", "unsupported", exempt=True)).verdicts == {
        "2025-11-25": "conformant"
    }


def test_a_run_of_one_revisions_musts_gives_that_revisions_verdict(user):
    ran = user.reference("--level", "must", "--revision", "2024-11-05", "-n", "0")
    assert ran.report["verdicts"] == {"2024-11-05": "conformant"}
    assert "2024-11-05  conformant" in ran.output


@pytest.mark.parametrize(
    ("defect", "case", "level", "verdict"),
    [
        (
            "takes-a-repeat-for-the-end",
            "pagination/tool-listed-again[stdio-2025-11-25]",
            "safety",
            "undecided",
        ),
        ("no-batches", "messages/reads-a-batch[stdio-2025-03-26]", "must", "not conformant"),
    ],
)
def test_harm_is_neither_a_trait_nor_conformant(defect, case, level, verdict):
    with running(option=[f"defect={defect}"], patience="0.2") as runner:
        found = runner.run(runner.plan.catalogue.cases[case]).result
    run = report(found)
    assert (found.outcome, found.level, run.exit_status) == ("failed", level, 1)
    assert run.verdicts == {found.revision: verdict}


def test_an_extension_has_its_own_verdict_and_leaves_the_revisions_alone(tmp_path):
    failed, passed = result("skills/a", "failed", extension="skills"), result("tasks/a", extension="tasks")
    undeclared = result("apps/a", "unsupported", extension="apps", exempt=True)
    run = report(result("a/a"), failed, passed, undeclared)
    assert run.verdicts == {"2025-11-25": "conformant", "skills": "not conformant", "tasks": "conformant"}
    write_reports(run, tmp_path)
    assert "MCP client: conformant<" in (tmp_path / "badge.svg").read_text()
    assert "1 must check of extensions" in (tmp_path / "report.md").read_text()
