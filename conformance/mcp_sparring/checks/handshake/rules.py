"""What holds for the handshake of every session, and for the `_meta` that replaces it."""

from collections.abc import Iterator
from typing import Any

from mcp_sparring.bench.traffic import META_KEY, VERSION_KEY, Traffic
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring_mock import Message
from mcp_sparring_mock.protocol.shapes import INITIALIZE, misfit
from mcp_sparring_mock.revisions import (
    LEGACY,
    LEGACY_REQUESTS,
    META,
    MODERN_REQUESTS,
    TASK_REQUESTS,
)

_OPERATIONS = LEGACY_REQUESTS - {"initialize", "ping"}


def _conversations(traffic: Traffic) -> list[list[Message]]:
    """Over HTTP a message need not show its session, and a further server may only be a redirect's target."""
    if traffic.transport != "http":
        return traffic.sessions
    return [traffic.messages] if traffic.server.name == "main" else []


def _is_operation(message: Message) -> bool:
    return message.method in _OPERATIONS and VERSION_KEY not in message.meta


@traffic_rule(spec="init-first", since=ALWAYS)
def initialize_comes_first(traffic: Traffic) -> Judged:
    """A session must open with `initialize`. Only a ping or a probe for the newer era may precede it."""
    for messages in _conversations(traffic):
        for message in messages:
            if message.method == "initialize":
                yield message, None
                break
            if _is_operation(message) or message.method == "notifications/initialized":
                yield message, f"The client sent {message.method} in a session that had no initialize."


@traffic_rule(spec="init-fields", since=ALWAYS)
def initialize_has_its_fields(traffic: Traffic) -> Judged:
    """`initialize` must hold a version, capabilities, and the client's name and version."""
    for request in traffic.requests:
        if request.method == "initialize":
            problem = misfit(request.params, INITIALIZE, "params")
            yield request, problem and f"In initialize, {problem}"


@traffic_rule(spec="init-notify", since=ALWAYS)
def initialized_follows(traffic: Traffic) -> Judged:
    """A client that goes on after the result of `initialize` must send `notifications/initialized`."""
    problem = "The client went on, and sent no notifications/initialized after the result of initialize."
    # Over HTTP, a session that replaces an expired one needs it too.
    for messages in _conversations(traffic) + (traffic.sessions[1:] if traffic.transport == "http" else []):
        replies = [m.reply for m in messages if m.method == "initialize" and m.reply and m.reply.result]
        later = [message for message in messages if replies and message.index > replies[0].index]
        if operation := next(filter(_is_operation, later), None):
            announced = any(message.method == "notifications/initialized" for message in later)
            yield operation, None if announced else problem


@traffic_rule(spec="op-version", since="2025-06-18")
def keeps_to_the_version(traffic: Traffic) -> Judged:
    """Once a version is agreed, the client must neither claim another nor use the methods of a later one."""
    later = MODERN_REQUESTS - LEGACY_REQUESTS | (TASK_REQUESTS if traffic.revision < LEGACY else set())
    agreed = f"The version is {traffic.revision}, but the client"
    for session in traffic.sessions:
        # A rule may have put another version into the answer than the one that the mock goes on with.
        answers = [each.reply.result for each in session if each.method == "initialize" and each.reply]
        if any(answer.get("protocolVersion", traffic.revision) != traffic.revision for answer in answers):
            continue
        for request in session:
            if request.kind != "request" or request.method in ("initialize", "server/discover"):
                continue
            claimed = request.meta.get(VERSION_KEY, traffic.revision)
            yield request, f"{agreed} sent {request.method}." if request.method in later else None
            yield request, f"{agreed} claims {claimed}." if claimed != traffic.revision else None


def _lacking(traffic: Traffic, *keys: str) -> Judged:
    for request in traffic.requests:
        lacking = " and ".join(META + key for key in keys if META + key not in request.meta)
        yield request, f"The `_meta` of {request.method} lacks {lacking}." if lacking else None


@traffic_rule(spec="meta-required")
def request_names_version_and_capabilities(traffic: Traffic) -> Judged:
    """Every request must have `protocolVersion` and `clientCapabilities` in its `_meta`."""
    yield from _lacking(traffic, "protocolVersion", "clientCapabilities")


@traffic_rule(spec="meta-clientinfo")
def request_names_the_client(traffic: Traffic) -> Judged:
    """Every request should have `clientInfo` in its `_meta`."""
    yield from _lacking(traffic, "clientInfo")


def _extensions(traffic: Traffic) -> Iterator[tuple[Message, dict[str, Any]]]:
    for request in traffic.requests:
        match request.meta.get(f"{META}clientCapabilities"):
            case {"extensions": dict(extensions)} if extensions:
                yield request, extensions


@traffic_rule(spec="ext-id")
def extension_ids_have_a_prefix(traffic: Traffic) -> Judged:
    """The id of an extension that the client declares must be a `_meta` key with a prefix."""
    for request, extensions in _extensions(traffic):
        for name in extensions:
            fits = (parts := META_KEY.fullmatch(name)) and parts["prefix"]
            yield request, None if fits else f"The extension id {name!r} is not like com.example/name."


@traffic_rule(spec="ext-fallback")
def keeps_to_the_core_without_extensions(traffic: Traffic) -> Judged:
    """The server declares no extension. A client that has some must send only requests of the core."""
    discovered = next((reply for reply in traffic.sent if "supportedVersions" in reply.result), None)
    if discovered and not discovered.result.get("capabilities", {}).get("extensions"):
        for request, _ in _extensions(traffic):
            # `messages/fit-the-schema` judges the methods of older revisions.
            foreign = (
                request.index > discovered.index and request.method not in MODERN_REQUESTS | LEGACY_REQUESTS
            )
            yield request, f"The server has no extensions, yet it got {request.method}." if foreign else None
