"""Logins by released clients, and by the headless browser."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from mcp_sparring.environments import resolve
from mcp_sparring_mock import Mock
from mcp_sparring_mock.oauth.browser import log_in
from mock.sdk import needs_sdk_2

DOCS = Path(__file__).parents[2] / "docs/oauth.md"
CALLBACK = "http://127.0.0.1:1/callback"
SCRIPT = {
    "tools": [{"name": "search", "result": "found"}],
    "auth": {"oauth": {"issuers": "login", "scopes": "read"}},
    "servers": {"login": {"auth": {"issuer": True}}},
}


@pytest.fixture
def mcp_mock():
    with Mock() as mock:
        yield mock


def login_url(server, redirect_uri):
    query = {
        "response_type": "code",
        "client_id": "app",
        "redirect_uri": redirect_uri,
        "resource": server.url,
    }
    query |= {"code_challenge": "c" * 43, "code_challenge_method": "S256"}
    return f"{server.oauth.authorization_endpoint}?{urlencode(query)}"


def test_the_browser_variable_delivers_the_code(mcp_mock):
    server = mcp_mock.http(auth={"oauth": True, "issuer": {"clients": "app"}})
    listener = mcp_mock.http()
    url = login_url(server, f"{listener.origin}/callback")
    subprocess.run([word.replace("%s", url) for word in shlex.split(mcp_mock.browser)], check=True)
    [callback] = listener.journal.wait_for(listener.journal.exchanges)
    assert callback.query["code"].startswith("sparring-code-")


def test_the_browser_stays_on_loopback(mcp_mock):
    client = {"client_id": "app", "redirect_uris": "https://app.invalid/callback"}
    url = login_url(
        mcp_mock.http(auth={"oauth": True, "issuer": {"clients": client}}), client["redirect_uris"]
    )
    command = [sys.executable, "-m", "mcp_sparring_mock.oauth.browser", "--wait", url]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "on loopback only" in ended.stderr) == (1, True)


@pytest.mark.parametrize("transport", ["http", "sse"])
@needs_sdk_2
async def test_the_python_sdk_logs_in(mcp_mock, transport):
    import httpx2
    from mcp import Client
    from mcp.client.auth import OAuthClientProvider
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

    class Storage:
        tokens = client = None

        async def get_tokens(self):
            return self.tokens

        async def set_tokens(self, tokens):
            self.tokens = tokens

        async def get_client_info(self):
            return self.client

        async def set_client_info(self, client):
            self.client = client

    answers = []

    async def browse(url):
        answers.append(dict(parse_qsl(urlsplit(log_in(url)).query)))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    server = mcp_mock.serve(transport, SCRIPT)
    metadata = OAuthClientMetadata(redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(server.url, metadata, Storage(), browse, callback)
    async with httpx2.AsyncClient(auth=auth, trust_env=False) as web:
        streams = (
            sse_client(server.url, auth=auth)
            if transport == "sse"
            else streamable_http_client(server.url, http_client=web)
        )
        async with Client(streams) as client:
            assert (await client.call_tool("search", {})).content[0].text == "found"
    assert (len(answers), mcp_mock.journal.events("breach")) == (1, [])


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_the_typescript_sdk_logs_in(mcp_mock, tmp_path, transport):
    server = mcp_mock.serve(transport, SCRIPT)
    launch = resolve("typescript-sdk", progress=print)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(launch.argv, env={**launch.env, "HOME": str(tmp_path)}, **pipes) as adapter:

        def send(number, op, **params):
            print(
                json.dumps({"id": number, "op": op, "client": "c", "params": params}),
                file=adapter.stdin,
                flush=True,
            )

        def result(number, op, **params):
            send(number, op, **params)
            while (line := json.loads(adapter.stdout.readline())).get("id") != number:
                if line.get("event") == "authorize":
                    send(0, "answer", ask=line["ask"], result={"redirect": log_in(line["params"]["url"])})
            return line.get("result", line)

        config = {
            "name": "main",
            "transport": transport,
            "url": server.url,
            "oauth": {"redirect_uri": CALLBACK},
        }
        assert result(1, "connect", servers=[config], revision="2025-11-25", timeouts={"request": 60}) == {}
        assert result(2, "call_tool", name="search", arguments={})["content"][0]["text"] == "found"
    assert (len(mcp_mock.journal.exchanges(endpoint="authorize")), mcp_mock.journal.events("breach")) == (
        1,
        [],
    )


def test_the_examples_of_the_docs_run(mcp_mock, tmp_path):
    blocks = re.findall(r"```(yaml|python)\n(.*?)```", DOCS.read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == {"yaml", "python"}
    for language, text in blocks:
        if language == "python":
            exec(text, {"mcp_mock": mcp_mock})
        else:
            (tmp_path / "script.yaml").write_text(text)
            assert mcp_mock.http(tmp_path / "script.yaml").oauth.issuer
