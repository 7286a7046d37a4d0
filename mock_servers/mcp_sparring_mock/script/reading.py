"""The text of a script as plain data, and the line that each part of it stands on.

YAML is built from the parser's events and not by the library's loader, which keeps no lines, has no
limits, turns `2025-11-25` into a date and forgets that `1.10` was not written `1.1`.
"""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring_mock.script.base import DEEPEST

#: The most bytes of JSON, and the most that YAML's aliases may expand to.
LARGEST = 32 * 1024 * 1024
LARGEST_YAML = 4 * 1024 * 1024
#: The parser in Python explains a mistake better. The one in C is twenty times as fast.
_LARGEST_FOR_PYTHON = 100_000
#: What a value counts for beside its text, when aliases are expanded.
_WEIGHT = 16

_WORDS = {"": None, "~": None} | {
    spell(word): value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spell in (str.lower, str.title, str.upper)
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}(_[0-9]{3})*|0x[0-9a-fA-F]{1,100}")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_BEGINS_AS_JSON = re.compile(r"\s*+(?://.*\s*|/\*(?s:.*?)\*/\s*)*+[{\[]")
_QUOTE_IT = "Text that begins with a sign such as `*`, `!`, `@` or `{{`, or that holds `: `, needs quotes"
#: What the parser cannot know, by its sign in the lines that lead up to a mistake.
_CAUSES = {
    r"^```": "Remove the lines of Markdown's code fence",
    r"^\s*(//|/\*)": "A comment begins with `#`",
    r"^ *\t": "Indent with plain spaces, not tabs",
    r"(^ *|[:-])\xa0": "Replace the no-break spaces, which come with text from a web page, with plain ones",
}


class Unreadable(Exception):
    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


class _AsWritten:
    """A number that turns back into its own text where the script needs text."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Integer(_AsWritten, int):
    pass


class _Fraction(_AsWritten, float):
    pass


def plain_value(text: str) -> Any:
    """What text with no quotes means in YAML 1.2, as far as JSON has such values."""
    number: _Integer | _Fraction
    if _INTEGER.fullmatch(text):
        number = _Integer(text, 16 if "x" in text else 10)
    elif _FRACTION.fullmatch(text) and math.isfinite(float(text)):
        number = _Fraction(text)
    else:
        return _WORDS.get(text, text)
    number.text = text
    return number.real if repr(number) == text else number


@dataclass
class Document:
    data: Any = None
    #: By a list's or a mapping's `id` and an index or key. JSON that is read as JSON has none.
    lines: dict[tuple[int, Any], int] = field(default_factory=dict)


def read(text: str) -> Document:
    if not _BEGINS_AS_JSON.match(text):
        return read_yaml(text)
    try:
        return Document(
            json.loads(text, object_pairs_hook=_unique, parse_float=plain_value, parse_constant=_no_json)
        )
    except json.JSONDecodeError as error:
        is_comment = text.startswith(("//", "/*"), error.pos)
        problem = "JSON has no comments. Remove it, or begin it with `#`" if is_comment else error.msg
        not_json = Unreadable(f"not valid JSON at column {error.colno}: {problem}", error.lineno)
        if is_comment or len(text) > LARGEST_YAML:
            raise not_json from None
        try:
            return read_yaml(text)
        except Unreadable as not_yaml:
            raise (not_json if text.lstrip("[{ \t\r\n").startswith('"') else not_yaml) from None
    except RecursionError:
        raise Unreadable(f"it nests deeper than {DEEPEST} levels", 1) from None
    except ValueError:
        return read_yaml(text.replace("\t", " "))  # which finds the line of a repeated key


def _no_json(word: str) -> None:
    raise Unreadable(f"{word} is not JSON. The action `raw` sends what is not")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError
    return mapping


def read_yaml(text: str, *, sound: bool = False) -> Document:
    """`sound` is for text that is known to have no mistake to explain."""
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    if len(text) > LARGEST_YAML:
        raise Unreadable(f"YAML may have {LARGEST_YAML >> 20} MiB. Save it as JSON, with no key twice")
    try:
        if sound or len(text) > _LARGEST_FOR_PYTHON:
            # The parser in C refuses some valid YAML, such as `{url: http://host}` or an escaped surrogate.
            with suppress(MarkedYAMLError):
                return _build(text, pure=False)
        return _build(text, pure=True)
    except MarkedYAMLError as error:
        line = error.problem_mark.line
        began = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        near = "\n".join(text.splitlines()[max(0, line - 3) : line + 1])
        causes = (advice for sign, advice in _CAUSES.items() if re.search(sign, near, re.MULTILINE))
        advice = next(causes, f"Check the indentation. {_QUOTE_IT}")
        raise Unreadable(f"not valid YAML: {error.problem}{began}. {advice}", line + 1) from None
    except ReaderError as error:
        problem = "a control character. Save the file as UTF-8, and escape such characters in double quotes"
        raise Unreadable(problem, text.count("\n", 0, error.position) + 1) from None
    except (AssertionError, ValueError, OverflowError) as error:  # a `%YAML` version, or a `\U` escape
        raise Unreadable(f"not valid YAML: {error}") from None


def _build(text: str, *, pure: bool) -> Document:
    from ruamel.yaml import YAML

    builder = _Builder()
    for event in YAML(typ="safe", pure=pure).parse(text):
        builder.take(event)
    return builder.document


@dataclass
class _Open:
    """A list or a mapping whose end has not come yet."""

    value: Any
    anchor: str | None
    weight_before: int
    key: str | None = None


class _Builder:
    def __init__(self) -> None:
        self.document = Document()
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._weight = self._line = 0

    def take(self, event: Any) -> None:
        kind, self._line = type(event).__name__.removesuffix("Event"), event.start_mark.line + 1
        tag = getattr(event, "tag", None)
        if tag not in (None, "tag:yaml.org,2002:str"):
            raise Unreadable(f"a script holds data only, and no tag such as {tag!r}. {_QUOTE_IT}", self._line)
        if kind == "Scalar":
            self._scalar(event.value, event.anchor, is_text=bool(event.style or tag))
        elif kind == "Alias":
            if event.anchor not in self._anchors:
                raise Unreadable(f"no anchor is named {event.anchor!r}. {_QUOTE_IT}", self._line)
            self._put(*self._anchors[event.anchor])
        elif kind in ("MappingStart", "SequenceStart"):
            opened = _Open({} if kind == "MappingStart" else [], event.anchor, self._weight)
            self._put(opened.value, _WEIGHT)
            self._open.append(opened)
            if len(self._open) > DEEPEST:
                raise Unreadable(f"it nests deeper than {DEEPEST} levels", self._line)
        elif kind in ("MappingEnd", "SequenceEnd"):
            self._close(self._open.pop())

    def _scalar(self, text: str, anchor: str | None, *, is_text: bool) -> None:
        if not text.isascii():
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        is_key = self._open and isinstance(self._open[-1].value, dict) and self._open[-1].key is None
        value = text if is_text or is_key else plain_value(text)
        if anchor:
            self._anchors[anchor] = value, _WEIGHT + len(text)
        self._put(value, len(text))

    def _put(self, value: Any, weight: int) -> None:
        self._weight += weight
        if self._weight > LARGEST:
            raise Unreadable(f"its aliases expand to more than {LARGEST >> 20} MiB", self._line)
        if not self._open:
            if self.document.data is not None and value is not None:
                raise Unreadable("a second document. Put further servers under `servers`", self._line)
            self.document.data = self.document.data if value is None else value
            return
        parent, lines = self._open[-1], self.document.lines
        if isinstance(parent.value, list):
            lines[id(parent.value), len(parent.value)] = self._line
            parent.value.append(value)
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif not isinstance(value, str):
            raise Unreadable(f"a key must be text. {_QUOTE_IT}", self._line)
        elif value in parent.value:
            first = lines[id(parent.value), value]
            raise Unreadable(f"the key {value!r} is already on line {first}. Join the two", self._line)
        else:
            parent.key, lines[id(parent.value), value] = value, self._line

    def _close(self, closed: _Open) -> None:
        if isinstance(closed.value, dict) and isinstance(merged := closed.value.get("<<"), dict | list):
            del closed.value["<<"]
            for other in merged if isinstance(merged, list) else [merged]:
                if not isinstance(other, dict):
                    raise Unreadable("`<<` merges mappings only", self._line)
                closed.value |= {key: value for key, value in other.items() if key not in closed.value}
        if closed.anchor:
            self._anchors[closed.anchor] = closed.value, self._weight - closed.weight_before
