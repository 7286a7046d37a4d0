"""Fills the placeholders of an agent file, and turns its configuration files into text.

A template is data and not text, so no value needs escaping and none can change a file's structure.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tomlkit

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")


def _as_json(data: Any) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


#: By a file's suffix. JSON is YAML too.
WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys((".json", ".jsonc", ".yaml", ".yml"), _as_json),
    ".toml": tomlkit.dumps,
}


def placeholders_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.findall(template)
    elif isinstance(template, dict | list):
        for part in [*template, *template.values()] if isinstance(template, dict) else template:
            yield from placeholders_in(part)


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type.

    A key whose placeholder has no value is left out, and a list within a list is spliced into it.
    """
    if isinstance(template, dict):
        return {
            as_text(fill(key, values)): value
            for key, item in template.items()
            if (value := fill(item, values)) is not None or item is None
        }
    if isinstance(template, list):
        filled = [(item, fill(item, values)) for item in template]
        return [
            each
            for item, value in filled
            if value is not None or item is None
            for each in (value if isinstance(item, str) and isinstance(value, list) else [value])
        ]
    if not isinstance(template, str):
        return template
    if alone := _PLACEHOLDER.fullmatch(template):
        return values[alone[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
