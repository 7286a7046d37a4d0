"""A script as text that loads to an equal script."""

import io
import json
import re
from typing import Any, Literal

from mcp_sparring_mock.script.base import Part
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.problems import ScriptError
from mcp_sparring_mock.script.reading import LARGEST, LARGEST_YAML, plain_value

_FIRST = ("version", "description", "revisions", "serverInfo", "instructions", "capabilities")
_BARE_TEXT = re.compile(r"[A-Za-z/][^\x00-\x1f\x7f-\U0010ffff]*")


def dump_script(script: Script, form: Literal["yaml", "json"] = "yaml") -> str:
    """Only what was given is written. A script that is too large for YAML comes as JSON."""
    fields = _plain(script)
    data = {"version": 1} | {key: fields[key] for key in _FIRST if key in fields} | fields
    if form == "yaml" and len(json.dumps(data)) <= LARGEST_YAML and len(text := _yaml(data)) <= LARGEST_YAML:
        return text
    indented = _json(data, indent=2)
    return (indented if len(indented) < LARGEST else _json(data, indent=None)).decode() + "\n"


def _json(data: Any, indent: int | None) -> bytes:
    # A lone surrogate becomes its JSON escape.
    return json.dumps(data, indent=indent, ensure_ascii=False).encode(errors="backslashreplace")


def _plain(value: Any) -> Any:
    if isinstance(value, Part):
        fields = type(value).model_fields.items()
        value = {
            f.alias or name: getattr(value, name) for name, f in fields if name in value.model_fields_set
        }
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    raise ScriptError(f"A file cannot hold {value!r:.80}. Replace it with data, such as a `result`.")


def _yaml(data: Any) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.representer import SafeRepresenter

    class Representer(SafeRepresenter):
        def text(self, text: str) -> Any:
            bare = _BARE_TEXT.fullmatch(text) and plain_value(text) == text
            return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if bare else '"')

    Representer.add_representer(str, Representer.text)
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.default_flow_style, yaml.width = Representer, False, LARGEST_YAML
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, stream)
    return stream.getvalue()
