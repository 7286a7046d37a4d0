"""Who may use a server over HTTP."""

from mcp_sparring_mock.script.base import Part


class ApiKey(Part):
    header: str = "X-API-Key"
    value: str


class Auth(Part):
    bearer: str | None = None
    """A fixed token."""
    api_key: ApiKey | None = None
