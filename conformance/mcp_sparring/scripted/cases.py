"""A script with `calls` as a check, and as a file."""

import hashlib
import re
from pathlib import Path

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import MADE, Check, check
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.scripted.invariants import hold_to_invariants
from mcp_sparring_mock import Script, ScriptError
from mcp_sparring_mock.revisions import TRANSPORTS
from mcp_sparring_mock.script import dump_script, load_script

FAMILY = "explore"
ALWAYS_TRUE = (
    "With any legal server, each tool is listed and reachable, arguments and results arrive as sent, "
    "and each call ends and runs once."
)
_WORDS_IN_NAME = 10


def as_check(script: Script, name: str = "example", file: Path | None = None) -> Check:
    """The check `explore/<name>`, on the script's transport and revisions."""

    async def body(bench: Bench) -> None:
        bench.scene.fixture = str(file) if file else None
        await hold_to_invariants(bench, script)

    body.__name__ = name
    body.__doc__ = script.description or "The client lists the tools and makes the calls."
    check(
        safety=ALWAYS_TRUE,
        family=FAMILY,
        transports=script.transport or TRANSPORTS,
        revisions=script.revisions,
        everywhere="revisions" in script.model_fields_set,
    )(body)
    made: Check = getattr(body, MADE)[0]
    return made


def read_case(file: Path) -> Check:
    try:
        script = load_script(file)
    except ScriptError as error:
        raise UsageError(str(error)) from None
    if script.calls is None:
        raise UsageError(f"{file} is no regression case. Add `calls: [{{tool: NAME}}]`, or `calls: []`.")
    tools = [tool.name for tool in script.tools or ()]
    for call in script.calls:
        if call.tool not in tools:
            raise UsageError(f"{file}, in `calls`: {unknown('tool', call.tool, tools)}")
    return as_check(script, re.sub(r"[^\w.-]+", "-", file.stem), file)


def write_case(script: Script, about: str, folder: Path) -> Path:
    """The name follows from the contents, so that the same finding is saved once."""
    text = dump_script(script)
    words = "-".join(re.findall(r"[a-z]+", about.lower())[:_WORDS_IN_NAME])
    file = folder / f"{words}-{hashlib.sha256(text.encode()).hexdigest()[:6]}.yaml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"Cannot save {file}: {error.strerror}. Name another folder with --save. The script:\n\n{text}"
        ) from None
    return file
