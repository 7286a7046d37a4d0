"""Text for a file that gets committed: without the paths and ports of the machine that made the run."""

import re
import sys
import tempfile
from functools import cache
from pathlib import Path

_USUAL_ROOTS = "Users app builds github home mnt nix opt private root srv tmp usr var workspace workspaces"
_PORT = re.compile(r"(127\.0\.0\.\d+|localhost|\[::1\])(:|%3A|', )\d{4,5}(?!\d)")
_REPORT_DIR = re.compile(r""" --report-dir[ =](?:'[^']*'|"[^"]*"|\S+)""")


def portable(text: str) -> str:
    """Cut each absolute file path to its last part, and write `PORT` for a loopback port."""
    return _PORT.sub(r"\1\2PORT", without_paths(text))


def without_paths(text: str) -> str:
    return _file_path().sub(lambda match: f"…/{Path(match[0]).name}", text)


def portable_command(command: str) -> str:
    return portable(_REPORT_DIR.sub("", command))


@cache
def _file_path() -> re.Pattern[str]:
    # Only its first part tells a file's path from an HTTP path such as /.well-known/x, which is evidence.
    here = (Path.cwd(), Path.home(), Path(sys.prefix), Path(tempfile.gettempdir()), Path(__file__))
    roots = {*_USUAL_ROOTS.split(), *(part for path in here for part in path.parts[1:2])}
    first = f"/(?:{'|'.join(map(re.escape, sorted(roots)))})/"
    quoted = rf"""(?<=['"]){first}[^'"\n]*(?=['"])"""
    return re.compile(rf"""{quoted}|(?:file://|(?<![\w.\]/-])){first}[^\s'"`,;:)\]]*""")
