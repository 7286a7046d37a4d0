"""A recording keeps what makes the bug: a client sees the same of the real server and of its replay."""

import json
import re

import pytest

from mcp_sparring.serving.record import Recorder
from mcp_sparring.serving.verdict import verdict_of
from mcp_sparring_mock import Event, Message, Mock, load_script
from mcp_sparring_mock.recording.replay import script_of
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import LEGACY, META, MODERN
from mock.peers import PATIENCE, End

TOOLS = [{"name": "t", "result": "ok"}, {"name": "u", "result": "too"}]
CHALLENGE = 'Bearer resource_metadata="{{mock.origin}}/meta"'


@pytest.fixture
def replayed(mock, connect, tmp_path):
    """Has the talk with the real server, through the recorder and with the replay. Returns what it gave."""

    def replayed(talk, transport="http", revision=LEGACY, **script):
        real, behind = (mock.serve(transport, {"tools": TOOLS} | script) for _ in range(2))
        front = mock.serve(transport, upstream=behind.argv if transport == "stdio" else behind.url)
        expected = talk(connect(real, revision))
        assert talk(connect(front, revision)) == expected
        Recorder(front, tmp_path / "s.json").save()
        assert "127.0.0.1" not in (tmp_path / "s.json").read_text()
        assert talk(connect(mock.serve(transport, tmp_path / "s.json"), revision)) == expected
        return expected

    return replayed


def once(do, method="tools/call"):
    return [{"when": {"method": method, "nth": 1}, "do": do}]


def seen(peer, body, verb="POST", target=None):
    response = peer.fetch(verb, body, target=target)
    names = ("content-type", "retry-after", "www-authenticate", "location")
    headers = [re.sub(r"http://[\d.:]+", "ORIGIN", response.getheader(name, "")) for name in names]
    return response.status, headers, response.body


@pytest.mark.parametrize(
    "do",
    [
        [{"status": 429}, {"headers": {"retry-after": "3"}}],
        [{"status": 502}, {"raw": "<h1>Bad gateway</h1>"}, {"headers": {"content-type": "text/html"}}],
        [{"status": 401}, {"headers": {"www-authenticate": CHALLENGE}}],
        [{"status": 400}, {"error": -32000}, {"wrong_id": None}],
        [{"status": 202}],
        [{"raw": ""}],
        [{"raw": {"hex": "ff"}}],
        [{"reply_as": "sse"}],
        [{"close": "stream"}],
        [{"redirect": "{{mock.url}}/"}],
        [{"result": None}],
        [{"result": {}}],
    ],
    ids=json.dumps,
)
def test_an_http_response(replayed, do):
    def talk(peer):
        peer.open()
        return [seen(peer, peer.message("tools/call", name="t")) for _ in range(2)]

    odd, usual = replayed(talk, rules=once(do))
    assert (odd[:2] != usual[:2] or b'"ok"' not in odd[2], b'"ok"' in usual[2]) == (True, True)


@pytest.mark.parametrize(
    ("transport", "do"),
    [
        ("http", ["close"]),
        ("http", [{"truncate": 20}, "close"]),
        ("http", [{"log": "begun"}, {"truncate": 30}, "close"]),
        ("http", [{"headers": {"retry-after": "1"}}, "open", "ignore", "close"]),
        ("sse", ["close"]),
        ("sse", [{"close": "stream"}]),
        ("stdio", [{"write": "debug: called\n"}, {"truncate": 20}, {"exit": 3}]),
        ("stdio", ["reply", {"exit": 1}]),
    ],
    ids=str,
)
def test_an_end(replayed, transport, do):
    def talk(peer):
        peer.open().request("tools/call", name="t")
        while not isinstance(ending := peer.read_raw(), End):
            pass
        return b"".join(peer.chunks), ending, transport == "stdio" and peer.process.wait(PATIENCE)

    replayed(talk, transport, rules=once(do))


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("do", [{"wrong_id": 99}, {"raw": '{"id": {{request.id}}, "result": 1}\n'}], ids=str)
def test_a_reply_that_breaks_the_protocol(replayed, transport, do):
    replayed(lambda peer: peer.open().call(), transport, rules=once(do))


def test_a_handshake_that_fails_or_is_odd(replayed):
    def talk(peer):
        peer.open()
        return peer.greeting, peer.call()

    replayed(talk, rules=once([{"omit": "capabilities"}, {"merge": {"vendor": 1}}], "initialize"))


