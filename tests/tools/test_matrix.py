import sys

import pytest
import typer

from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import read_report, write_reports
from tools.matrix import main, public_reason


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ("Your registry does not serve @a/b. Try /home/me.", "Your registry does not serve @a/b."),
        ("Could not install a@1.2.\n`npm install` exited with 1", "Could not install a@1.2."),
        ("Cannot start /home/me/node: gone.", "It could not be installed or started."),
        ("No answer from https://registry.example/a.", "It could not be installed or started."),
    ],
)
def test_a_reason_tells_nothing_of_the_machine(error, reason):
    assert public_reason(error) == reason


@pytest.mark.slow
def test_a_build_is_labelled_a_broken_one_is_not_run_and_an_error_fails(tmp_path):
    builds = [f"python-sdk={sys.executable}", f"fastmcp={tmp_path}"]
    main(["python-sdk", "fastmcp"], builds, ["handshake/connects[stdio-2025-11-25]"], report_dir=tmp_path)
    matrix = (tmp_path / "matrix.md").read_text()
    assert "(built from source)" in matrix
    assert "nox -s matrix -- --client-env python-sdk=PATH" in matrix
    assert str(tmp_path) not in matrix
    assert sys.executable not in matrix
    assert read_report(tmp_path / "fastmcp").not_run == "It could not be installed or started."

    main(stored=True, report_dir=tmp_path)
    assert (tmp_path / "matrix.md").read_text() == matrix

    report = read_report(tmp_path / "python-sdk")
    report.results[0].outcome = "error"
    write_reports(report, tmp_path / "python-sdk")
    with pytest.raises(typer.Exit) as ending:
        main(stored=True, report_dir=tmp_path)
    assert ending.value.exit_code == 1


@pytest.mark.slow
def test_a_selection_updates_a_stored_whole_run_and_loses_none_of_it(tmp_path):
    builds, folder = [f"python-sdk={sys.executable}"], tmp_path / "python-sdk"
    again, kept = (f"handshake/connects[{transport}-2025-11-25]" for transport in ("stdio", "http"))
    main(["python-sdk"], builds, [again, kept], report_dir=tmp_path)
    report = read_report(folder)
    report.filtered = False
    for result in report.results:
        result.outcome = "failed"
    write_reports(report, folder)

    main(["python-sdk"], builds, [again], report_dir=tmp_path)
    with pytest.raises(UsageError, match="left as it is"):
        main(["python-sdk"], builds, ["no/such-check"], report_dir=tmp_path)
    assert {result.id: result.outcome for result in read_report(folder).results} == {
        again: "passed",
        kept: "failed",
    }
