"""The skills that a server offers. The mock works out their manifests."""

from typing import Annotated, Self

from pydantic import ByteSize, Field, model_validator

from mcp_sparring_mock.script.base import Json, Part, short_for

MAIN_FILE = "SKILL.md"
#: Four times what a host must take in one skill.
_LARGEST = 64 * 2**20


class SkillFile(Part):
    text: str | None = None
    """Left out of `SKILL.md`, it is made of the skill's name, description and front matter."""
    hex: Annotated[str, Field(pattern=r"^(\s*[0-9a-fA-F]{2})*\s*$")] | None = None
    """Bytes in place of `text`. They are sent as a blob."""
    size: ByteSize | None = None
    """Fill it up to this size with spaces."""
    listed: bool = True
    """Whether the manifest has it. It is served either way."""
    claims: Json = {}
    """Keys that replace those of its line in the manifest, such as a false `digest` or `size`."""

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if self.text is not None and self.hex is not None:
            raise ValueError("a file has either `text` or `hex`")
        return self


class Skill(Part):
    name: str
    description: str = "A skill of the mock."
    frontmatter: Json = {}
    """Further fields of its front matter."""
    under: str = "skill://"
    """What comes before the name in its URIs, such as `skill://acme/billing/`."""
    files: dict[str, Annotated[SkillFile, short_for("text", str)]] = {}
    """By their paths. `SKILL.md` is there even if it is left out."""
    listed: bool = True
    """Whether `skills/list` has it. `skills/get` has it either way."""
    claims: Json = {}
    """Keys that replace those of its entry, such as `resources: dynamic`. Null takes one out."""

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if sum(file.size or 0 for file in self.files.values()) > _LARGEST:
            raise ValueError(f"the `size` of a skill's files may add up to {_LARGEST // 2**20} MiB")
        return self


Skills = list[Annotated[Skill, short_for("name", str)]]
