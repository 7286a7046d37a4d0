"""What every HTTP request to the MCP endpoint must be like."""

from collections.abc import Iterator

from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import STREAMABLE
from mcp_sparring_mock import Exchange, Message
from mcp_sparring_mock.protocol.headers import NAMED, decoded
from mcp_sparring_mock.revisions import BEFORE_MODERN, META, MODERN, Revision

#: The first revision with the version header and no batches.
VERSIONED: Revision = "2025-06-18"
JSON, EVENTS = "application/json", "text/event-stream"
SESSION, VERSION = "Mcp-Session-Id", "MCP-Protocol-Version"
#: A client may send these before it has read the answer to `initialize`.
_EARLY = ("ping", "notifications/cancelled")


def _method(exchange: Exchange) -> str | None:
    return exchange.messages[0].method if exchange.messages else None


def _named(exchange: Exchange) -> str:
    return f"The POST of {_method(exchange)}" if _method(exchange) else f"A {exchange.verb}"


def _media_types(exchange: Exchange, header: str) -> set[str]:
    listed = ",".join(exchange.headers.getlist(header)).split(",")
    return {each.partition(";")[0].strip().lower() for each in listed}


def _differs(exchange: Exchange, header: str, expected: str) -> str:
    value = exchange.headers.get(header)
    has = f"no {header} header" if value is None else f"{header}: {value}"
    return f"{_named(exchange)} has {has}. Expected: {expected}."


def _posts(traffic: Traffic) -> list[Exchange]:
    return [exchange for exchange in traffic.exchanges if exchange.messages]


def _seeks_a_challenge(exchange: Exchange) -> bool:
    """A login may begin at any time with a bare GET, which is no part of a session."""
    bare = SESSION not in exchange.headers and "Authorization" not in exchange.headers
    return bare and (exchange.verb, exchange.status) == ("GET", 401)


def _after_handshake(traffic: Traffic) -> Iterator[Exchange]:
    """The requests whose sender has surely finished a handshake.

    Some clients open a GET before `initialize`, and nothing in it tells which client it is from. Others try
    HTTP+SSE with one, after a handshake that has failed at any step.
    """
    exchanges = [
        each for each in traffic.exchanges if each.endpoint == "mcp" and not _seeks_a_challenge(each)
    ]
    last_opener = max((each.index for each in exchanges if _method(each) == "initialize"), default=0)
    opened = finished = 0
    for exchange in exchanges:
        method = _method(exchange)
        if method == "initialize":
            opened += (exchange.status or 200) < 300
        elif exchange.messages and method not in _EARLY:
            taken = exchange.messages[0].accepted and (exchange.status or 500) < 300
            finished += method == "notifications/initialized" and taken
            if opened:
                yield exchange
        elif 0 < opened <= finished and (SESSION in exchange.headers or exchange.index > last_opener):
            yield exchange


def _modern_requests(traffic: Traffic) -> Iterator[tuple[Message, Exchange]]:
    """2026-07-28 leaves the headers of a notification undefined."""
    return ((request, request.exchange) for request in traffic.requests if request.exchange)


def is_plain(value: object) -> bool:
    """Whether the text can stand in a header as it is."""
    if not (isinstance(value, str) and value.isascii() and value.isprintable() and value == value.strip()):
        return False
    return not (value.startswith("=?base64?") and value.endswith("?="))


@traffic_rule(spec="http-post", since=VERSIONED, transports="http")
def one_message_a_post(traffic: Traffic) -> Judged:
    """Each message must be the whole body of a POST of its own, never part of a batch."""
    for exchange in traffic.exchanges:
        if exchange.messages:
            alone = not exchange.messages[0].batched and isinstance(exchange.messages[0].body, dict)
            yield exchange, None if alone else "The body of a POST is not one JSON object."
        elif exchange.endpoint == "mcp" and b'"jsonrpc"' in exchange.body:
            yield exchange, f"The client sent a message with {exchange.verb}, not POST."


@traffic_rule(safety="Servers refuse a body of another type with 415.", transports=("http", "sse"))
def post_is_labelled_json(traffic: Traffic) -> Judged:
    """A POST must have `Content-Type: application/json`."""
    for post in _posts(traffic):
        labelled = _media_types(post, "Content-Type") == {JSON}
        yield post, None if labelled else _differs(post, "Content-Type", JSON)


@traffic_rule(spec="http-accept", since=STREAMABLE, transports="http")
def post_accepts_both_types(traffic: Traffic) -> Judged:
    """The `Accept` header of a POST must list both `application/json` and `text/event-stream`."""
    for post in _posts(traffic):
        both = _media_types(post, "Accept") >= {JSON, EVENTS}
        yield post, None if both else _differs(post, "Accept", f"{JSON}, {EVENTS}")


