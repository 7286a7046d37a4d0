"""The bundled JavaScript adapters, with released clients, against the mock."""

import os
import shutil
import subprocess

import pytest

from adapters.line import Line
from mcp_sparring.environments import resolve
from mcp_sparring_mock import Mock
from mcp_sparring_mock.oauth.browser import log_in

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("node"), reason="needs `node` on PATH")]

RELEASES = [
    ("typescript-sdk@1.18.2", "2025-06-18"),
    ("typescript-sdk@1.32.3", "2025-11-25"),
    ("typescript-sdk@2.6.0", "2026-07-28"),
    ("ai-sdk@1.0.46", "2025-11-25"),
    ("ai-sdk@2.0.108", "2026-07-28"),
]
LOGIN = {"redirect_uri": "http://127.0.0.1:1/callback"}
every_release = pytest.mark.parametrize(("spec", "revision"), RELEASES)
newest_sdk = pytest.mark.parametrize(("spec", "revision"), [RELEASES[2]])


@pytest.fixture
def mock():
    with Mock() as running:
        yield running


@pytest.fixture
def adapter(spec, tmp_path):
    argv, env = resolve(spec, progress=print).argv, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:
        yield Line(process)


def called(adapter, client="c"):
    return adapter.do("call_tool", client, name="a", arguments={})["result"]["content"][0]["text"]


@every_release
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_call_gets_its_callers_answer(adapter, mock, revision, transport):
    form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}}
    rounds = [{"requests": {"who": {"method": "elicitation/create", "params": form}}}]
    server = mock.serve(
        transport, revisions=revision, tools=[{"name": "a", "result": "ok", "rounds": rounds}]
    )
    place = {"url": server.url} if transport == "http" else {"command": server.command, "args": server.args}
    adapter.take(
        id=adapter.connect("c", {"transport": transport, **place}, revision, handlers=["elicitation"])
    )
    call = adapter.send("call_tool", "c", name="a", arguments={})
    question = adapter.take(event="elicitation")
    adapter.do("answer", ask=question["ask"], result={"action": "accept", "content": {}})
    assert question["params"]["message"] == "Who?"
    assert adapter.take(id=call)["result"]["content"][0]["text"] == "ok"


@pytest.mark.parametrize(
    ("spec", "seconds"),
    [("typescript-sdk@1.18.2", 60), ("typescript-sdk@2.6.0", 60), ("ai-sdk@2.0.108", None)],
)
def test_it_works_with_its_default_timeout(adapter, mock, seconds):
    assert adapter.do("hello", protocol=1)["result"]["default_timeout"] == seconds
    server = {"name": "s", "transport": "http", "url": mock.http(tools=[{"name": "a", "result": "ok"}]).url}
    adapter.do("connect", "c", servers=[server], revision="2025-06-18", timeouts={"request": None})
    assert called(adapter) == "ok"


@pytest.mark.parametrize("spec", ["ai-sdk@2.0.108"])
def test_an_expired_session_gives_the_declared_signal(adapter, mock):
    server = mock.http("http/session-expires", revisions="2025-11-25")
    adapter.take(id=adapter.connect("c", {"transport": "http", "url": server.url}, "2025-11-25"))
    assert "error" in adapter.do("call_tool", "c", name="first", arguments={})
    signal = adapter.take(event="signal")["params"]["name"]
    assert signal == adapter.do("hello", protocol=1)["result"]["duties"]["session"]


@every_release
def test_one_login_serves_a_refresh_and_a_second_client(adapter, mock, revision):
    server = mock.http(revisions=revision, tools=[{"name": "a", "result": "ok"}], auth={"oauth": True})
    connecting = adapter.connect("c", {"url": server.url, "oauth": LOGIN}, revision)
    login = adapter.take(event="authorize")
    adapter.do("answer", ask=login["ask"], result={"redirect": log_in(login["params"]["url"])})
    assert adapter.take(id=connecting).get("error") is None
    assert called(adapter) == "ok"
    server.oauth.expire_tokens()
    assert called(adapter) == "ok"
    adapter.take(id=adapter.connect("again", {"url": server.url, "oauth": LOGIN}, revision))
    assert called(adapter, "again") == "ok"


@newest_sdk
def test_client_credentials_need_no_browser(adapter, mock, revision):
    known = {"client_id": "robot", "client_secret": "secret"}
    auth = {"oauth": True, "issuer": {"clients": [known]}}
    server = mock.http(revisions=revision, tools=[{"name": "a", "result": "ok"}], auth=auth)
    oauth = {**LOGIN, **known, "grant": "client_credentials", "issuer": server.oauth.issuer}
    adapter.take(id=adapter.connect("c", {"url": server.url, "oauth": oauth}, revision))
    assert called(adapter) == "ok"


@newest_sdk
def test_a_notification_names_its_subscription(adapter, mock, revision):
    server = mock.http(revisions=revision, tools=["a"])
    adapter.take(id=adapter.connect("c", {"url": server.url}, revision))
    adapter.do("subscribe", "c", subscription="mine", notifications={"toolsListChanged": True})
    server.do({"change": {"tools": ["b"]}})
    told = adapter.take(event="notification")["params"]
    assert (told["method"], told["subscription"]) == ("notifications/tools/list_changed", "mine")
