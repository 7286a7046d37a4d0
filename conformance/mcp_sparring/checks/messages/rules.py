"""What holds for every message of the client."""

import json
import re

from mcp_sparring.bench.assertions import shown
from mcp_sparring.bench.traffic import META_KEY, Traffic, encoding_problem, is_rubbish
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring_mock import Message
from mcp_sparring_mock.protocol.shapes import ENVELOPE, REQUEST, misfit, params_shape
from mcp_sparring_mock.revisions import CLIENT_METHODS, MODERN_REQUESTS, SKILL_REQUESTS, TASK_REQUESTS

#: Tasks and skills are extensions.
_REMOVED = {*CLIENT_METHODS - MODERN_REQUESTS - TASK_REQUESTS - SKILL_REQUESTS} - {"notifications/cancelled"}

_STATE = r"[ \t]*([a-z0-9][a-z0-9_*/@-]*=[ -+\--<>-~]+)?"
_BAG = r"[ \t]*[!#-'*+.^-`|~0-9A-Za-z-]+[ \t]*=[ \t]*[!#-+\--:<-\[\]-~]*[ \t]*(;[^,]*)?"
_TRACE = {
    "traceparent": re.compile(
        r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-.*)?"
    ),
    "tracestate": re.compile(rf"{_STATE}(,{_STATE})*"),
    "baggage": re.compile(rf"({_BAG}(,{_BAG})*)?"),
}


def _envelope_problem(message: Message, traffic: Traffic) -> str | None:
    if message.kind == "malformed":
        return "The client sent something that is no JSON-RPC request, notification or response."
    if message.batched and traffic.revision > "2025-03-26":
        return f"The client sent a batch, which {traffic.revision} does not have."
    return misfit(message.body, ENVELOPE, "message")


@traffic_rule(spec="msg-jsonrpc", since=ALWAYS)
def are_json_rpc(traffic: Traffic) -> Judged:
    """Every message must be JSON-RPC 2.0, with an object or nothing for `params`."""
    for message in traffic.messages:
        # The family `stdio` judges lines that are no messages.
        if message.kind != "malformed" or (traffic.transport != "stdio" and is_rubbish(message)):
            yield message, _envelope_problem(message, traffic)


@traffic_rule(spec="msg-jsonrpc", since=ALWAYS)
def fit_the_schema(traffic: Traffic) -> Judged:
    """Each method and its parameters must fit the revision's schema. Null does not stand for absent."""
    for message in traffic.messages:
        if traffic.modern and message.method in _REMOVED:
            yield message, f"The client sent {message.method}, which {traffic.revision} does not have."
        elif message.method:
            problem = misfit(message.params, params_shape(message.method, modern=traffic.modern), "params")
            yield message, problem and f"In {message.method}, {problem}"


@traffic_rule(spec="msg-utf8", since="2025-03-26")
def are_utf8(traffic: Traffic) -> Judged:
    """Every message must be encoded in UTF-8."""
    for message in traffic.messages:
        yield message, encoding_problem(message) if message.body is None else None


@traffic_rule(spec="msg-id-type", since=ALWAYS)
def id_is_a_string_or_integer(traffic: Traffic) -> Judged:
    """Every request must have an id that is a string or an integer, and never null."""
    for message in traffic.messages:
        if message.method and not message.method.startswith("notifications/"):
            needs_one = message.kind == "request" or message.method in CLIENT_METHODS
            yield message, misfit(message.body, REQUEST, message.method) if needs_one else None


@traffic_rule(spec="msg-id-session", since=ALWAYS)
def id_is_new_in_its_session(traffic: Traffic) -> Judged:
    """No request may have the id of an earlier one in the same session."""
    for session in traffic.sessions:
        used: dict[str, Message] = {}
        for request in session:
            if request.kind == "request" and request.accepted and request.id is not None:
                first = used.setdefault(json.dumps(request.id), request)
                # An HTTP library may post one request again, as after a dropped connection.
                same = first is request or (request.exchange and first.body == request.body)
                yield request, None if same else f"{first.method} already had the id {shown(request.id)}."


@traffic_rule(spec="msg-notif-noid", since=ALWAYS)
def notification_has_no_id(traffic: Traffic) -> Judged:
    """A notification must have no `id`, not even null."""
    for message in traffic.messages:
        if (message.method or "").startswith("notifications/"):
            yield message, f"The client gave {message.method} an id." if "id" in message.body else None


@traffic_rule(spec="meta-key-syntax", since="2025-06-18")
def meta_keys_are_well_formed(traffic: Traffic) -> Judged:
    """A key of `_meta` must be a name, after an optional prefix such as `com.example/`."""
    for message in traffic.messages:
        for key in message.meta:
            yield message, None if META_KEY.fullmatch(key) else f"The `_meta` key {key!r} breaks the grammar."


@traffic_rule(spec="meta-trace")
def trace_context_is_well_formed(traffic: Traffic) -> Judged:
    """`traceparent`, `tracestate` and `baggage` in `_meta` must have the formats of the W3C."""
    for message in traffic.messages:
        for key in sorted(_TRACE.keys() & message.meta.keys()):
            value = message.meta[key]
            fits = isinstance(value, str) and _TRACE[key].fullmatch(value)
            yield message, None if fits else f"`{key}` is {shown(value)}, which is not the W3C's format."
