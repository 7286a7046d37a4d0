"""The names under which the suite travels through pytest."""

from collections.abc import Iterable

from mcp_sparring.settings import OPTIONS

#: The collector that holds the cases.
ROOT = "mcp-sparring"
#: xdist carries the plan to a worker under this name, and each `CaseRun` back.
CARRIED = "mcp_sparring"
#: Marks the report of a traffic rule that passed as an item, and was broken in another case.
LATE = "mcp_sparring_late"


def has_flag(words: Iterable[object]) -> bool:
    """Whether a flag of the plugin's is among the words of a command line."""
    names = {str(word).partition("=")[0] for word in words}
    return any(f"--mcp-{option.name}" in names for option in OPTIONS)
