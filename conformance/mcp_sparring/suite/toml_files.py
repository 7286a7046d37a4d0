"""The TOML files that users keep: known failures and profiles."""

import codecs
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from mcp_sparring.errors import UsageError, unknown

_LARGEST = 1024 * 1024
#: What the parser cannot know, by its sign in the line as Python shows it.
_CAUSES = {
    "```": "Remove the lines of Markdown's code fence.",
    r"\xa0": "Replace the no-break spaces, which come with text from a web page, with plain ones.",
}


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not in UTF-8. Save it with that encoding.") from None
    if len(text) > _LARGEST:
        raise UsageError(f"{path} is larger than the limit of 1 MiB.")
    return text


def write_toml(path: Path, text: str) -> None:
    """With the line ends and the byte order mark that the file has."""
    from mcp_sparring.report.files import write_file

    earlier = path.read_bytes() if path.exists() else b""
    mark = "\ufeff" if earlier.startswith(codecs.BOM_UTF8) else ""
    write_file(path, mark + (text.replace("\n", "\r\n") if b"\r\n" in earlier else text))


def read_toml(path: Path, keys: list[str]) -> tomlkit.TOMLDocument:
    """A file of version 1 that has no top-level key but these."""
    text = read_text(path)
    try:
        document = tomlkit.parse(text)
    except (TOMLKitError, RecursionError) as error:
        number = getattr(error, "line", 0)
        line = (
            f" That line is {text.splitlines()[number - 1]!r:.200}."
            if 0 < number <= len(text.splitlines())
            else ""
        )
        advice = next((f" {advice}" for sign, advice in _CAUSES.items() if sign in line), "")
        raise UsageError(f"{path} is not valid TOML: {error}.{line}{advice}") from None
    if str(version := document.get("version", 1)) != "1":
        raise UsageError(f"{path} has version {version!r}, and this mcp-sparring reads version 1.")
    for key in document:
        if key not in ("version", *keys):
            raise UsageError(f"{path}: {unknown('key', key, ['version', *keys])}")
    return document