@traffic_rule(spec="http-get-accept", since=STREAMABLE, transports="http")
def get_accepts_events(traffic: Traffic) -> Judged:
    """The `Accept` header of a GET must list `text/event-stream`."""
    # Before a login, a GET may be only a way to get the challenge.
    exchanges = _after_handshake(traffic) if traffic.server.script.auth else traffic.exchanges
    for get in (each for each in exchanges if (each.verb, each.endpoint) == ("GET", "mcp")):
        yield get, None if EVENTS in _media_types(get, "Accept") else _differs(get, "Accept", EVENTS)


@traffic_rule(spec="http-version-header", since=VERSIONED, transports="http")
def version_header_is_sent(traffic: Traffic) -> Judged:
    """Every request but `initialize` and what goes before it must have `MCP-Protocol-Version`."""
    bound = (post for _, post in _modern_requests(traffic)) if traffic.modern else _after_handshake(traffic)
    for exchange in bound:
        yield exchange, None if VERSION in exchange.headers else _differs(exchange, VERSION, traffic.revision)


@traffic_rule(spec="http-version-negotiated", since=VERSIONED, transports="http")
def version_header_is_the_negotiated(traffic: Traffic) -> Judged:
    """`MCP-Protocol-Version` should hold the version that the server chose, not the client's newest."""
    for exchange in _after_handshake(traffic):
        if (version := exchange.headers.get(VERSION)) is not None:
            agreed = version == traffic.revision
            yield exchange, None if agreed else _differs(exchange, VERSION, traffic.revision)


@traffic_rule(spec="http-version-match", transports="http", revisions=MODERN)
def version_header_matches_the_body(traffic: Traffic) -> Judged:
    """`MCP-Protocol-Version` must equal the version in the request's `_meta`."""
    for request, post in _modern_requests(traffic):
        version = request.meta.get(f"{META}protocolVersion")
        if version and VERSION in post.headers:
            yield post, None if post.headers[VERSION] == version else _differs(post, VERSION, version)


def _follows_the_last_delete(traffic: Traffic, exchange: Exchange) -> bool:
    """A client that is called after its close has ended every session, and so has no id to send."""
    earlier = [each for each in traffic.exchanges if each.index < exchange.index]
    deleted = {each.headers.get(SESSION) for each in earlier if each.verb == "DELETE"}
    issued = {each.response_headers[SESSION] for each in earlier if SESSION in each.response_headers}
    return bool(issued) and issued <= deleted


@traffic_rule(spec="sess-echo", since=STREAMABLE, transports="http")
def session_id_is_sent_back(traffic: Traffic) -> Judged:
    """The server issues an `Mcp-Session-Id`. Every later POST, GET and DELETE must carry it unchanged."""
    openers = [post for post in _posts(traffic) if _method(post) == "initialize"]
    issued = [post.response_headers[SESSION] for post in openers if SESSION in post.response_headers]
    # What a client owes once its session is gone is for another check to judge.
    gone = [each.index for each in traffic.exchanges if each.endpoint == "mcp" and each.status == 404]
    for exchange in _after_handshake(traffic) if issued else ():
        if exchange.headers.get(SESSION) in issued:
            yield exchange, None
        elif (not gone or exchange.index <= gone[0]) and not _follows_the_last_delete(traffic, exchange):
            yield exchange, _differs(exchange, SESSION, " or ".join(issued[:3]))


@traffic_rule(
    safety="A server looks the id up, and refuses the handshake.",
    since=STREAMABLE,
    transports="http",
    revisions=BEFORE_MODERN,
)
def session_id_is_not_sent_with_initialize(traffic: Traffic) -> Judged:
    """`initialize` begins a session, so it must have no `Mcp-Session-Id`: not after a close or a failure."""
    for post in _posts(traffic):
        if _method(post) == "initialize":
            yield post, _differs(post, SESSION, "none") if post.headers.get(SESSION) else None


@traffic_rule(spec="hdr-method", transports="http", revisions=MODERN)
def method_header_matches_the_body(traffic: Traffic) -> Judged:
    """Every request must repeat its method in `Mcp-Method`."""
    for request, post in _modern_requests(traffic):
        same = post.headers.get("Mcp-Method") == request.method
        yield post, None if same else _differs(post, "Mcp-Method", str(request.method))


@traffic_rule(spec="hdr-name", transports="http", revisions=MODERN)
def name_header_matches_the_body(traffic: Traffic) -> Judged:
    """`tools/call`, `prompts/get` and `resources/read` must repeat their name or URI in `Mcp-Name`."""
    for request, post in _modern_requests(traffic):
        if request.method in NAMED and is_plain(name := request.params.get(NAMED[request.method])):
            same = decoded(post.headers.get("Mcp-Name")) == name
            yield post, None if same else _differs(post, "Mcp-Name", str(name))
