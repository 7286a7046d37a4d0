"""What is done, before a run, about the files that it is to write."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import FILES, require_writable, write_reports
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.settings import Settings
from mcp_sparring.suite.configuration import merged_settings, project_table, read_table

_KEY = "mcp_report_dir"
_UNFINISHED = "The run ended before it could write its report."


@contextlib.contextmanager
def preparing(settings: Settings) -> Iterator[None]:
    """Refuse outputs that cannot be written. Until the run has its own report, that says "not run"."""
    try:
        store_not_run(settings, _UNFINISHED)
        _require_apart(settings)
        for file in filter(None, [settings.write_known_failures, settings.freeze_policies]):
            require_writable(Path(file))
        yield
    except UsageError as error:
        error.args = (settings.secrets.log(str(error)),)
        with contextlib.suppress(UsageError):
            store_not_run(settings, str(error))
        raise


def store_not_run(settings: Settings, why: str) -> None:
    """Replace an earlier report, which would pass for this run's."""
    users = [*_known_failures(settings).values(), *_profiles(settings).values()]
    reports = _reports(settings)
    if settings.report_dir and not any(_is_same(*pair) for pair in itertools.product(users, reports)):
        name, _, version = (settings.client or "the client").partition("@")
        client = Candidate(name=name, version=version)
        report = Report(client=client, results=[], not_run=why, command=settings.command())
        write_reports(report, Path(settings.report_dir))


def store_refusal(report_dir: str | None, why: str, configuration: Path | None = None) -> None:
    """`store_not_run` for wrong flags or settings, as far as they tell where the report is."""
    with contextlib.suppress(UsageError):
        if not report_dir:
            table, folder = (
                (read_table(configuration), configuration.parent) if configuration else project_table()
            )
            report_dir = merged_settings({}, {_KEY: (table or {}).get(_KEY)}, folder).report_dir
        settings = Settings(report_dir=report_dir)
        store_not_run(settings, settings.secrets.log(why))


def _require_apart(settings: Settings) -> None:
    reports = [("--report-dir", file) for file in _reports(settings)]
    kinds = [list(_known_failures(settings).items()), list(_profiles(settings).items()), reports]
    for one, other in itertools.combinations(kinds, 2):
        for (flag, file), (other_flag, other_file) in itertools.product(one, other):
            if _is_same(file, other_file):
                raise UsageError(f"{flag} and {other_flag} both name {file}. Each needs a file of its own.")


def _known_failures(settings: Settings) -> dict[str, str]:
    files = {
        "--known-failures": settings.known_failures,
        "--write-known-failures": settings.write_known_failures,
    }
    return {flag: file for flag, file in files.items() if file}


def _profiles(settings: Settings) -> dict[str, str]:
    files = {"--profile": settings.profile, "--freeze-policies": settings.freeze_policies}
    return {flag: file for flag, file in files.items() if file}


def _reports(settings: Settings) -> list[str]:
    return [os.path.join(settings.report_dir, name) for name in FILES] if settings.report_dir else []


def _is_same(one: str, other: str) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
