"""Settings from the flags, and from the `mcp_` keys of pytest's configuration where no flag is given."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mcp_sparring.errors import UsageError
from mcp_sparring.settings import OPTIONS, Option, Settings


def project_settings(flags: Mapping[str, Any]) -> Settings:
    """For a command, with the pyproject.toml that pytest would use here."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (table := _pytest_table(folder / "pyproject.toml")) is not None:
            return merged_settings(flags, table, folder)
    return merged_settings(flags, {}, here)


def merged_settings(flags: Mapping[str, Any], table: Mapping[str, Any], folder: Path) -> Settings:
    """`flags` are by field. `table` is by key, and its paths start from `folder`."""
    values = {option.field: flags[option.field] for option in OPTIONS if flags.get(option.field)}
    named = any(option.bears == "client" and option.field in values for option in OPTIONS)
    elsewhere = folder != Path.cwd()
    for option in OPTIONS:
        name, value = option.field, table.get(option.key)
        if not value or name in values or (named and option.bears == "client"):
            continue
        lines = value if isinstance(value, list) else str(value).splitlines() if option.repeats else [value]
        words = [word for line in lines if (word := str(line).strip())]
        if len(words) > 1 and not option.repeats:
            raise UsageError(f"{option.key} takes one value, not a list.")
        if elsewhere:
            words = [_from_here(option, word, folder) for word in words]
        values[name] = words if option.repeats else "".join(words)
    return Settings(**values, client_folder=str(folder) if elsewhere and not named else None)


def _from_here(option: Option, word: str, folder: Path) -> str:
    path = folder / os.path.expanduser(word)
    is_path = option.path == "is" or (option.path == "may" and path.exists())
    return str(path) if is_path else word


def _pytest_table(path: Path) -> dict[str, Any] | None:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("pytest")
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None
    if table is None:
        return None
    values: dict[str, Any] = table.get("ini_options", table)
    keys = [option.key for option in OPTIONS]
    # Other plugins may have keys that begin with `mcp_`, so only a near miss is refused.
    for key in sorted(values.keys() - keys):
        for meant in get_close_matches(key, keys, n=1, cutoff=0.88):
            raise UsageError(f"{path}: Unknown key {key!r}. Did you mean {meant!r}?")
    return values
