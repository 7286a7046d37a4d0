"""The first revision that has each thing, for a check's `since` and `revisions`."""

from typing import Final

from mcp_sparring_mock.revisions import REVISIONS, Revision, Transport

ALWAYS: Final = "2024-11-05"
STREAMABLE: Final = "2025-03-26"
WITH_LOGINS: Final = "2025-03-26"
#: Resource metadata, and the `resource` parameter.
WITH_RESOURCE: Final = "2025-06-18"
ELICITATION: Final = "2025-06-18"
STRUCTURED: Final = "2025-06-18"
#: For a login that is the same in 2026-07-28. A client that stops at the older of the two gets it as well.
ONE_LOGIN: tuple[Revision, ...] = (WITH_RESOURCE, "2025-11-25")
OVER_HTTP: tuple[Transport, ...] = ("http", "sse")


def onwards(first: Revision) -> list[Revision]:
    return [revision for revision in REVISIONS if revision >= first]
