"""`mcp-sparring record`: a client gets the same results from the server, the recorder and the replay."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from mcp_sparring.cli.record import record
from mcp_sparring.errors import UsageError
from mcp_sparring.serving import record as recording
from mcp_sparring_mock import Message, dump_script, load_script
from mcp_sparring_mock.export import learn_from
from mcp_sparring_mock.recording.replay import script_of
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import LEGACY, MODERN
from mcp_sparring_mock.script import parse_script
from mcp_sparring_mock.upstream.target import Upstream
from mock.commands import end, launched, listening
from mock.peers import text_of
from mock.sdk import needs_sdk_2

ODD_SERVER = {
    "instructions": "Line one\u2028line two",
    "page_size": 2,
    "paging": {"cursors": ["next page"]},
    "tools": [
        {"name": "echo", "handler": json.dumps},
        {"name": "on", "result": "1.10", "extra": {"vendor": 1}},
        {"name": "ask", "result": "ok", "rounds": [{"requests": {"r": {"method": "roots/list"}}}]},
    ],
    "prompts": [{"name": "p", "extra": {"title": None}}],
    "rules": [
        {"when": {"params": {"name": "echo"}, "nth": 3}, "do": {"error": {"code": 5, "data": [1]}}},
        {
            "when": {"params": {"name": "on"}},
            "do": [{"progress": 1}, {"change": {"tools": ["new"], "announce": False}}],
        },
    ],
}


def talk(peer):
    """Every message that the peer gets in a talk with ODD_SERVER."""
    heard = []

    def ask(method, **params):
        heard.append(peer.ask(method, **params))
        while "method" in heard[-1]:
            if "id" in heard[-1]:
                peer.answer(heard[-1], {"roots": []})
            heard.append(peer.read())

    peer.open()
    heard.append(peer.ask("server/discover") if peer.revision == MODERN else peer.greeting)
    heard[0]["result"].pop("supportedVersions", None)
    ask("tools/list")
    ask("tools/list", cursor="next page")
    ask("prompts/list")
    for arguments in ({}, {"a": 1, "b": 2}, {"a": 1}, {"a": 1}, {}):
        ask("tools/call", name="echo", arguments=arguments)
    ask("tools/call", name="ask")
    ask("tools/call", name="ask", inputResponses={"r": {"roots": []}}, requestState="state-1")
    ask("tools/call", name="on", _meta={"progressToken": 1})
    ask("tools/list")
    ask("vendor/own")
    return heard


def test_a_stdio_server_is_replayed_and_no_file_is_replaced(mock, connect, tmp_path):
    (tmp_path / "s.yaml").write_text("mine")
    expected = talk(connect(mock.stdio(ODD_SERVER)))
    peer = connect(launched("record", tmp_path / "s.yaml", "--", *mock.stdio(ODD_SERVER).argv))
    assert talk(peer) == expected
    status, stderr = end(peer)
    assert (status, f"Wrote {tmp_path}/s-2.yaml" in stderr) == (0, True)
    assert (tmp_path / "s.yaml").read_text() == "mine"
    assert talk(connect(mock.stdio(tmp_path / "s-2.yaml"))) == expected
    assert [tool.name for tool in load_script(tmp_path / "s-2.yaml").tools] == ["echo", "on", "ask"]


@pytest.mark.parametrize(("transport", "revision"), [("http", MODERN), ("sse", LEGACY)])
def test_an_http_server_is_replayed(mock, connect, tmp_path, transport, revision):
    expected = talk(connect(mock.serve(transport, ODD_SERVER), revision))
    real = mock.serve(transport, ODD_SERVER, auth={"bearer": "hush-hush"})
    with listening(
        "record", tmp_path / "s.json", "--url", real.url, "--header", "Authorization: Bearer hush-hush"
    ) as run:
        peer = connect(SimpleNamespace(url=run.url, transport=transport, journal=real.journal), revision)
        assert talk(peer) == expected
        assert peer.fetch("GET", headers={"origin": "https://page.example"}).status == 403
    assert (run.status, "Traceback" in run.stderr) == (0, False)
    assert json.loads((tmp_path / "s.json").read_text())["revisions"] == [revision]
    assert talk(connect(mock.serve(transport, tmp_path / "s.json"), revision)) == expected


def test_a_stream_that_opens_with_a_byte_order_mark_is_recorded(mock, connect, tmp_path):
    spelt = {"reply_as": "sse", "spell": {"bom": True, "event": None}}
    real = mock.http(tools=[{"name": "t", "result": "heard"}], rules=[{"when": "tools/call", "do": spelt}])
    with listening("record", tmp_path / "s.json", "--url", real.url) as run:
        assert text_of(connect(SimpleNamespace(url=run.url, transport="http"), MODERN).call()) == "heard"
    assert text_of(connect(mock.http(tmp_path / "s.json"), MODERN).call()) == "heard"


def test_credentials_are_left_out_and_the_rule_still_matches(mock, connect):
    secrets = Secrets({"MY_API_KEY": "leak-1", "DB": "pg://u:leak-2@h", "PASS": "postgres"})
    secrets.learn_settings({"cookie": "a=leak-3; b=c", "authorization": "Bearer leak-4"})
    secrets.learn_command(["server", "--token", "leak-5", "--api-key=leak-6", "plain-word"])
    secrets.learn_url("https://example.com/mcp?key=leak-7")
    params = {"name": "postgres_query", "arguments": {"user": "ada", "password": "leak-8"}}
    text = " ".join(f"leak-{n}" for n in range(1, 9)) + ' {"access_token": "leak-9"} postgres plain-word'
    result = {"content": [{"type": "text", "text": f"{text} ghp_{'leak' * 9}"}], "secret": "leak"}
    script = recorded(("tools/call", params, result), secrets=secrets)
    assert "leak" not in dump_script(script)
    assert text_of(connect(mock.http(script)).open().call(**params)).endswith(
        "[redacted] plain-word [redacted]"
    )


def recorded(*exchanges, secrets=None):
    """The script of these (method, params, result), as it is read back from its file."""
    entries, secrets = [], secrets or Secrets()
    for number, (method, params, result) in enumerate(exchanges):
        for sender, fields in [
            ("client", {"method": method, "params": params}),
            ("server", {"result": result}),
        ]:
            body = {"jsonrpc": "2.0", "id": number, **fields}
            facts = {
                "server": "main",
                "transport": "stdio",
                "raw": b"",
                "size": 0,
                "relayed": sender == "server",
            }
            entries.append(Message(sender=sender, body=body, **facts))
            learn_from(entries[-1], secrets)
    return parse_script(dump_script(script_of(entries, secrets)))


def called(arguments, text):
    return "tools/call", {"name": "t", "arguments": arguments}, {"content": [{"type": "text", "text": text}]}


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_a_replay_refuses_all_that_was_not_recorded(mock, connect, revision):
    script = recorded(
        ("tools/list", {}, {"tools": [{"name": name, "inputSchema": {}} for name in "tu"]}),
        called({}, "bare"),
        called({"n": [0]}, "zero"),
        called({"n": [False]}, "false"),
        called({"n": None}, "null"),
        called({"dsn": "pg://u:hush-hush@one/db"}, "one"),
        ("resources/subscribe", {"uri": "a:b"}, {}),
    )
    peer = connect(mock.http(script), revision).open()
    asked = [{"n": [False]}, {"n": [0]}, {"n": None}, {}, {"dsn": "pg://u:another@one/db"}]
    assert [text_of(peer.call(arguments=each)) for each in asked] == ["false", "zero", "null", "bare", "one"]
    assert text_of(peer.call()) == "bare"
    others = [{"n": [1]}, {"n": [0], "more": 1}, {"other": 1}, {"dsn": "pg://u:hush-hush@two/db"}]
    refused = [peer.call(arguments=each) for each in others] + [peer.call("u"), peer.ask("prompts/list")]
    refused += [peer.ask("resources/subscribe", uri="a:c"), peer.ask("resources/read", uri="a:b")]
    assert all("The recording has no answer" in each["error"]["message"] for each in refused)


def test_each_list_keeps_its_own_pages(mock, connect):
    pages = [
        ("tools/list", {}, {"tools": [{"name": "a", "inputSchema": {}}], "nextCursor": "t2"}),
        ("tools/list", {"cursor": "t2"}, {"tools": [{"name": "b", "inputSchema": {}}]}),
        ("prompts/list", {}, {"prompts": [{"name": "p"}, {"name": "q"}]}),
    ]
    peer = connect(mock.http(recorded(*pages))).open()
    assert [peer.ask(method, **params)["result"] for method, params, _ in pages] == [p[2] for p in pages]


@pytest.mark.parametrize("text", ["{{request.id}}", "a {{mock.url}}", "{{mock.nope}}", "{{request.idd}}"])
def test_recorded_text_stays_text(mock, connect, text):
    tools = [{"name": "t", "description": text, "inputSchema": {}}]
    script = recorded(("tools/list", {}, {"tools": tools}), called({"a": text}, text))
    peer = connect(mock.http(script)).open()
    assert peer.ask("tools/list")["result"]["tools"] == tools
    assert text_of(peer.call(arguments={"a": text})) == text


def test_a_recording_of_the_first_release_still_plays(mock, connect):
    peer = connect(mock.http(Path(__file__).with_name("first-recording.yaml"))).open()
    assert text_of(peer.call(arguments={"a": 1, "password": "any"})) == "heard"


def test_a_key_in_the_url_reaches_the_server_and_nothing_that_is_written(mock, connect, tmp_path):
    said = "/Zk81hTq0PzW4/mcp?key=a%2Bb%2Fc-hush&code=Qx7hush9 a+b/c-hush"
    real = mock.http(tools=[{"name": "t", "result": said}], http={"path": "/Zk81hTq0PzW4/mcp"})
    with listening("record", tmp_path / "s.yaml", "--url", real.origin + said.split()[0]) as run:
        assert text_of(connect(run, MODERN).call()) == said
    assert real.journal.exchanges()[0].query == {"key": "a+b/c-hush", "code": "Qx7hush9"}
    assert not re.search("hush|Zk81", run.url + run.stderr + (tmp_path / "s.yaml").read_text())


def test_bad_usage_is_named(tmp_path):
    for options, says in [
        ({}, "Name one server"),
        ({"command": [str(tmp_path / "absent")]}, "Cannot start .*absent.*No such file"),
        ({"url": "example.com/mcp"}, "--url takes the server's whole URL"),
        ({"url": "http://127.0.0.1/", "header": ["no colon"]}, "--header takes a name and a value"),
        ({"command": ["true"], "file": tmp_path / "absent" / "s.yaml"}, "Cannot write the script"),
    ]:
        with pytest.raises(UsageError, match=says):
            record(**{"file": tmp_path / "s.yaml"} | options)
    assert not list(tmp_path.iterdir())


@needs_sdk_2
@pytest.mark.slow
def test_it_logs_in_and_keeps_no_token(mock, connect, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", mock.browser)
    real = mock.http(
        tools=[{"name": "t", "result": "yours"}, "w"], auth={"oauth": {"tool_scopes": {"w": "write"}}}
    )
    with listening("record", tmp_path / "s.yaml", "--url", real.url) as run:
        peer = connect(run).open()
        assert text_of(peer.call()) == "yours"
        real.oauth.expire_tokens()
        assert text_of(peer.call()) == "yours"
        assert "result" in peer.call("w")
    assert len(real.journal.exchanges(endpoint="authorize")) == 2
    assert not re.search("sparring-(access|refresh)|401|127.0.0.1", (tmp_path / "s.yaml").read_text())
    assert text_of(connect(mock.http(tmp_path / "s.yaml")).open().call()) == "yours"


@needs_sdk_2
@pytest.mark.slow
def test_a_login_that_fails_is_named_and_the_refusal_passes(mock, connect, monkeypatch):
    monkeypatch.setenv("BROWSER", mock.browser)
    real = mock.http(auth={"oauth": True, "issuer": {"consent": "deny"}})
    peer = connect(mock.http(upstream=Upstream(real.url, login=True)), MODERN)
    assert [peer.fetch("POST", peer.message("tools/list")).status for _ in range(2)] == [401, 401]
    [failure] = peer.server.journal.events("login")
    assert re.search("wants a login, which failed: .*--header", failure.detail["problem"])


def test_past_its_limit_it_keeps_what_it_has_and_says_so(mock, connect, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(recording, "LARGEST", 5_000)
    real = mock.http(tools=[{"name": "t", "result": "x" * 2_000}])
    peer = connect(mock.http(upstream=real.url), MODERN)
    recorder = recording.Recorder(peer.server, tmp_path / "s.yaml")
    for number in range(4):
        assert "result" in peer.call(arguments={"n": number})
        recorder.save()
    assert capfd.readouterr().err.count("The traffic goes on unrecorded") == 1
    peer = connect(mock.http(tmp_path / "s.yaml"), MODERN)
    assert ["result" in peer.call(arguments={"n": number}) for number in range(4)] == [
        True,
        True,
        False,
        False,
    ]
