"""`python -m mcp_sparring` is `mcp-sparring`."""

from mcp_sparring.cli import main

main()
