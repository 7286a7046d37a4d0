"""The MCP adapters of LangChain."""
