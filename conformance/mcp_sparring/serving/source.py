"""The script that `serve` is given: a fixture or a file, with the fields that its flags replace."""

import json
from pathlib import Path

from mcp_sparring.errors import UsageError, unknown
from mcp_sparring_mock import Script, ScriptError
from mcp_sparring_mock.revisions import REVISIONS
from mcp_sparring_mock.script import as_script, dump_script


def script_of(source: str, replaced: str | None, revisions: list[str]) -> Script:
    """With no `source`, the JSON in `replaced` is the whole script."""
    for revision in revisions:
        if revision not in REVISIONS:
            raise unknown("revision", revision, REVISIONS)
    advice = """--set takes a JSON object with fields of a script, such as '{"tools": ["echo"]}'"""
    try:
        fields = json.loads("{}" if replaced is None else replaced)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{advice}. This is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise UsageError(f"{advice}.")
    try:
        return as_script(source or None, fields | ({"revisions": revisions} if revisions else {}))
    except ScriptError as error:
        raise UsageError(str(error)) from None


def write_script(script: Script, file: Path) -> None:
    text = dump_script(script, "json" if file.suffix == ".json" else "yaml")
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write the script to {file}: {error.strerror}. Name a new file.") from None
