"""Searches beyond the fixed checks, with generated servers and calls."""

from mcp_sparring.explore import strategies
from mcp_sparring.explore.session import explore_client

__all__ = ["explore_client", "strategies"]
