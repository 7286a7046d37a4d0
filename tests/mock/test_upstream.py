"""Rules in front of a real server. Here that is another mock, and in test_real_servers.py a released one."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from mcp_sparring.cli.serve import serve
from mcp_sparring.errors import UsageError
from mcp_sparring.serving.verdict import verdict_of
from mcp_sparring_mock import Mock, ScriptError
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import LEGACY, MODERN
from mcp_sparring_mock.script import parse_script
from mcp_sparring_mock.transports.ports import listen
from mcp_sparring_mock.upstream import command, connections, process, web
from mcp_sparring_mock.upstream.target import Upstream
from mock.commands import end, launched, listening
from mock.peers import PATIENCE, End, text_of

TOOLS = [
    {"name": "t", "result": "real"},
    {"name": "ask", "result": "ok", "rounds": [{"requests": {"r": {"method": "roots/list"}}}]},
]
#: The client's transport, and the real server's.
PAIRS = [("http", "http"), ("sse", "sse"), ("stdio", "stdio"), ("http", "stdio"), ("sse", "stdio")]
PAIRS += [("stdio", "http")]


def address(server):
    return server.argv if server.transport == "stdio" else server.url


def first_call(do):
    return [{"when": {"method": "tools/call", "nth": 1}, "do": do}] if do else []


@pytest.fixture
def fronted(mock, connect):
    """An open peer of a front, and the real server. `do` and `theirs` are for the first call."""

    def fronted(ours="http", its="http", revision=LEGACY, do=None, theirs=None, **fields):
        real = mock.serve(its, {"tools": TOOLS, "rules": first_call(theirs)} | fields, name="real")
        front = mock.serve(ours, rules=first_call(do), upstream=address(real))
        return connect(front, revision).open(), real

    return fronted


@pytest.mark.parametrize(("ours", "its"), PAIRS)
def test_a_fault_is_played_and_all_else_is_the_real_servers(fronted, ours, its):
    peer, real = fronted(ours, its, do={"error": 7}, theirs={"progress": 1})
    assert peer.call()["error"]["code"] == 7
    real.journal.assert_not_called("t")
    assert peer.call(_meta={"progressToken": "p"})["params"] == {"progressToken": "p", "progress": 1}
    assert text_of(peer.read()) == "real"
    peer.answer(asked := peer.call("ask"), {"roots": []})
    assert (asked["method"], text_of(peer.read())) == ("roots/list", "ok")
    if ours == "http":
        peer.listen()
    if its == "http":
        real.journal.wait_for(lambda: real.journal.events("stream"))
    real.do({"change": {"tools": ["new"]}})
    assert peer.read()["method"] == "notifications/tools/list_changed"
    real.journal.assert_no_breaches()
    journal = peer.server.journal
    assert [text_of(call.reply.body) for call in journal.calls()[1:]] == ["real", "ok"]
    assert journal.sent("roots/list")[0].reply.result == {"roots": []}


@pytest.mark.parametrize(("ours", "its"), [("http", "http"), ("http", "stdio"), ("stdio", "http")])
def test_requests_that_stand_alone_pass_and_are_cancelled(fronted, ours, its):
    schema = {"type": "object", "properties": {"a": {"type": "string", "x-mcp-header": "A"}}}
    peer, real = fronted(
        ours, its, MODERN, theirs={"gate": "g"}, tools=[{"name": "t", "inputSchema": schema}]
    )
    peer.ask("tools/list")
    held = peer.request("tools/call", name="t")
    real.gate("g").wait_reached()
    peer.hang_up() if ours == "http" else peer.notify("notifications/cancelled", requestId=held)
    real.journal.wait_for(lambda: real.journal.events("hang-up") or real.journal.received("*/cancelled"))
    if ours == "stdio":
        peer.call(arguments={"a": "é"})
        real.journal.assert_called("t", {"a": "é"})
    real.journal.assert_no_breaches()


def test_two_clients_with_one_id_get_their_own_replies(fronted, connect):
    one, real = fronted("http", "stdio", MODERN, theirs={"gate": "g"}, tools=["a", "b"])
    one.request("tools/call", name="a")
    real.gate("g").wait_reached()
    assert '"b"' in text_of(connect(one.server, MODERN).call("b"))
    real.gate("g").open()
    assert '"a"' in text_of(one.read())


def test_bytes_statuses_sessions_and_resumption_are_the_real_servers(fronted):
    spelt = {"spell": {"spaces": True, "newline": "crlf", "comments": True}}
    peer, real = fronted(theirs=["open", "interrupt", spelt], http={"resumable": True})
    assert peer.headers["mcp-session-id"] == real.journal.requests()[0].session
    assert peer.call() == End("finished")
    resumed = peer.fetch("GET", headers={"last-event-id": peer.events[-1]["id"]})
    assert resumed.body == real.journal.exchanges("GET")[0].response_body
    assert b": a comment\r\n" in resumed.body
    assert [peer.fetch(verb).status for verb in ("PUT", "DELETE", "DELETE")] == [405, 200, 404]


@pytest.mark.parametrize("form", ["json", "sse"])
def test_the_real_reply_is_edited_and_cut(fronted, form):
    peer, _ = fronted(do=[{"merge": {"isError": True}}, {"headers": {"x-a": "b"}}], http={"reply": form})
    assert peer.call()["result"] == {"content": [{"type": "text", "text": "real"}], "isError": True}
    assert peer.responses[-1].getheader("x-a") == "b"
    peer.server.on("tools/call", nth=1, do=[{"truncate": 20}, "close"])
    peer.chunks.clear()
    peer.request("tools/call", name="t")
    while peer.read_raw() != End("dropped"):
        pass
    assert len(b"".join(peer.chunks)) == 20


def test_a_scripted_result_does_not_run_the_tool_and_a_scripted_request_stays_here(fronted):
    peer, real = fronted(do=[{"request": "ping"}, {"result": {"content": []}}])
    peer.answer(peer.call(), {})
    assert peer.read()["result"] == {"content": []}
    assert not real.journal.calls() + real.journal.responses()


def test_the_mock_can_send_in_a_real_subscription(fronted):
    peer, _ = fronted(revision=MODERN, do={"notify": {"method": "notifications/own", "aside": True}})
    assert "acknowledged" in peer.ask("subscriptions/listen", notifications={})["method"]
    assert {peer.call().get("method"), peer.read().get("method")} == {"notifications/own", None}


def test_tls_is_verified_and_connections_are_used_again(mock, connect, monkeypatch):
    real = mock.http(tools=TOOLS, http={"tls": True})
    error = connect(mock.http(upstream=real.url), MODERN).call()["error"]
    assert "cannot be reached: [SSL: CERTIFICATE_VERIFY_FAILED]" in error["message"]
    monkeypatch.setenv("SSL_CERT_FILE", mock.ca_file)
    monkeypatch.setattr(connections, "IDLE", PATIENCE)
    peer = connect(mock.http(upstream=real.url), MODERN)
    assert [text_of(peer.call()) for _ in range(2)] == ["real", "real"]
    assert len({each.connection for each in real.journal.exchanges()}) == 1


def test_a_server_beyond_loopback_is_reached_through_the_users_proxy(mock, connect, monkeypatch):
    proxy = mock.http(http={"allow_hosts": "real.test"}, rules=[{"do": {"status": 418}}])
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "")
    peer = connect(mock.http(upstream="http://real.test/mcp"), MODERN)
    assert peer.fetch("POST", peer.message("tools/list")).status == 418


def test_a_session_is_ended_by_a_rule(fronted):
    peer, _ = fronted(do="end_session")
    assert text_of(peer.call()) == "real"
    assert peer.fetch("POST", peer.message("ping")).status == 404


def test_the_revision_is_the_one_that_the_real_server_chose(fronted, connect):
    peer, _ = fronted(revisions="2025-06-18")
    assert "error" in connect(peer.server, MODERN).ask("server/discover")
    assert [each.revision for each in peer.server.journal.received()] == ["2025-06-18", "2025-06-18", None]


def test_credentials_go_to_the_real_server_alone(mock, connect, tmp_path):
    rules = [
        {"when": {"params": {"name": "t"}}, "do": {"headers": {"set-cookie": "id=hush-cookie; Path=/"}}},
        {"when": "tools/call", "do": {"redirect": "{{mock.other.url}}"}},
    ]
    tools = [{"name": "t", "result": "hush-added hush-query"}]
    real = mock.http(tools=tools, rules=rules, auth={"bearer": "hush-client"}, servers={"other": {}})
    (script := tmp_path / "fault.yaml").write_text(
        "rules: [{when: {method: tools/call, nth: 1}, do: {status: 503}}]"
    )
    flags = ["--upstream", f"{real.url}?key=hush-query", "--header", "X-Tenant: hush-added"]
    with listening("serve", script, "--http", *flags, "--journal", tmp_path / "journal") as run:
        peer = connect(run, MODERN)
        peer.headers = {"authorization": "Bearer hush-client"}
        answers = [peer.fetch("POST", peer.message("tools/call", name=name)) for name in ("t", "t", "away")]
    assert [answer.status for answer in answers] == [503, 200, 307]
    assert text_of(json.loads(answers[1].body)) == "hush-added hush-query"
    assert real.journal.exchanges()[0].headers["x-tenant"] == "hush-added"
    assert not real.servers["other"].journal.exchanges()
    assert "hush" not in run.url + run.stderr + (tmp_path / "journal").read_text()


def test_the_mocks_own_guard_keeps_its_token(mock, connect):
    real = mock.http(tools=TOOLS)
    peer = connect(mock.http(auth={"bearer": "abc"}, upstream=real.url), MODERN)
    assert peer.fetch("POST", peer.message("tools/list")).status == 401
    peer.headers = {"authorization": "Bearer abc"}
    assert text_of(peer.call()) == "real"
    assert ["authorization" in each.headers for each in real.journal.exchanges()] == [False]


def test_cors_is_off_unless_asked_for(mock, web):
    real, page = mock.http(), {"origin": "http://localhost:1"}
    for fields, allowed in [({}, None), ({"http": {"cors": True}}, page["origin"])]:
        url = mock.http(upstream=real.url, **fields).url
        preflight = web.options(url, headers=page | {"access-control-request-method": "POST"})
        for response in (preflight, web.get(url, headers=page)):
            assert response.headers.get("access-control-allow-origin") == allowed


def test_a_server_that_is_down_is_named(mock, connect):
    with listen() as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    peer = connect(mock.http(upstream=f"{url}/mcp"), MODERN)
    assert f"at {url} cannot be reached: Connection refused" in peer.call()["error"]["message"]
    verdict = verdict_of(mock, Secrets())
    assert (peer.responses[-1].status, "Connection refused" in verdict.text) == (502, True)


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_a_server_that_is_slow_is_named(mock, connect, transport):
    real = mock.serve(transport, tools=TOOLS, rules=first_call("silence"))
    upstream = Upstream.named(address(real), timeout=0.05)
    peer = connect(mock.serve(transport, upstream=upstream), MODERN)
    assert "has said nothing to tools/call for 0.05 s" in peer.call()["error"]["message"]


@pytest.mark.parametrize(("transport", "form"), [("http", "json"), ("http", "sse"), ("stdio", "json")])
def test_a_message_with_no_end_is_refused(fronted, monkeypatch, transport, form):
    monkeypatch.setattr(web, "REPLY_LIMIT", 100_000)
    monkeypatch.setattr(process, "REPLY_LIMIT", 100_000)
    peer, _ = fronted(transport, transport, theirs=[{"raw": {"size": "1TB"}}, {"reply_as": form}])
    assert "with no end of the message" in peer.call()["error"]["message"]


def test_what_the_real_server_breaks_off_is_broken_off(fronted):
    peer, _ = fronted(theirs=[{"truncate": 20}, "close"])
    peer.request("tools/call", name="t")
    assert (peer.read(), len(b"".join(peer.chunks))) == (End("dropped"), 20)
    peer, _ = fronted("stdio", "stdio", theirs=[{"truncate": 20}, {"exit": 3}])
    peer.request("tools/call", name="t")
    assert [len(peer.read_raw()), peer.read(), peer.process.wait(PATIENCE)] == [20, End("eof"), 3]
    peer, _ = fronted("http", "stdio", theirs={"exit": 3})
    assert "has exited with status 3" in peer.call()["error"]["message"]
    assert peer.fetch("POST", peer.message("ping")).status == 404


def test_no_process_is_left(mock, connect, monkeypatch):
    monkeypatch.setattr(command, "MOST_PROCESSES", 2)
    monkeypatch.setattr(process, "_GRACE", 0.05)
    deaf = [{"when": {"event": event}, "do": "ignore"} for event in ("eof", "signal")]
    real = mock.stdio(stdio={"launcher": True, "child": "holds-pipes"}, rules=deaf)
    with Mock() as front:
        server = front.http(upstream=real.argv)
        first, second, _ = (connect(server).open() for _ in range(3))
        assert first.fetch("POST", first.message("ping")).status == 404
        assert second.fetch("DELETE").status == 200
        real.journal.wait_for(lambda: len(real.journal.events("exit")) == 4)
    real.journal.wait_for(lambda: not any(each.alive for each in real.processes))


@pytest.mark.slow
def test_over_stdio_the_end_of_input_and_the_status_pass(mock, connect):
    real = mock.stdio(tools=TOOLS, rules=[{"when": {"event": "eof"}, "do": {"exit": 5}}])
    flags = ["--stdio", "--upstream", shlex.join(real.argv)]
    peer = connect(launched("serve", "pagination/three-pages", *flags)).open()
    assert text_of(peer.call(arguments={"long": "x" * 100_000})) == "real"
    status, stderr = end(peer)
    assert (status, "these keys of the script have no effect: page_size, tools" in stderr) == (5, True), (
        stderr
    )


def test_bad_usage_is_named(mock):
    for options, says in [
        ({"upstream": "localhost:3000/mcp"}, "whole URL"),
        ({"upstream": "example.com/mcp"}, "whole URL"),
        ({"upstream": "no-such-program --flag"}, "Cannot start 'no-such-program'"),
        ({"upstream": "KEY=1 server"}, "begin the command with `env`"),
        ({"upstream": "server 'open"}, "unmatched quotes"),
        ({"upstream": " "}, "Give the server's URL"),
        ({"upstream": sys.executable, "header": ["A: b"]}, "not to a command"),
        ({"upstream": sys.executable, "revision": [LEGACY]}, "the real server chooses"),
        ({"header": ["A: b"]}, "go with --upstream"),
        (
            {"upstream": mock.http().url, "header": ["Key: hush-hush"], "host": "0.0.0.0"},
            "anyone who reaches",
        ),
    ]:
        with pytest.raises(UsageError, match=says):
            serve("pagination/three-pages", http=True, **options)
    with pytest.raises(ScriptError, match="`change` cannot alter"):
        mock.http(rules=first_call({"change": {"tools": 1}}), upstream=sys.executable)


def test_the_manuals_example(mock, connect):
    page = (Path(__file__).parents[2] / "docs/real-servers.md").read_text()
    real = mock.http(tools=TOOLS)
    peer = connect(
        mock.http(parse_script(page.split("```")[1].removeprefix("yaml")), upstream=real.url)
    ).open()
    assert peer.fetch("POST", peer.message("tools/call", name="t")).status == 503
    assert text_of(peer.call()) == "real"
    peer.request("tools/call", name="t")
    assert [len(peer.read_raw()), peer.read(), len(real.journal.calls())] == [40, End("dropped"), 2]
