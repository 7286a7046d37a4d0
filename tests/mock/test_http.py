"""Streamable HTTP, HTTP+SSE and TLS."""

import json
import socket
import ssl
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

from mcp_sparring_mock.protocol.parsing import REQUEST_LIMIT
from mcp_sparring_mock.revisions import LEGACY, MODERN
from mock.peers import End, text_of

over_both = pytest.mark.parametrize("transport", ["http", "sse"])


def post_call(peer, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return peer.fetch("POST", peer.message("tools/call", name="t"), headers)


@over_both
def test_a_status_and_headers_replace_the_reply(start, transport):
    peer = start(transport, do={"status": 429, "headers": {"Retry-After": 2}})
    response = post_call(peer)
    assert (response.status, response.getheader("retry-after"), response.body) == (429, "2", b"")
    assert not peer.server.journal.calls()
    assert text_of(peer.call()) == "hé"


@over_both
def test_a_status_can_carry_an_error(start, transport):
    response = post_call(start(transport, do={"status": 500, "error": "broken"}))
    assert (response.status, json.loads(response.body)["error"]["message"]) == (500, "broken")


@over_both
def test_raw_http_replaces_the_response(start, transport):
    response = post_call(start(transport, do={"raw_http": "HTTP/1.0 418 Teapot\r\n\r\nshort"}))
    assert (response.status, response.body) == (418, b"short")


@over_both
def test_a_reset_is_no_ordinary_close(start, transport):
    assert start(transport, do={"close": "reset"}).call() == End("reset")


@over_both
def test_a_stream_ends_with_no_reply(start, transport):
    assert start(transport, do={"close": "stream"}).call() == End("finished")


def test_a_header_is_removed_or_lies(start):
    assert post_call(start("http", do={"headers": {"Content-Type": None}})).getheader("content-type") is None
    peer = start("http", do={"headers": {"Content-Length": 9999}})
    assert text_of(peer.call()) == "hé"
    assert peer.read() == End("dropped")


def test_headers_reach_a_stream_that_opens_early(start, mock):
    peer = start("http", do=[{"headers": {"X-Mine": "1"}}, "open", {"gate": "g"}])
    response = peer.start("POST", peer.message("tools/call", name="t")).getresponse()
    assert (response.getheader("x-mine"), response.getheader("content-type")) == ("1", "text/event-stream")
    mock.gate("g").open()
    assert "hé" in response.read().decode()


def test_a_redirect_names_another_server(start):
    peer = start("http", do={"redirect": {"to": "{{mock.b.url}}", "status": 308}}, servers={"b": {}})
    response = post_call(peer)
    assert (response.status, response.getheader("location")) == (308, peer.server.servers["b"].url)


def test_rules_match_verbs_paths_and_queries(start):
    rules = [
        {"when": {"verb": "GET", "path": "/old/*", "params": {"a": "1"}}, "do": {"result": {"b": 2}}},
        {"when": {"verb": "GET", "endpoint": "mcp"}, "do": {"status": 503}},
    ]
    peer = start("http", rules=rules, http={"aliases": ["/also"]})
    assert peer.fetch("GET", target="/old/x?a=1").body == b'{"b":2}'
    assert peer.fetch("GET", target="/old/x?a=2").status == 404
    assert peer.fetch("GET", target="/also").status == 503


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"mcp_session_id": None}, 400),
        ({"mcp_session_id": "other"}, 404),
        ({"mcp_protocol_version": "1999-01-01"}, 400),
        ({"accept": "application/json"}, 406),
        ({"content_type": "text/plain"}, 415),
    ],
)
def test_a_strict_server_refuses_and_a_lenient_one_notes(start, headers, status):
    assert post_call(start("http"), **headers).status == status
    if status != 404:
        lenient = start("http", strict=False)
        assert post_call(lenient, **headers).status == 200
        assert len(lenient.server.journal.events("breach")) == 1


@pytest.mark.parametrize(("confirmed", "status"), [(None, 400), (500, 400), (202, 200)])
def test_a_get_with_no_session_gets_no_stream_from_a_failed_handshake(mock, connect, confirmed, status):
    server = mock.http(strict=False)
    peer = connect(server, LEGACY)
    peer.ask(
        "initialize", protocolVersion=LEGACY, capabilities={}, clientInfo={"name": "peer", "version": "1"}
    )
    if confirmed:
        server.on("notifications/initialized", do={"status": confirmed})
        assert (
            peer.fetch("POST", {"jsonrpc": "2.0", "method": "notifications/initialized"}).status == confirmed
        )
    assert peer.start("GET", headers={"mcp-session-id": None}).getresponse().status == status
    assert len(server.journal.events("breach")) == 1


def test_a_session_ends_by_delete_or_by_rule(start):
    deleted, expired = start("http", http={"session": "mine-"}), start("http", do="end_session")
    assert deleted.headers["mcp-session-id"].startswith("mine-")
    assert deleted.fetch("DELETE").status == 200
    assert [post_call(peer).status for peer in (deleted, expired, expired)] == [404, 200, 404]


