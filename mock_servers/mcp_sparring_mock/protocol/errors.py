"""The protocol's errors."""

from typing import Any

from mcp_sparring_mock.entries import Json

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
