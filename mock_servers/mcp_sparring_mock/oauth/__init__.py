"""Static credentials, and the OAuth server."""

from mcp_sparring_mock.oauth.guard import Guard

__all__ = ["Guard"]
