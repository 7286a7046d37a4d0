"""Which era a message belongs to, and whether a correct server may refuse it."""

from collections.abc import Iterator
from typing import Any

from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.protocol import errors, headers, shapes
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.shapes import misfit
from mcp_sparring_mock.revisions import META, MODERN, Revision, is_modern

_VERSION = f"{META}protocolVersion"


def looks_modern(message: Message) -> bool:
    if message.method == "initialize":
        return False
    header = message.exchange.headers.get("mcp-protocol-version", "") if message.exchange else ""
    claimed = header >= MODERN and not (message.exchange and "mcp-session-id" in message.exchange.headers)
    return claimed or _VERSION in message.meta or message.method == "server/discover"


def place(message: Message, session: Session | None, offered: list[Revision]) -> None:
    """Set the message's `revision`, or mark it as a probe."""
    older = [revision for revision in offered if not is_modern(revision)]
    newer = [revision for revision in offered if is_modern(revision)]
    if message.method == "initialize":
        asked = message.params.get("protocolVersion")
        message.revision = next((r for r in older if r == asked), max(older, default=None))
    elif session and session.revision and not (newer and _VERSION in message.meta):
        message.revision = session.revision
    elif looks_modern(message) or not older:
        message.revision = next(
            (r for r in newer if r == message.meta.get(_VERSION)), max(newer, default=None)
        )
    else:
        message.revision = max(older)
    message.probe = message.revision is None


def refusal(message: Message, offered: list[Revision]) -> RpcError | None:
    """Why no server could take the message."""
    if message.body is None and message.raw.strip() != b"null":
        return RpcError(
            errors.PARSE_ERROR, "Parse error: not JSON in UTF-8, or nested too deeply", status=400
        )
    if message.kind == "malformed":
        return RpcError(
            errors.INVALID_REQUEST, "Not a JSON-RPC request, notification or response", status=400
        )
    if message.probe and not any(map(is_modern, offered)):
        if message.transport == "http":
            # 404 with "Method not found" would tell the client that this server is modern.
            return RpcError(errors.INVALID_REQUEST, "Bad Request: send initialize first", status=400)
        return RpcError(errors.METHOD_NOT_FOUND, f"Method not found: {message.method}")
    asked = message.params.get("protocolVersion") if message.probe else message.meta.get(_VERSION)
    if message.probe or (
        is_modern(message.revision) and isinstance(asked, str) and asked != message.revision
    ):
        data = {"supported": sorted(offered, reverse=True), "requested": str(asked)}
        text = f"Unsupported protocol version. Supported: {', '.join(offered)}"
        return RpcError(errors.UNSUPPORTED_VERSION, text, status=400, data=data)
    return None


def breaches(message: Message, session: Session, input_schema: Any) -> Iterator[RpcError]:
    """What a strict server refuses and a lenient one serves."""

    def invalid(text: str, code: int = errors.INVALID_REQUEST) -> RpcError:
        return RpcError(code, text, status=400)

    if problem := misfit(message.body, shapes.ENVELOPE, "message"):
        yield invalid(problem)
    if message.batched and message.revision != "2025-03-26":
        yield invalid("Only revision 2025-03-26 has batches")
    if message.kind != "request":
        return
    if problem := misfit(message.body, shapes.REQUEST, "message"):
        yield invalid(problem)
    if is_modern(message.revision):
        if problem := misfit(message.params, shapes.STANDS_ALONE, "params"):
            yield invalid(problem, errors.INVALID_PARAMS)
        if message.transport == "http":
            for problem in headers.mismatches(message, input_schema):
                yield invalid(f"Header mismatch: {problem}", errors.HEADER_MISMATCH)
    elif session.revision is None and message.method not in ("initialize", "ping"):
        yield invalid("Send initialize first")


def params_breach(request: Message) -> RpcError | None:
    """Where the parameters depart from the schema of a method that the server has."""
    shape = shapes.params_shape(str(request.method), modern=is_modern(request.revision))
    if request.method == "initialize":
        shape |= shapes.INITIALIZE
    problem = misfit(request.params, shape, "params")
    return RpcError(errors.INVALID_PARAMS, problem) if problem else None
