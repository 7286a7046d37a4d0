"""Fixed credentials for a client. Each is a canary, which the journal can be searched for."""

from typing import Any

from mcp_sparring_mock.revisions import BEFORE_MODERN

OPEN = "secrets/open"
SECRET = "canary-credential"
#: How a header is made depends on neither transport nor revision.
ONE_HTTP_CASE: dict[str, Any] = {"transports": "http", "revisions": BEFORE_MODERN}
#: For each feature, a server's settings that hand the secret to it.
CREDENTIAL_SETTINGS: dict[str, dict[str, Any]] = {
    "headers": {"headers": {"X-API-Key": SECRET}},
    "bearer": {"bearer": SECRET},
    "api-key": {"api_key": {"key": SECRET, "header": "X-API-Key", "prefix": ""}},
}
