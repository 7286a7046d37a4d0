"""GitHub-flavoured Markdown in which foreign text stays text."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from mcp_sparring.report.text import in_backticks, printable, shorten

# An underscore inside a word is inert, and common enough in names to be worth leaving alone.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE
)
_OPENS_A_LIST = re.compile(r"^(\d*)([-+]|(?<=\d)[.)](?= |$))")


def text(foreign: str, limit: int = 300) -> str:
    """One line that is safe in a paragraph, a heading, a list item or a table cell."""
    return _OPENS_A_LIST.sub(r"\1\\\2", _ACTIVE.sub(r"\\\g<0>", _one_line(foreign, limit)))


def prose(sentences: str, limit: int = 300) -> str:
    """`text`, in which what stands between backticks is code."""
    parts = in_backticks(_one_line(sentences, limit))
    # A pipe would end a table's cell, and an escaped one would show elsewhere.
    marked = (
        f"`{part}`" if is_code and "|" not in part else _ACTIVE.sub(r"\\\g<0>", part)
        for part, is_code in parts
    )
    return _OPENS_A_LIST.sub(r"\1\\\2", "".join(marked))


def link(words: str, url: str) -> str:
    """Only an HTTPS address becomes one."""
    return (
        f"[{text(words)}]({quote(printable(url), safe=':/#?=&%')})"
        if url.startswith("https://")
        else text(words)
    )


def code(foreign: str, limit: int = 300) -> str:
    """A code span for a table cell. Anywhere else the backslash before a pipe would show."""
    line = _one_line(foreign, limit).replace("|", "\\|")
    ticks = _ticks(line, 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}" if line else ""


def block(foreign: str) -> str:
    fence = _ticks(foreign, 3)
    return f"{fence}text\n{printable(foreign)}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells must be Markdown already."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def _one_line(foreign: str, limit: int) -> str:
    return " ".join(printable(shorten(foreign, limit)).split())


def _ticks(content: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", content))])
