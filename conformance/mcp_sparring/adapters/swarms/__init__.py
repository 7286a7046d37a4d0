"""The MCP manager of swarms."""
