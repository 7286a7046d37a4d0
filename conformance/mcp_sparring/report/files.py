"""Reports on disk: `report.json`, and the views beside it."""

import json
import os
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from mcp_sparring.catalogue.merged import current_id
from mcp_sparring.errors import UsageError
from mcp_sparring.report.json_limits import LARGEST, excess
from mcp_sparring.report.model import Report
from mcp_sparring.report.text import printable, shorten
from mcp_sparring.report.views import Views, matrix_views, views_of

STORED = "report.json"
#: What `write_reports` writes.
FILES = (STORED, "report.md", "junit.xml", "badge.svg", "report.html")
_VERSION = Report.model_fields["version"].default


def write_reports(report: Report, folder: Path) -> None:
    """Store the run first, so that it survives whatever happens to a view."""
    # Not model_dump_json, which refuses a lone surrogate.
    write_file(folder / STORED, json.dumps(report.model_dump()) + "\n")
    write_views(views_of([report]), folder)


def write_matrix(reports: Sequence[Report], folder: Path, command: str) -> None:
    """Write `matrix.md`, which is fit to commit and names `command` as its maker, and `matrix.html`."""
    write_views(matrix_views(reports, command), folder)


def write_views(views: Views, folder: Path) -> list[Path]:
    for name, render in views.items():
        write_file(folder / name, render())
    return [folder / name for name in views]


def write_file(path: Path, content: str) -> None:
    """Replace the file in one step, so that a reader never finds a part. Its links, mode and owner stay."""
    real, data = Path(os.path.realpath(path)), content.encode()
    draft = real.parent / f".mcp-sparring.{os.getpid()}"
    with _writing(path):
        real.parent.mkdir(parents=True, exist_ok=True)
        earlier = real.stat() if real.exists() else None
        try:
            draft.touch(0o600 if earlier else 0o666)
            draft.write_bytes(data)
            if earlier is None:
                draft.replace(real)
            elif _can_stand_in(draft.stat(), earlier):
                shutil.copymode(real, draft)
                draft.replace(real)
            else:
                real.write_bytes(data)
        finally:
            draft.unlink(missing_ok=True)


def _can_stand_in(new: os.stat_result, old: os.stat_result) -> bool:
    same_owner = (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)
    return stat.S_ISREG(old.st_mode) and old.st_nlink == 1 and same_owner


def require_writable(path: Path) -> None:
    """Refuse what `write_file` would fail at, without changing anything."""
    real = Path(os.path.realpath(path))
    with _writing(path):
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(real.stat().st_mode):
                raise UsageError(f"Cannot write {path}: it is not a file. Choose another place.")
            real.open("r+b").close()
        tempfile.TemporaryFile(dir=next(filter(Path.exists, real.parents))).close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"Cannot write {path}: {cause}. Choose another place.") from error


def read_report(path: Path) -> Report:
    """Read a `report.json`, or the one in a folder."""
    file = path / STORED if os.path.isdir(path) else path
    advice = f"Give a {STORED} that `mcp-sparring run --report-dir DIR` wrote, or its folder."
    try:
        with file.open("rb") as opened:
            data = opened.read(LARGEST + 1)
        if limit := excess(data):
            raise UsageError(f"{file} is over the limit of {limit} for a report. {advice}")
        stored = json.loads(data)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. {advice}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON, or is cut off: {error}. {advice}") from error
    if not isinstance(stored, dict) or "version" not in stored:
        raise UsageError(f'{file} is not a report: it has no "version". {advice}')
    if stored["version"] != _VERSION:
        raise UsageError(
            f"{file} has version {shorten(json.dumps(stored['version']), 40)}, and this mcp-sparring reads "
            f"reports of version {_VERSION}. Use the release that wrote it, or run the suite again."
        )
    try:
        report = Report.model_validate(stored)
    except ValidationError as error:
        raise UsageError(f"{file} is a broken report: {_first_fault(error)}. {advice}") from error
    if report.not_run is not None and report.results:
        raise UsageError(f'{file} is a broken report: it has both "not_run" and results. {advice}')
    for case, count in Counter(result.id for result in report.results).items():
        if count > 1:
            raise UsageError(f"{file} is a broken report: it has two results for {printable(case)}. {advice}")
    return report if "verdicts" in stored else _migrated(report)


def _migrated(report: Report) -> Report:
    """A report from before checks were merged, and before results said whether they bind the client."""
    taken = {result.id for result in report.results}
    for result in report.results:
        # Where the case that it was merged into is there too, it keeps its id, so that no result is lost.
        if (merged := current_id(result.id)) not in taken:
            result.id = merged
            taken.add(merged)
        result.check = current_id(result.check)
        result.blocked_by = result.blocked_by and current_id(result.blocked_by)
        # Those reports have this wording exactly where the suite, and not the adapter, had nothing to judge.
        result.exempt = result.outcome == "unsupported" and result.message.startswith(
            ("The client ", "It rests on ")
        )
    return report


def _first_fault(error: ValidationError) -> str:
    first, *others = error.errors()
    more = f" (and {len(others)} more)" if others else ""
    return printable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}{more}")
