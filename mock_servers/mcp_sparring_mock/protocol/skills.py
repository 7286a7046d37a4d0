"""The entries and the files of a server's skills."""

import base64
import hashlib
import json
from functools import cached_property
from typing import Any
from urllib.parse import quote

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.errors import INVALID_PARAMS, RpcError
from mcp_sparring_mock.script.skills import MAIN_FILE, Skill, SkillFile


def uri_of(skill: Skill, path: str = MAIN_FILE) -> str:
    return f"{skill.under}{skill.name}/{quote(path)}"


def content_of(skill: Skill, path: str = MAIN_FILE) -> bytes:
    file = _files(skill)[path]
    if file.hex is not None:
        data = bytes.fromhex(file.hex)
    elif file.text is None and path == MAIN_FILE:
        # JSON is YAML, and leaves no doubt about a value's type.
        fields = "".join(
            f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in _front(skill).items()
        )
        data = f"---\n{fields}---\n\nThe instructions of {skill.under}{skill.name}.\n".encode(
            errors="replace"
        )
    else:
        data = (file.text or "").encode(errors="replace")
    return data.ljust(file.size or 0)


def _front(skill: Skill) -> Json:
    return {"name": skill.name, "description": skill.description, **skill.frontmatter}


def _files(skill: Skill) -> dict[str, SkillFile]:
    return {MAIN_FILE: SkillFile(), **skill.files}


def _entry(skill: Skill) -> Json:
    def line(path: str, file: SkillFile) -> Json:
        data = content_of(skill, path)
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        return {"uri": uri_of(skill, path), "digest": digest, "size": len(data)} | file.claims

    manifest = [line(path, file) for path, file in _files(skill).items() if file.listed]
    entry = {"uri": uri_of(skill), "frontmatter": _front(skill), "resources": manifest} | skill.claims
    return {key: value for key, value in entry.items() if value is not None}


class Shelf:
    """The skills of one server."""

    def __init__(self, skills: list[Skill]) -> None:
        self._skills = skills
        self._files = {uri_of(skill, path): (skill, path) for skill in skills for path in _files(skill)}

    @cached_property
    def _entries(self) -> dict[str, Json]:
        return {uri_of(skill): _entry(skill) for skill in self._skills}

    def listed(self) -> list[Json]:
        return [self._entries[uri_of(skill)] for skill in self._skills if skill.listed]

    def entry(self, uri: Any) -> Json:
        if not (isinstance(uri, str) and uri in self._entries):
            raise RpcError(INVALID_PARAMS, f"Unknown skill: {uri}")
        return self._entries[uri]

    def read(self, uri: Any) -> Json | None:
        """The result of `resources/read`, if a skill has that file."""
        if not (isinstance(uri, str) and uri in self._files):
            return None
        skill, path = self._files[uri]
        data = content_of(skill, path)
        if _files(skill)[path].hex is not None:
            content = {"mimeType": "application/octet-stream", "blob": base64.b64encode(data).decode()}
        else:
            content = {
                "mimeType": "text/markdown" if path.endswith(".md") else "text/plain",
                "text": data.decode(),
            }
        return {"contents": [{"uri": uri, **content}]}
