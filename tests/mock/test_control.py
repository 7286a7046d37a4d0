"""`mcp-sparring control`."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from mcp_sparring_mock.revisions import MODERN
from mock.commands import COMMAND
from mock.peers import PATIENCE, End, text_of

DOCS = Path(__file__).parents[2] / "docs"


def api_of(process):
    told = json.loads(process.stdout.readline())
    headers = {"authorization": f"Bearer {told['token']}"}
    return httpx.Client(base_url=told["url"], headers=headers, trust_env=False, timeout=PATIENCE)


@pytest.fixture(scope="module")
def api():
    with subprocess.Popen([*COMMAND, "control"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        with api_of(process) as client:
            yield client
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def started(api, **body):
    response = api.post("/servers", json=body)
    assert response.status_code == 201, response.text
    told = response.json()
    return SimpleNamespace(**told, argv=[told["command"], *(told["args"] or ())], at=f"/servers/{told['id']}")


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_a_server_is_started_steered_read_and_stopped(api, connect, transport):
    server, other = (started(api, transport=transport, script={"tools": ["t"]}) for _ in range(2))
    assert api.post(f"{server.at}/rules", json={"when": "tools/call", "do": {"gate": "g"}}).status_code == 204
    assert "never fired" in api.get(server.at).json()["unplayed"][0]
    peer = connect(server, MODERN)
    peer.request("tools/call", name="t", arguments={"password": "as sent"})
    assert api.get(f"{server.at}/gates/g").json() == {"is_open": False, "arrivals": 1, "holding": 1}
    api.post(f"{other.at}/gates/g/open")
    assert api.get(f"{server.at}/gates/g?count=0").json()["holding"] == 1
    api.post(f"{server.at}/gates/g/open")
    reply = peer.read()
    [call] = api.get(f"{server.at}/requests?method=tools/call").json()["requests"]
    assert (call["params"]["arguments"], call["reply"]) == ({"password": "as sent"}, reply)

    assert api.post(f"{server.at}/actions", json={"do": {"change": {"tools": ["new"]}}}).status_code == 204
    assert peer.ask("tools/list")["result"]["tools"][0]["name"] == "new"
    entries = api.get(f"{server.at}/journal?start={call['index']}").json()["entries"]
    assert [each["kind"] for each in entries if each["type"] == "event"] == ["rule", "gate", "call"]
    peer.ask("subscriptions/listen", notifications={})
    assert [api.delete(server.at).status_code for _ in range(2)] == [204, 404]
    assert isinstance(peer.read(), End)
    assert "result" in connect(other, MODERN).call()


def test_fixtures_pasted_lists_and_further_servers(api, connect):
    assert connect(started(api, script="pagination/three-pages"), MODERN).ask("tools/list")["result"][
        "nextCursor"
    ]
    pasted = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "t", "inputSchema": {}, "vendor": 1}]}}
    assert connect(started(api, script=pasted), MODERN).ask("tools/list")["result"]["tools"][0]["vendor"] == 1
    server = started(api, script={"servers": {"other": {"tools": ["t"], "http": {"tls": True}}}})
    rule = {"do": {"redirect": "{{mock.other.url}}"}}
    assert api.post(f"{server.at}/rules", json=rule).status_code == 204
    assert httpx.post(server.url, trust_env=False).headers["location"] == server.servers["other"]["url"]
    assert "BEGIN CERTIFICATE" in Path(server.ca_file).read_text()
    api.delete(server.at)
    assert not Path(server.ca_file).exists()


def test_a_real_servers_credentials_stay_out_of_its_answers(api, mock, connect):
    real = mock.http(tools=[{"name": "t", "result": "hush-hush"}], auth={"bearer": "hush-hush"})
    peer = connect(server := started(api, upstream=real.url), MODERN)
    peer.headers = {"authorization": "Bearer hush-hush"}
    assert text_of(peer.call()) == "hush-hush"
    for path in ("journal", "requests", "requests?count=2&timeout=0"):
        text = api.get(f"{server.at}/{path}").text
        assert ("tools/call" in text, "hush" in text) == (True, False)


def test_only_its_starter_gets_in(api):
    for headers, status in [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"origin": "http://localhost:5173"}, 403),
        ({"host": f"page.example:{api.base_url.port}"}, 403),
    ]:
        assert api.post("/servers", headers=headers).status_code == status
        assert api.get("/openapi.json", headers=headers).status_code == status


def test_a_mistake_is_named(api):
    at = started(api).at
    for verb, path, body, status, says in [
        ("POST", "/servers", "tools: [a]", 400, "must be a JSON object"),
        ("POST", "/servers", {"scrpt": {}}, 400, "Did you mean 'script'"),
        ("POST", "/servers", {"script": {"tols": []}}, 400, "Did you mean 'tools'"),
        (
            "POST",
            "/servers",
            {"script": "pagination/three-page"},
            400,
            "Did you mean 'pagination/three-pages'",
        ),
        ("POST", "/servers", {"script": []}, 400, "script: expected text"),
        ("POST", "/servers", {"upstream": ["no-such-program"]}, 400, "Cannot start"),
        ("POST", f"{at}/rules", {"when": "tools/cal", "do": "error"}, 400, "Did you mean 'tools/call'"),
        ("POST", f"{at}/rules?server=b", {"do": "error"}, 404, "no server 'b'"),
        ("POST", f"{at}/actions", {}, 400, "`do` is missing"),
        ("GET", f"{at}/requests?timeout=soon", None, 400, "timeout"),
        (
            "GET",
            f"{at}/requests?method=ping&timeout=0",
            None,
            504,
            "0 of 1 requests ping came in 0 s. No client came",
        ),
        ("GET", f"{at}/gates/g?timeout=0", None, 504, "0 of 1 requests reached gate 'g'"),
        ("GET", "/server", None, 404, "POST /servers"),
    ]:
        response = api.request(verb, path, **{"content" if isinstance(body, str) else "json": body})
        assert (response.status_code, says in response.json()["error"]) == (status, True), response.text


def test_the_openapi_document_fits_what_goes_in_and_out(api):
    documents = {name: api.get(f"/{name}").json() for name in ("openapi.json", "script.schema.json")}
    draft = {"$schema": Draft202012Validator.META_SCHEMA["$id"]}
    registry = Registry().with_resources(
        (f"http://api.test/{name}", Resource.from_contents(draft | each)) for name, each in documents.items()
    )

    def fits(name, value):
        schema = {"$ref": f"http://api.test/openapi.json#/components/schemas/{name}"}
        return Draft202012Validator(schema, registry=registry).is_valid(value)

    body = {"script": {"tools": ["t"]}, "transport": "stdio"}
    server = api.post("/servers", json=body).json()
    assert (fits("Start", body), fits("Server", server), fits("Server", {})) == (True, True, False)
    assert [fits("NewRule", {"do": each}) for each in ("error", "eror")] == [True, False]
    assert fits("Journal", api.get(f"/servers/{server['id']}/journal").json())
    assert len(documents["openapi.json"]["paths"]) == 8


@pytest.mark.slow
def test_it_ends_with_a_parent_that_is_killed_and_leaves_nothing(mock, connect):
    starter = f"import subprocess; subprocess.run({[*COMMAND, 'control']!r}, stdin=subprocess.DEVNULL)"
    real = mock.stdio()
    with (
        subprocess.Popen([sys.executable, "-c", starter], stdout=subprocess.PIPE) as parent,
        api_of(parent) as api,
    ):
        connect(started(api, upstream=real.argv)).open()
        peer = connect(started(api, transport="stdio")).open()
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        assert (parent.stdout.read(), peer.read(), len(family)) == (b"", End("eof"), 2)
    real.journal.wait_for(lambda: real.journal.events("exit"))


def test_the_manual_shows_the_examples_that_are_run():
    for file in ("vitest/client.test.js", "go/client_test.go"):
        text = (DOCS / "examples" / file).read_text()
        assert (text in (DOCS / "control.md").read_text(), len(text.splitlines()) < 30) == (True, True)
