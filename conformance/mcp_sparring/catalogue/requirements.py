"""The requirements of the specification that bind a client. Rows, levels and grades are model-labelled."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

from mcp_sparring.catalogue.extensions import EXTENSIONS
from mcp_sparring.catalogue.levels import Level
from mcp_sparring_mock.revisions import LEGACY, Revision

_SPECIFICATION = "https://modelcontextprotocol.io/specification"
#: `full`: a breach of the row's text would show. `partial`: only some would. `nominal`: nothing provokes one.
Grade = Literal["full", "partial", "nominal"]


@dataclass(frozen=True)
class Requirement:
    id: str
    group: str
    text: str
    keyword: str
    #: For 2025-11-25 and 2026-07-28, where it binds: the page and anchor.
    sources: dict[str, str]
    #: Whether the official suite checks it there: `Y`, `P` (partly) or `N`.
    official: dict[str, str]
    #: Why it has no check, if it has none.
    unchecked: str | None = None
    #: The page and anchor in each older revision that has the clause in another place than 2025-11-25.
    older: dict[str, str] = field(default_factory=dict)
    #: How well a `MUST` row is checked, and what its checks miss.
    grade: Grade | None = None
    missing: str | None = None
    #: The extension whose text it is from. A source that is only an anchor is in that text.
    extension: str | None = None

    @property
    def level(self) -> Level:
        return "must" if self.keyword.startswith("MUST") else "should"

    def binds(self, revision: Revision, since: Revision) -> bool:
        """`since` is the oldest revision that has the clause of 2025-11-25."""
        return max(revision, LEGACY) in self.sources and revision >= since

    def url(self, revision: Revision) -> str:
        """A source outside the core specification, such as an extension's text, is a whole URL."""
        place = self.older.get(revision, self.sources[max(revision, LEGACY)])
        if self.extension and place.startswith("#"):
            return EXTENSIONS[self.extension].url + place
        return urljoin(f"{_SPECIFICATION}/{revision}/", place)


@cache
def requirements() -> dict[str, Requirement]:
    rows = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return {
        row["id"]: Requirement(
            id=row["id"],
            group=row["group"],
            text=row["text"],
            keyword=row["level"],
            sources={revision: place["source"][0] for revision, place in row["revisions"].items()},
            official={revision: place["official"][0] for revision, place in row["revisions"].items()},
            unchecked=row.get("unchecked"),
            older=row.get("older", {}),
            grade=row.get("grade"),
            missing=row.get("missing"),
            extension=row.get("extension"),
        )
        for row in rows
    }
