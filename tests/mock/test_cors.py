"""What a browser is told. test_browser.py asks a real one."""

import pytest

from mcp_sparring.serving.verdict import verdict_of
from mcp_sparring_mock.redaction import Secrets

PAGE = "http://localhost:5173"
ASKS = {"access-control-request-method": "POST", "access-control-request-headers": "mcp-session-id"}


def told(response):
    prefix = "access-control-"
    return {name.removeprefix(prefix): value for name, value in response.headers.items() if prefix in name}


def test_a_page_on_loopback_may_do_all_and_no_other_anything(mock, web):
    server = mock.http(auth={"oauth": True})
    preflight = web.options(server.url, headers=ASKS | {"origin": PAGE})
    assert (preflight.status_code, told(preflight)) == (
        204,
        {
            "allow-origin": PAGE,
            "allow-credentials": "true",
            "allow-methods": "POST",
            "allow-headers": "mcp-session-id",
        },
    )
    assert "www-authenticate" in told(web.post(server.url, headers={"origin": PAGE}))["expose-headers"]
    assert not told(web.post(server.url))
    metadata = web.get(f"{server.origin}/.well-known/oauth-authorization-server", headers={"origin": PAGE})
    assert told(metadata)["allow-origin"] == PAGE
    assert not told(web.get(metadata.json()["authorization_endpoint"], headers={"origin": PAGE}))
    foreign = web.options(server.url, headers=ASKS | {"origin": "https://page.example"})
    assert (foreign.status_code, told(foreign)) == (403, {})


@pytest.mark.parametrize(
    ("cors", "expected"),
    [
        (False, {}),
        (
            {"origin": "*", "methods": "GET", "headers": [], "credentials": False},
            {"allow-origin": "*", "allow-methods": "GET"},
        ),
    ],
)
def test_a_wrong_set_up_is_played(mock, web, cors, expected):
    assert told(web.options(mock.http(http={"cors": cors}).url, headers=ASKS | {"origin": PAGE})) == expected


def test_a_preflight_meets_only_its_own_rules_and_is_not_held_against_the_client(mock, connect):
    rules = [
        {"when": {"endpoint": "preflight", "nth": 2}, "do": {"status": 500}},
        {"when": {"path": "/mcp", "nth": 3}, "do": {"status": 503}},
    ]
    peer = connect(mock.http(rules=rules)).open()
    asked = ASKS | {"origin": PAGE, "mcp-session-id": None}
    assert [peer.fetch("OPTIONS", headers=asked).status for _ in range(2)] == [204, 500]
    assert peer.fetch("POST", peer.message("ping")).status == 503
    assert "OPTIONS" not in verdict_of(mock, Secrets()).text
