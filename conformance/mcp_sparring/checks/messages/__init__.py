"""JSON-RPC as MCP uses it: what the client writes, and what it makes of what it reads."""