def test_a_server_that_never_lets_a_client_in(replayed):
    def talk(peer):
        return [seen(peer, peer.message("initialize", protocolVersion=LEGACY)) for _ in range(2)]

    assert replayed(talk, rules=[{"when": "initialize", "do": {"status": 503}}])[1][0] == 503


def test_a_stream_that_is_resumed(replayed):
    def talk(peer):
        ended = peer.open().call()
        rest = peer.fetch("GET", headers={"last-event-id": peer.events[-1]["id"]})
        return ended, peer.events[-1]["retry"], rest.body

    ended, retry, rest = replayed(talk, rules=once("interrupt"), http={"resumable": True, "retry_ms": 7})
    assert (ended, retry, b'"ok"' in rest) == (End("finished"), "7", True)


def test_sessions_and_the_other_verbs(replayed):
    def talk(peer):
        return (
            bool(peer.open().headers),
            seen(peer, None, "GET")[0],
            seen(peer, None, "DELETE")[0],
            peer.call(),
        )

    assert replayed(talk, http={"session": False, "get_stream": False})[:3] == (False, 405, 405)


def test_a_list_that_fails_once_and_what_a_modern_result_lacks(replayed):
    rules = once({"status": 500}, "tools/list") + once({"omit": ["_meta", "resultType"]})
    rules += once({"merge": {"ttlMs": 5, "vendor": 1}}, "prompts/list")

    def talk(peer):
        asked = [peer.message("tools/list"), peer.message("tools/list"), peer.message("prompts/list")]
        answers = [seen(peer, each) for each in [*asked, peer.message("tools/call", name="t")]]
        return [(status, body and json.loads(body)) for status, _, body in answers]

    replayed(talk, revision=MODERN, rules=rules, prompts=["p"])


@pytest.mark.parametrize(("transport", "revision"), [("http", LEGACY), ("stdio", LEGACY), ("http", MODERN)])
def test_a_notification_between_requests(replayed, transport, revision):
    def talk(peer):
        peer.open()
        if revision == MODERN:
            peer.ask("subscriptions/listen", notifications={"toolsListChanged": True})
        elif transport == "http":
            peer.listen()
        before = peer.ask("tools/list")
        after_the_call = sorted([peer.call(), peer.read()], key=lambda message: "id" in message)
        return before, after_the_call, peer.ask("tools/list")

    *_, after = replayed(talk, transport, revision, rules=once(["reply", {"change": {"tools": ["new"]}}]))
    assert after["result"]["tools"][0]["name"] == "new"


def test_order_timing_and_silence(replayed, tmp_path):
    def talk(peer):
        peer.open().request("ping")
        for name in "tu":
            peer.request("tools/call", name=name)
        return [peer.read()["id"] for _ in range(2)]

    assert replayed(talk, "stdio", rules=once("silence", "ping") + once({"delay": 0.2})) == [4, 3]
    [slow] = [rule for rule in load_script(tmp_path / "s.json").rules if rule.when.params == {"name": "t"}]
    assert slow.do[0].delay >= 0.2


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_a_replay_of_several_calls_is_judged_in_full(replayed, connect, tmp_path, revision):
    def talk(peer):
        about = {"_meta": {f"{META}clientInfo": {"name": "peer", "version": "1"}}}
        peer.open()
        return [peer.ask("tools/list", **about), *(peer.call(name, **about) for name in "tut")]

    replayed(talk, "stdio", revision)
    with Mock() as mock:
        talk(connect(mock.stdio(tmp_path / "s.json"), revision))
        verdict = verdict_of(mock, Secrets())
    assert verdict.status == 0, verdict.text


def test_the_time_of_a_login_is_not_the_servers():
    def message(sender, time, **body):
        facts = {"server": "main", "transport": "http", "raw": b"", "size": 0, "relayed": sender == "server"}
        return Message(sender=sender, time=time, body={"jsonrpc": "2.0", "id": 1, **body}, **facts)

    login = Event(server="main", time=30, kind="login", detail={"done": True})
    entries = [
        message("client", 0, method="tools/call"),
        login,
        message("server", 31, result={"content": []}),
    ]
    assert script_of(entries, Secrets()).rules[0].do[0].delay == 1
