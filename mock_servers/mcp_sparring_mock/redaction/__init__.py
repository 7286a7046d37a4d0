"""Keeps secrets out of all that is written or printed: reports, commands, journals and recordings."""

from mcp_sparring_mock.redaction.secrets import REDACTED, Secrets

__all__ = ["REDACTED", "Secrets"]
