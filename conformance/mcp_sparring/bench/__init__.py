"""What a check works with: mock servers on one side, the client under test on the other."""

from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client

__all__ = ["Bench", "Client"]
