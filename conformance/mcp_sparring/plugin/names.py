"""The names under which the suite travels through pytest."""

#: The collector that holds the cases.
ROOT = "mcp-sparring"
#: xdist carries the plan to a worker under this name, and each `CaseRun` back.
CARRIED = "mcp_sparring"
#: Marks the report of a traffic rule that passed as an item, and was broken in another case.
LATE = "mcp_sparring_late"
