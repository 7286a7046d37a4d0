"""The Markdown that the generated pages share."""

import re
from collections.abc import Iterable

from mcp_sparring.report.gfm import code, text


def page(title: str, *blocks: str) -> str:
    notice = "<!-- Made from the code by `nox -s docs`. An edit here is lost. -->"
    return "\n\n".join(filter(None, [f"# {title}", notice, *blocks])) + "\n"


def prose(written: str) -> str:
    """A description, whole. Its code spans stay, and all else is text."""
    line = " ".join(written.split())
    parts = re.split(r"( ?)`([^`]+)`( ?)", line)
    # The escapers trim their text, so the spaces around a span pass by them.
    kinds = (lambda part: text(part, len(line)), str, lambda part: code(part, len(line)), str)
    return "".join(kinds[index % 4](part) for index, part in enumerate(parts))


def spans(words: Iterable[str]) -> str:
    return ", ".join(map(code, words))


def contents(headings: Iterable[str]) -> str:
    return " · ".join(f"[{heading}](#{heading})" for heading in headings)


def check_links(ids: Iterable[str]) -> str:
    return ", ".join(f"[{code(check)}](checks.md#{check.partition('/')[0]})" for check in ids)
