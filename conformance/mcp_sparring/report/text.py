"""Text that came from a client or a script, made fit to show."""

import re

_BEYOND_PLAIN = re.compile(r"[^\n\t -~]+")
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """Spell out as `\\x1b` or `\\u202e` every character that is invisible, or that a terminal would obey.

    Newlines and tabs stay. Nothing is dropped, because that character may be what a failure is about.
    The result can be encoded as UTF-8 and is legal in XML.
    """
    return _BEYOND_PLAIN.sub(_spell_out, text)


def _spell_out(match: re.Match[str]) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in match[0])


def without_colour(log: str) -> str:
    """Drop a log's colour codes, which are noise once spelled out."""
    return _COLOUR.sub("", log)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def in_backticks(text: str) -> list[tuple[str, bool]]:
    """Its parts, each with whether it stood between a pair of backticks."""
    return [(part, bool(number % 2)) for number, part in enumerate(_CODE.split(text)) if part]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
