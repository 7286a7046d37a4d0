import pytest

from mcp_sparring.report.files import write_reports


@pytest.fixture
def store(tmp_path_factory):
    """Writes a report and its views to a new folder, and returns the folder."""

    def write(report):
        folder = tmp_path_factory.mktemp("run")
        write_reports(report, folder)
        return folder

    return write
