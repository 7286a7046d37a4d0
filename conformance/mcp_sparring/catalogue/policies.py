"""Policies: choices on which good clients differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mcp_sparring.errors import UsageError, unknown

#: Every policy can be observed to have these values.
FALLBACK_VALUES = {
    "error": "The client answered a server's breach of the protocol with an error.",
    "other": "The client did something that no other value describes.",
}


@dataclass(frozen=True)
class Trait:
    """What a policy check saw."""

    value: str
    #: What the client did, for the reader of a failure.
    detail: str = ""
    #: Further values that the same observation fits.
    also: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    about: str
    #: Each value, and what it means.
    values: Mapping[str, str]
    #: The value that each bundled profile declares.
    profiles: Mapping[str, str] = field(default_factory=dict)
    #: For a value that no client can have without failing a `safety` check, the id of that check.
    unsafe: Mapping[str, str] = field(default_factory=dict)
    #: A regular expression for further values, such as sizes.
    pattern: str | None = None

    def __post_init__(self) -> None:
        for value in (*self.profiles.values(), *self.unsafe):
            self.validate(value)

    def validate(self, value: str) -> None:
        named = {**self.values, **FALLBACK_VALUES}
        if value not in named and not (self.pattern and re.fullmatch(self.pattern, value)):
            error = unknown(f"value of the policy {self.name}:", value, named)
            raise UsageError(f"{error} Also anything that matches {self.pattern}") if self.pattern else error

    def meaning(self, value: str) -> str:
        return {**FALLBACK_VALUES, **self.values}.get(value, "")
