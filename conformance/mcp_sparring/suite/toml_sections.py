"""A TOML text, cut where a reader would cut it.

To tomlkit, the comment above a table is the end of the table before. Removing a table with it would take the
next one's comment, and leave its own.
"""

import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError


@dataclass(frozen=True)
class Section:
    """A table with the comments right above it, or else all that comes before the first table."""

    #: The first part of the table's name.
    name: str | None
    lines: list[str]

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @cached_property
    def data(self) -> dict[str, Any]:
        return tomlkit.parse(self.text).unwrap()

    @property
    def loose_comments(self) -> str:
        """Those at its end that an empty line sets apart, such as a heading for what follows."""
        end = _ending(self.lines, lambda line: _is_comment(line) or not line.strip())
        return "".join(itertools.dropwhile(_is_comment, end)).lstrip("\n")


def sections(text: str) -> list[Section]:
    """Their texts add up to the text, which must be valid."""
    found = [Section(None, [])]
    for line in io.StringIO(text):
        # A line in a string or an array can look like a header. What comes before it is then no whole TOML.
        if line.lstrip().startswith("[") and _is_whole(found[-1]):
            above = _ending(found[-1].lines, _is_comment)
            del found[-1].lines[len(found[-1].lines) - len(above) :]
            found.append(Section(next(iter(tomlkit.parse(line))), above))
        found[-1].lines.append(line)
    return found


def _is_whole(section: Section) -> bool:
    try:
        tomlkit.parse(section.text)
    except TOMLKitError:
        return False
    return True


def _is_comment(line: str) -> bool:
    # The last line of a string of several lines may begin with # too.
    return line.lstrip().startswith("#") and not ('"""' in line or "'''" in line)


def _ending(lines: list[str], test: Callable[[str], bool]) -> list[str]:
    return list(itertools.takewhile(test, reversed(lines)))[::-1]