def test_a_server_with_no_sessions_and_no_get_stream(start):
    peer = start("http", http={"session": False, "get_stream": False, "reply": "sse"})
    assert text_of(peer.call()) == "hé"
    assert peer.responses[-1].getheader("content-type") == "text/event-stream"
    assert not peer.headers
    assert [peer.fetch(verb).status for verb in ("GET", "DELETE", "PUT")] == [405] * 3


def test_a_get_stream_gets_what_was_sent_before_it_opened(start):
    peer = start("http", rules=[{"when": {"event": "stream"}, "do": [{"notify": "b"}, {"close": "stream"}]}])
    peer.server.do({"notify": "a"}).result()
    peer.listen()
    assert [peer.read()["method"], peer.read()["method"], peer.read()] == ["a", "b", End("finished")]


def test_an_interrupted_stream_resumes_after_the_last_event(start):
    steps = [{"notify": "a"}, "interrupt", {"notify": "b"}]
    peer = start("http", do=steps, http={"resumable": True, "retry_ms": 50, "get_stream": False})
    assert [peer.call()["method"], peer.read()] == ["a", End("finished")]
    primer, seen = peer.events
    assert (primer["data"], primer["retry"]) == ("", "50")
    peer.listen(last_event_id=seen["id"])
    assert [peer.read()["method"], text_of(peer.read()), peer.read()] == ["b", "hé", End("finished")]
    assert len({event["id"] for event in peer.events}) == 4


def test_a_hang_up_cancels_only_from_2026_on(start, mock):
    peers = {revision: start("http", revision, do={"gate": revision}) for revision in (LEGACY, MODERN)}
    for revision, peer in peers.items():
        peer.request("tools/call", name="t")
        mock.gate(revision).wait_reached()
        peer.hang_up()
        peer.server.journal.wait_for(lambda peer=peer: peer.server.journal.events("hang-up"))
    assert post_call(peers[MODERN]).status == 200
    assert (mock.gate(LEGACY).holding, mock.gate(MODERN).holding) == (1, 0)


def test_modern_headers_must_repeat_the_body(start):
    schema = {"type": "object", "properties": {"to": {"type": "string", "x-mcp-header": "To"}}}
    peer = start("http", MODERN, tools=[{"name": "t", "inputSchema": schema}], revisions=MODERN)
    body = peer.message("tools/call", name="t", arguments={"to": "é"})
    assert peer.fetch("POST", body, {"mcp-param-to": "=?base64?w6k=?="}).status == 200
    for response in (
        peer.fetch("POST", body),
        post_call(peer, mcp_name="u"),
        post_call(peer, mcp_method=None),
    ):
        assert (response.status, json.loads(response.body)["error"]["code"]) == (400, -32020)
    assert peer.fetch("GET").status == 405


def test_an_http_sse_session_ends_with_its_stream(start):
    peer = start("sse", "2024-11-05")
    assert peer.fetch("POST", peer.message("ping"), target="/sse").status == 405
    peer.hang_up()
    peer.server.journal.wait_for(lambda: peer.server.journal.events("hang-up"))
    assert post_call(peer).status == 404


def test_a_body_past_the_limit_is_refused_unread(start):
    peer = start("http")
    assert peer.fetch("POST", b"", {"content-length": str(REQUEST_LIMIT + 1)}).status == 413
    assert peer.is_quiet()


def test_what_is_not_http_gets_400(start):
    peer = start("http")
    with socket.create_connection(("127.0.0.1", urlsplit(peer.server.url).port)) as connection:
        connection.sendall(b"\x16\x03 nonsense\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert peer.is_quiet()


def test_a_target_that_is_no_path_is_journalled(start):
    peer = start("http")
    assert peer.fetch("OPTIONS", target="*").status == 404
    assert "OPTIONS * => 404" in str(peer.server.journal)


def test_tls_needs_the_throwaway_authority(mock):
    page = {"when": {"path": "/page"}, "do": {"result": "safe"}}
    url = mock.http(http={"tls": True, "host": "localhost"}, rules=[page]).origin + "/page"

    def get(context):
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        return urllib.request.build_opener(*handlers).open(url).read()

    assert url.startswith("https://localhost:")
    assert get(ssl.create_default_context(cafile=mock.ca_file)) == b'"safe"'
    with pytest.raises(urllib.error.URLError, match="CERTIFICATE_VERIFY_FAILED"):
        get(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def test_a_port_in_use_is_named(mock):
    port = urlsplit(mock.http().url).port
    with pytest.raises(OSError, match=f"port {port}: Address already in use"):
        mock.http(port=port)


@pytest.mark.parametrize(
    ("wanted", "sent", "matches"),
    [
        ({"X-Plan": "gold"}, {"x_plan": "gold"}, True),
        ({"x-plan": "*[1]*"}, {"x_plan": "a[1]b"}, True),
        ({"x-plan": "gold"}, {"x_plan": "golden"}, False),
        ({"x-plan": "*"}, {}, False),
        ({"x-plan": None}, {}, True),
        ({"x-plan": None}, {"x_plan": "gold"}, False),
    ],
)
def test_a_rule_can_match_on_headers(start, wanted, sent, matches):
    peer = start("http")
    peer.server.on(headers=wanted, verb="POST", do={"status": 418}, optional=True)
    assert (post_call(peer, **sent).status == 418) == matches
