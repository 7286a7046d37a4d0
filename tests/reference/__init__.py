"""An MCP client that does everything right, with defects that can be switched on. See README.md."""
