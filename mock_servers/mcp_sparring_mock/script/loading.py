"""Scripts from files, fixtures and keyword arguments."""

import contextlib
import os
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import mcp_sparring_fixtures
from mcp_sparring_mock.bulk import collector_paused
from mcp_sparring_mock.script.model import Script
from mcp_sparring_mock.script.pasted import unframed, unwrap
from mcp_sparring_mock.script.problems import Model, Problem, Rejected, ScriptError, checked
from mcp_sparring_mock.script.reading import LARGEST, Document, Unreadable, read, read_yaml

FIXTURES = Path(mcp_sparring_fixtures.__file__).parent

#: A script, its fields, a fixture's name, or a file.
ScriptSource = Script | Mapping[str, Any] | str | os.PathLike[str]


def fixture_names() -> list[str]:
    return sorted(path.relative_to(FIXTURES).with_suffix("").as_posix() for path in FIXTURES.glob("*/*.yaml"))


def load_script(source: str | os.PathLike[str]) -> Script:
    """Read a fixture, by a name such as `pagination/three-pages`, or a YAML or JSON file."""
    if isinstance(source, str) and not os.path.isabs(source) and os.path.isfile(FIXTURES / f"{source}.yaml"):
        return _fixture(source)
    if not os.path.exists(source):
        name = os.fspath(source)
        close = get_close_matches(name.removesuffix(".yaml")[:200], fixture_names(), n=1, cutoff=0.5)
        hint = f"Did you mean {close[0]!r}?" if close else "`mcp-sparring list fixtures` shows the fixtures."
        raise ScriptError(f"There is no file or fixture {name!r:.200}. {hint}")
    return _read(Path(source))


def parse_script(text: str, file: str = "script") -> Script:
    """The script in YAML or JSON text. `file` names it in errors."""
    return _parse(text, file, lambda data: _script(unwrap(data)))


def load_as(model: type[Model], path: Path) -> Model:
    """Another kind of file that users write, with the care and the messages that a script gets."""
    return _parse(_text_of(path), str(path), lambda data: checked(model, data))


def _parse(text: str, file: str, build: Callable[[Any], Model]) -> Model:
    try:
        document = read(text := unframed(text))
        try:
            return build(document.data)
        except Rejected as refusal:
            if not document.lines:
                refusal, document = _again_with_lines(text, build) or (refusal, document)
            raise ScriptError(refusal.told(file, document.lines)) from None
    except Unreadable as error:
        raise ScriptError(f"{file}:{error.line}: {error}" if error.line else f"{file}: {error}") from None


def as_script(source: ScriptSource | None, fields: Mapping[str, Any]) -> Script:
    """The script of `source`, with `fields` replacing its own."""
    __tracebackhide__ = True
    if not isinstance(source, Mapping | Script | str | os.PathLike | None):
        raise ScriptError(f"A script is a mapping, a file or a fixture's name, not {source!r:.60}.")
    script = load_script(source) if isinstance(source, str | os.PathLike) else source
    if isinstance(script, Script):
        if not fields:
            return script
        script = {name: getattr(script, name) for name in script.model_fields_set}
    spellings = [{name, field.alias} for name, field in Script.model_fields.items()]
    replaced = {key for both in spellings if both & fields.keys() for key in both}
    try:
        return _script(
            {key: value for key, value in (script or {}).items() if key not in replaced} | {**fields}
        )
    except Rejected as refusal:
        raise ScriptError(str(refusal)) from None


@collector_paused()
def _script(data: dict[str, Any]) -> Script:
    servers = data.get("servers")
    script = checked(Script, data, servers if isinstance(servers, Mapping) else ())
    try:
        script.check_issuers()
    except ValueError as error:
        raise Rejected([Problem(((data, "auth"),), str(error))]) from None
    return script


def _again_with_lines(text: str, build: Callable[[Any], object]) -> tuple[Rejected, Document] | None:
    """JSON is YAML too, and is read that slow way only to find the line of a mistake."""
    with contextlib.suppress(Unreadable):
        document = read_yaml(text.replace("\t", " "))
        try:
            build(document.data)
        except Rejected as refusal:
            return refusal, document
    return None


@cache
def _fixture(name: str) -> Script:
    return _script(read_yaml(_text_of(FIXTURES / f"{name}.yaml"), sound=True).data)


def _read(path: Path) -> Script:
    return parse_script(_text_of(path), str(path))


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST + 1)
        if len(data) > LARGEST:
            raise ScriptError(f"{path}: a script may have {LARGEST >> 20} MiB. `pad` makes a large reply")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise ScriptError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ScriptError(f"{path}:{line}: this is not UTF-8. Save the file in that encoding") from None
