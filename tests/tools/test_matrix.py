import sys

import pytest
import typer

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
