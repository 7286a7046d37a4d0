"""The protocol's errors."""

from typing import Any

from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol.shapes import ID, misfit
from mcp_sparring_mock.revisions import LEGACY, Revision

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    """Becomes a JSON-RPC error, with `status` over HTTP."""

    def __init__(self, code: int, message: str, *, status: int | None = None, data: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.error: Json = {"code": code, "message": message} | ({} if data is None else {"data": data})

    def response(self, request_id: Any) -> Json:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}

    def response_to(self, message: Message | None, revision: Revision) -> Json:
        """With the message's id, if it has one that a response may carry."""
        if message and message.kind != "response" and not misfit(message.id, ID, "id"):
            return self.response(message.id)
        # Older schemas have no form for this, so JSON-RPC's null stands in.
        return self.response(None) if revision < LEGACY else {"jsonrpc": "2.0", "error": self.error}
