"""Scripts from files and fixtures."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

import mcp_sparring_fixtures
from mcp_sparring_mock.script.model import Script

FIXTURES = Path(mcp_sparring_fixtures.__file__).parent

#: A script, its fields, a fixture's name, or a file.
ScriptSource = Script | Mapping[str, Any] | str | os.PathLike[str]


class ScriptError(ValueError):
    """A script cannot be used. The message says where and why."""


def fixture_names() -> list[str]:
    return sorted(path.relative_to(FIXTURES).with_suffix("").as_posix() for path in FIXTURES.glob("*/*.yaml"))


def load_script(source: str | os.PathLike[str]) -> Script:
    """Read a fixture, by a name such as `pagination/three-pages`, or a YAML or JSON file."""
    if isinstance(source, str) and (FIXTURES / f"{source}.yaml").is_file():
        return _fixture(source)
    return _read(Path(source))


def as_script(source: ScriptSource | None, fields: Mapping[str, Any]) -> Script:
    """The script of `source`, with `fields` replacing its own."""
    try:
        if source is None or isinstance(source, Mapping):
            return Script.model_validate({**(source or {}), **fields})
        script = source if isinstance(source, Script) else load_script(source)
        return script.changed(**fields) if fields else script
    except ValidationError as error:
        raise ScriptError(str(error)) from None


@cache
def _fixture(name: str) -> Script:
    return _read(FIXTURES / f"{name}.yaml")


def _read(path: Path) -> Script:
    try:
        return Script.model_validate(YAML(typ="safe").load(path))
    except (OSError, YAMLError, ValidationError) as error:
        raise ScriptError(f"{path}: {error}") from None
