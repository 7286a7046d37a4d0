import json

import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import read_report, write_reports
from report.made_up import ODD, mixed, saying


def test_a_run_is_stored_with_its_views_and_reads_back_exactly(store):
    folder = store(saying(ODD))
    names = {path.name for path in folder.iterdir()}
    assert names == {"report.json", "report.html", "report.md", "junit.xml", "badge.svg"}
    assert read_report(folder) == read_report(folder / "report.json") == saying(ODD)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_on_windows_opens(tmp_path, encoding):
    report = mixed(name="café")
    text = json.dumps(report.model_dump(), indent=2, ensure_ascii=False)
    (tmp_path / "report.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_report(tmp_path) == report


def edited(**fields):
    return json.dumps(mixed().model_dump() | fields).encode()


BROKEN = {
    "is not JSON": b"",
    "is cut off": edited()[:200],
    "can't decode": b'{"version": 1, "x": "\xe9"}',
    "recursion": b"[" * 200_000,
    'has no "version"': b"[1]",
    "has version 2, and this mcp-sparring reads reports of version 1": b'{"version": 2}',
    "client.version: Field required": edited(client={"name": "acme"}),
    r"traits.\\x1b": edited(traits={"\x1b": 1}),
    'both "not_run" and results': edited(not_run="No toolchain."),
    r"two results for handshake/version\[": edited(results=[mixed().results[3].model_dump()] * 2),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_report_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    (tmp_path / "report.json").write_bytes(BROKEN[cause])
    with pytest.raises(UsageError, match=rf"report\.json .*{cause}"):
        read_report(tmp_path)


def test_a_missing_report_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*report\.json: No such file"):
        read_report(tmp_path)


def test_a_file_in_the_way_of_the_folder_is_left_alone(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(UsageError, match="taken is not a folder"):
        write_reports(mixed(), tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"


def test_the_run_survives_a_view_that_cannot_be_written(tmp_path):
    (tmp_path / "report.md").mkdir()
    with pytest.raises(UsageError, match=r"Cannot write .*report\.md"):
        write_reports(mixed(), tmp_path)
    assert read_report(tmp_path) == mixed()
    assert not list(tmp_path.glob(".*"))
