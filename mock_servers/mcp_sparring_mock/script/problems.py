"""What is wrong with a script, in its author's words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mcp_sparring_mock.script.actions import Action
from mcp_sparring_mock.script.base import DEEPEST, Part
from mcp_sparring_mock.script.offers import Offer
from mcp_sparring_mock.script.size import excess

Model = TypeVar("Model", bound=Part)
Lines = Mapping[tuple[int, Any], int]
#: The way to a value: each list or mapping on it, and the index or key taken there.
Trail = tuple[tuple[Any, Any], ...]

_MOST_SHOWN = 5
_BRACES = re.compile(r"\{\{([^{}]{1,80})\}\}")
_EXPECTED = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "list_type": "a list",
    "string_type": "text",
}


class ScriptError(ValueError):
    """A script cannot be used. The message says where and why."""


@dataclass
class Problem:
    trail: Trail
    text: str

    def told(self, file: str, lines: Lines) -> str:
        known = [line for holder, key in self.trail if (line := lines.get((id(holder), key)))]
        place = f"{file}:{known[-1]}" if known else file
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for _, key in self.trail)
        return ": ".join(part for part in (place, path.removeprefix(".")[:120], self.text) if part)


class Rejected(ScriptError):
    """It keeps its problems, so that the reader of a file can tell them with their lines."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems[:_MOST_SHOWN]
        super().__init__(self.told("", {}))

    def told(self, file: str, lines: Lines) -> str:
        return "\n".join(problem.told(file, lines) for problem in self.problems)

    def __reduce__(self) -> Any:
        return ScriptError, self.args


def nearest(word: Any, valid: Iterable[str]) -> str:
    """A sentence that suggests one of the valid words."""
    lowered = {each.lower(): each for each in sorted(valid)}
    close = get_close_matches(str(word).lower()[:200], lowered, n=1, cutoff=0.5)
    return f"Did you mean {lowered[close[0]]!r}?" if close else f"Valid: {', '.join(lowered.values())}."


def checked(model: type[Model], data: Any, servers: Iterable[str] = ()) -> Model:
    """The model of `data`, whose placeholders may name `servers`."""
    names = ["mock", "mock.main", *(f"mock.{server}" for server in servers)]
    placeholders = {"request.id", *(f"{name}.{what}" for name in names for what in ("url", "origin", "port"))}
    if too_much := excess(data):
        raise Rejected([Problem((), too_much)])
    _inspect(data, (), placeholders)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False)[: _MOST_SHOWN * 10]
    # A wrong key also makes the right one missing, and each member of a union objects in turn.
    wrong_keys = [detail for detail in details if detail["type"] == "extra_forbidden"]
    problems: dict[str, Problem] = {}
    for detail in wrong_keys or details:
        trail = tuple(_follow(data, detail["loc"]))
        problems.setdefault(str([key for _, key in trail]), Problem(trail, _explained(model, detail)))
    raise Rejected(list(problems.values()))


def _inspect(value: Any, trail: Trail, placeholders: set[str]) -> None:
    if isinstance(value, str):
        for name in _BRACES.findall(value) if placeholders and "{{" in value else ():
            # Other text in braces is the user's own, such as the template of a prompt.
            meant = name.strip().startswith("mock.") or get_close_matches(name, placeholders, cutoff=0.88)
            if meant and name not in placeholders:
                hint = nearest(f"{{{{{name}}}}}", (f"{{{{{each}}}}}" for each in placeholders))
                raise Rejected([Problem(trail, f"unknown placeholder {{{{{name}}}}}. {hint}")])
    elif isinstance(value, dict | list | tuple):
        if len(trail) >= DEEPEST:
            raise Rejected([Problem(trail, f"it nests deeper than {DEEPEST} levels")])
        is_script = not trail or (len(trail) == 2 and trail[0][1] == "servers")
        as_written = is_script and isinstance(value, dict) and value.get("placeholders") is False
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _inspect(item, (*trail, (value, key)), set() if as_written and key != "servers" else placeholders)


def _follow(data: Any, location: Sequence[int | str]) -> Iterator[tuple[Any, Any]]:
    """The steps of a location that the data has. The others come from shorthands and unions."""
    before = None
    for step in location:
        if before == "do" and isinstance(step, int) and isinstance(data, list | tuple):
            # A mapping with several keys has become several actions.
            written = [at for at, entry in enumerate(data) for _ in range(_actions_in(entry))]
            step = written[step]
        before = step
        in_list = isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, Mapping) and step in data):
            yield data, step
            data = data[step]


def _actions_in(entry: Any) -> int:
    return len(entry) if isinstance(entry, Mapping) and entry else 1


def _explained(model: type[Part], detail: ErrorDetails) -> str:
    kind, given, location = detail["type"], detail["input"], detail["loc"]
    shown = "nothing" if given is None else f"{given!r:.60}"
    if kind == "extra_forbidden":
        owner = _part_at(model, location[:-1])
        keys = [field.alias or name for name, field in owner.model_fields.items()]
        spare = " A key of your own goes under `extra`." if issubclass(owner, Offer) else ""
        noun = "action" if owner is Action else "key"
        return f"unknown {noun} {location[-1]!r}. {nearest(location[-1], keys)}{spare}"
    if kind == "missing":
        return f"`{location[-1]}` is missing"
    if kind == "literal_error":
        expected = str(detail["ctx"]["expected"])
        words = re.findall(r"'([^']*)'", expected)
        hint = nearest(given, words) if len(words) > 1 else ""
        return f"expected {expected}, and got {shown}" + (f". {hint}" if hint.endswith("?") else "")
    if kind == "value_error":
        return str(detail["ctx"]["error"])
    quote = ". If that is text, put it in quotes" if given is None or isinstance(given, bool) else ""
    said = f"expected {_EXPECTED[kind]}" if kind in _EXPECTED else detail["msg"]
    lead = said.replace("Input should be ", "expected ")
    return f"{lead[0].lower()}{lead[1:]}, and got {shown}{quote}"


def _part_at(model: type[Part], location: Sequence[int | str]) -> type[Part]:
    steps = iter(location)
    for step in steps:
        for name, field in model.model_fields.items():
            if step in (name, field.alias):
                model = _part_in(field.annotation) or model
                if get_origin(field.annotation) is dict:
                    next(steps, None)
                break
    return model


def _part_in(annotation: Any) -> type[Part] | None:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Part):
        return annotation
    return next((part for inner in get_args(annotation) if (part := _part_in(inner))), None)
