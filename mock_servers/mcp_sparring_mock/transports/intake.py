"""Bounds on what HTTP clients can make a mock hold, in all its servers together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from mcp_sparring_mock.entries import KEPT_BYTES
from mcp_sparring_mock.protocol.errors import INVALID_REQUEST, RpcError
from mcp_sparring_mock.protocol.parsing import REQUEST_LIMIT

#: The bytes of all requests that are arriving or unanswered.
MOST_HELD = 4 * REQUEST_LIMIT
#: Seconds that an upload may send nothing.
LONGEST_STALL = 30


class Intake:
    def __init__(self) -> None:
        self.held = 0

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes | RpcError]:
        """The body or its refusal. It counts as held until the block ends."""
        body = await self._read(request)
        try:
            yield body
        finally:
            self.held -= len(body) if isinstance(body, bytes) else 0

    async def _read(self, request: Request) -> bytes | RpcError:
        too_long = _refusal(413, f"The body is longer than {REQUEST_LIMIT:,} bytes")
        if int(request.headers.get("content-length", 0)) > REQUEST_LIMIT:
            return too_long
        chunks, size, whole = [], 0, False
        try:
            async with asyncio.timeout(LONGEST_STALL) as stall:
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size, self.held = size + len(chunk), self.held + len(chunk)
                    if size > REQUEST_LIMIT:
                        return too_long
                    # A small request always gets in, so that uploads cannot shut the others out.
                    if self.held > MOST_HELD and size > KEPT_BYTES:
                        return _refusal(503, f"Unfinished requests already hold {MOST_HELD:,} bytes")
                    stall.reschedule(asyncio.get_running_loop().time() + LONGEST_STALL)
            whole = True
            return b"".join(chunks)
        except TimeoutError:
            return _refusal(408, f"The body stalled for {LONGEST_STALL} s")
        finally:
            self.held -= 0 if whole else size


def _refusal(status: int, text: str) -> RpcError:
    return RpcError(INVALID_REQUEST, text, status=status)
