"""Settings from the flags, and from the `mcp_` keys of pytest's configuration where no flag is given."""

import argparse
import os
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import iniconfig

from mcp_sparring.errors import UsageError
from mcp_sparring.settings import OPTIONS, Option, Settings

#: In pytest's order. The first four count even when they are empty.
_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def project_settings(flags: Mapping[str, Any]) -> Settings:
    """For a command, with the configuration file that pytest would use here."""
    table, folder = project_table()
    _refuse_near_misses(table, folder)
    addopts = table.get("addopts", [])
    try:
        words = shlex.split(addopts) if isinstance(addopts, str) else list(map(str, addopts))
    except (ValueError, TypeError) as error:
        raise UsageError(f"Cannot split `addopts` of pytest's configuration in {folder}: {error}.") from None
    added = flags_in(words, "--mcp-")
    if flags.get("client") or flags.get("client_command"):
        added |= {"client": None, "client_command": None}
    return merged_settings(added | {name: value for name, value in flags.items() if value}, table, folder)


def project_table() -> tuple[dict[str, Any], Path]:
    """Pytest's configuration, and the folder of its file."""
    here = Path.cwd()
    for path in (folder / name for folder in (here, *here.parents) for name in _FILES):
        if os.path.isfile(path) and (table := read_table(path)) is not None:
            return table, path.parent
    return {}, here


def pytest_settings(flags: Mapping[str, Any], file: Path | None, overrides: Sequence[str]) -> Settings:
    """For the plugin. Pytest's own `getini` would refuse a number in a TOML table."""
    table = (read_table(file) if file else None) or {}
    table |= {key: value for key, _, value in (each.partition("=") for each in overrides)}
    folder = file.parent if file else Path.cwd()
    _refuse_near_misses(table, folder)
    return merged_settings(flags, table, folder)


def flags_in(words: Sequence[str], prefix: str) -> dict[str, Any]:
    """Our flags among other words, by field."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in OPTIONS:
        action = "append" if option.repeats else "store"
        parser.add_argument(f"{prefix}{option.name}", dest=option.field, action=action, nargs="?", const="")
    return vars(parser.parse_known_args(words)[0])


def merged_settings(flags: Mapping[str, Any], table: Mapping[str, Any], folder: Path) -> Settings:
    """`flags` are by field. `table` is by key, and its paths start from `folder`."""
    values = {option.field: flags[option.field] for option in OPTIONS if flags.get(option.field)}
    named = any(option.bears == "client" and option.field in values for option in OPTIONS)
    elsewhere = folder != Path.cwd()
    for option in OPTIONS:
        name, value = option.field, table.get(option.key)
        if value is None or name in values or (named and option.bears == "client"):
            continue
        lines = value if isinstance(value, list) else str(value).splitlines() if option.repeats else [value]
        if isinstance(value, bool | dict) or any(isinstance(line, bool | dict | list) for line in lines):
            raise UsageError(f"{option.key} takes {option.placeholder}, not {value!r}.")
        words = [word for line in lines if (word := str(line).strip())]
        if len(words) > 1 and not option.repeats:
            raise UsageError(f"{option.key} takes one value, not a list.")
        words = [_from_here(option, word, folder if elsewhere else Path()) for word in words]
        if words:
            values[name] = words if option.repeats else words[0]
    return Settings(**values, client_folder=str(folder) if elsewhere and not named else None)


def _from_here(option: Option, word: str, folder: Path) -> str:
    path = folder / os.path.expanduser(word)
    is_path = option.path == "is" or (option.path == "may" and os.path.exists(path))
    return str(path) if is_path else word


def read_table(path: Path) -> dict[str, Any] | None:
    """What a file holds for pytest. None if pytest would look further."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = _toml_table(path, text) if path.suffix == ".toml" else _ini_table(path, text)
    except (OSError, ValueError, TypeError, AttributeError, iniconfig.ParseError) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None
    return {} if table is None and path.name in _FILES[:4] else table


def _toml_table(path: Path, text: str) -> dict[str, Any] | None:
    document = tomllib.loads(text)
    if "pytest" in document and path.name != "pyproject.toml":
        return dict(document["pytest"])
    table = dict(document.get("tool", {}).get("pytest", {}))
    return {**table.get("ini_options", {}), **table} if table else None


def _ini_table(path: Path, text: str) -> dict[str, Any] | None:
    section = "tool:pytest" if path.suffix == ".cfg" else "pytest"
    found = iniconfig.IniConfig(str(path), text).sections.get(section)
    return None if found is None else dict(found)


def _refuse_near_misses(table: Mapping[str, Any], folder: Path) -> None:
    """Other plugins may have keys that begin with `mcp_`, so no other unknown key is refused."""
    keys = [option.key for option in OPTIONS]
    for key in sorted(table.keys() - keys):
        for meant in get_close_matches(key, keys, n=1, cutoff=0.88):
            raise UsageError(
                f"Pytest's configuration in {folder}: Unknown key {key!r}. Did you mean {meant!r}?"
            )
