"""The client of FastMCP. Pydantic AI is built on it, and shares `settings`."""
