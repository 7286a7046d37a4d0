"""Scripts at any URL, for httpx and httpx2."""

import os

import httpcore
import httpx
import httpx2
import pytest
import respx

from mcp_sparring_mock import ScriptError
from mcp_sparring_mock.respx_mock import RespxMock
from mock.peers import POST_HEADERS
from mock.sdk import needs_sdk_2

URL = "https://mcp.example.com/v1/mcp"
ABOUT = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
HELLO = {
    "json": {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": ABOUT},
    "headers": POST_HEADERS,
}
either = pytest.mark.parametrize("web", [httpx, httpx2], ids=["httpx", "httpx2"])


@either
async def test_plain_and_async_clients_reach_the_url(mcp_respx, web):
    server = mcp_respx.http(url=URL, instructions="at {{mock.url}}")
    async with web.AsyncClient(verify=False) as client:
        responses = [web.post(URL, verify=False, **HELLO), await client.post(URL, **HELLO)]
    assert [response.json()["result"]["instructions"] for response in responses] == [f"at {URL}"] * 2
    assert [(x.url, x.headers["host"]) for x in server.journal.exchanges()] == [(URL, "mcp.example.com")] * 2
    assert mcp_respx.router.calls.call_count == 2


@either
def test_one_host_redirects_from_http_to_https(mcp_respx, web):
    plain = mcp_respx.http(
        rules=[{"do": {"redirect": "{{mock.safe.url}}"}}],
        servers={"safe": {}, "other": {}},
        url="http://mcp.example.com",
        urls={"safe": URL},
    )
    assert (plain.url, plain.servers["other"].url) == (
        "http://mcp.example.com/mcp",
        "https://other.example/mcp",
    )
    assert web.post(plain.url, follow_redirects=True, verify=False, **HELLO).url == URL
    plain.servers["safe"].journal.assert_requested("initialize", times=1)


@either
@pytest.mark.parametrize(
    ("do", "error"),
    [
        ([{"truncate": 5}, "close"], "RemoteProtocolError"),
        ({"close": "reset"}, "ReadError"),
        ("silence", "ReadTimeout"),
    ],
)
def test_faults_raise_the_clients_own_errors(mcp_respx, web, do, error):
    mcp_respx.http(url=URL, rules=[{"do": do}])
    with pytest.raises(getattr(web, error)):
        web.post(URL, timeout=web.Timeout(20, read=0.05 if do == "silence" else 20), verify=False, **HELLO)


@either
def test_a_request_that_escapes_fails_the_test_and_reaches_nobody(mock, web):
    outside = mock.http()
    with RespxMock() as inside:
        inside.http(url=URL)
        for escape in [{"url": outside.url}, {"url": URL, "proxy": outside.origin}]:
            with pytest.raises(AssertionError, match="would have left the test"):
                web.post(**escape, verify=False)
            with pytest.raises(AssertionError, match=r"The mock serves https://mcp\.example\.com"):
                inside.raise_errors()
    assert not outside.journal.exchanges()
    assert web.post(outside.url, trust_env=False, verify=False, **HELLO).status_code == 200


def test_own_routes_go_with_it_and_a_proxy_variable_does_not_matter(mock, mcp_respx, monkeypatch):
    monkeypatch.setitem(os.environ, "HTTPS_PROXY", mock.http().origin)
    mcp_respx.router.get("https://api.example/me").respond(json={"me": 1})
    assert httpx2.get("https://api.example/me", verify=False).json() == {"me": 1}
    assert httpx.post(mcp_respx.http().url, verify=False, **HELLO).status_code == 200


@pytest.mark.parametrize("order", [("respx_mock", "mcp_respx"), ("mcp_respx", "respx_mock")])
async def test_a_projects_own_respx_works_beside_it(request, order):
    fixtures = {name: request.getfixturevalue(name) for name in order}
    route = fixtures["respx_mock"].get("https://api.example/me").respond(json={"me": 1})
    fixtures["mcp_respx"].http(url=URL)
    async with httpx.AsyncClient(verify=False) as client:
        responses = [httpx.post(URL, verify=False, **HELLO), await client.post(URL, **HELLO)]
        responses += [
            httpx.get("https://api.example/me", verify=False),
            await client.get("https://api.example/me"),
        ]
    assert [response.status_code for response in responses] == [200] * 4
    assert (route.call_count, fixtures["mcp_respx"].router.calls.call_count) == (2, 2)


def test_nothing_stays_patched_whichever_ends_first():
    before = httpcore.ConnectionPool.handle_request
    theirs = respx.mock(assert_all_called=False)
    theirs.start()
    with RespxMock():
        theirs.stop()
    assert httpcore.ConnectionPool.handle_request is before


@needs_sdk_2
async def test_the_python_sdk_needs_no_change(mcp_respx):
    from mcp import Client

    mcp_respx.http(url=URL, tools=[{"name": "search", "result": "found"}])
    async with Client(URL) as client:
        assert (await client.call_tool("search", {})).content[0].text == "found"


def test_wrong_urls_are_named(mcp_respx):
    mcp_respx.http(url=URL)
    for wrong, says in [
        ({"url": "mcp.example.com"}, "needs a URL such as"),
        ({"url": URL + "2"}, "Two servers are at"),
        ({"servers": {"login": {}}, "urls": {"logn": URL}}, "Did you mean 'login'"),
    ]:
        with pytest.raises(ScriptError, match=says):
            mcp_respx.http(**wrong)
