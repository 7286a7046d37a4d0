"""With no rule, the mock does as its RFCs and the protocol's schema say."""

import json
import re
import time
from email.utils import parsedate_to_datetime

import pytest

from mcp_sparring_mock.revisions import LEGACY, MODERN
from mock.users import CALLBACK, VERIFIER

FOREIGN = "https://other.test/mcp"
TWO_RESOURCES = {"oauth": {"separate": {"/other": []}}, "http": {"aliases": ["/other"]}}
CONFIDENTIAL = {"clients": {"client_id": "known", "client_secret": "s"}}


@pytest.mark.parametrize(
    ("revision", "rest"), [("2025-06-18", {"id": None}), (LEGACY, {}), (MODERN, {})], ids=str
)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_error_for_no_request_has_no_id_where_the_schema_allows(start, transport, revision, rest):
    peer = start(transport, revision, revisions=revision)
    peer.send(b"{not json")
    answer = peer.read()
    assert (answer.pop("error")["code"], answer) == (-32700, {"jsonrpc": "2.0", **rest})


def test_an_http_refusal_does_not_repeat_an_illegal_id(start):
    peer = start("http")
    refused = peer.fetch("POST", peer.message("ping") | {"id": [1]}, {"mcp-session-id": "other"})
    assert (refused.status, "id" in json.loads(refused.body)) == (404, False)


# RFC 9110


@pytest.mark.parametrize(
    ("fields", "allowed"),
    [
        ({}, "GET, POST, DELETE"),
        ({"http": {"get_stream": False}}, "POST, DELETE"),
        ({"http": {"session": False}}, "GET, POST"),
        ({"revisions": MODERN}, "POST"),
    ],
)
def test_allow_lists_the_verbs_that_work(mock, web, fields, allowed):
    url = mock.http(**fields).url
    assert web.put(url).headers["allow"] == allowed
    both = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    working = [v for v in ("GET", "POST", "DELETE") if web.request(v, url, headers=both).status_code != 405]
    assert ", ".join(working) == allowed


def test_allow_over_http_and_sse(mock, web):
    server = mock.sse()
    assert [web.put(server.origin + at).headers["allow"] for at in ("/sse", "/messages")] == [
        "GET",
        "GET, POST",
    ]


@pytest.mark.parametrize(
    "path",
    ["/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server", "/oauth/jwks"],
)
def test_head_is_get_without_the_body(user_of, web, path):
    server = user_of().server
    got, head = web.get(server.origin + path), web.head(server.origin + path)
    assert (head.status_code, int(head.headers["content-length"])) == (200, len(got.content))
    assert server.journal.exchanges("HEAD")[0].response_body == b""
    assert web.delete(server.origin + path).headers["allow"] == "GET, HEAD"


def test_a_response_has_a_date_unless_a_rule_removes_it(mock, web):
    server = mock.http(rules=[{"when": {"path": "/timeless"}, "do": {"headers": {"Date": None}}}])
    assert abs(parsedate_to_datetime(web.get(server.origin).headers["date"]).timestamp() - time.time()) < 60
    assert "date" not in web.get(f"{server.origin}/timeless").headers


def test_accept_may_come_in_two_lines_and_a_media_type_is_read_whole(mock, web):
    url = mock.http().url

    def status(content_type):
        headers = [
            ("accept", "application/json"),
            ("accept", "text/event-stream"),
            ("content-type", content_type),
        ]
        params = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        return web.post(url, content=json.dumps(body), headers=headers).status_code

    assert [status("Application/JSON; charset=utf-8"), status("application/json-seq")] == [200, 415]


# RFC 6750


@pytest.mark.parametrize(
    ("auth", "headers", "challenge"),
    [
        ({"api_key": {"value": "k"}}, {}, 'ApiKey realm="mcp-sparring"'),
        ({"bearer": "t"}, {}, 'Bearer realm="mcp-sparring"'),
        ({"bearer": "t"}, {"authorization": "Bearer other"}, 'Bearer error="invalid_token"'),
    ],
)
def test_every_401_has_a_challenge(mock, web, auth, headers, challenge):
    refused = web.post(mock.http(auth=auth).url, headers=headers)
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, challenge)


@pytest.mark.parametrize(("query", "headers"), [("?access_token=t", 1), ("", 2)])
def test_a_token_may_come_only_once(mock, web, query, headers):
    for strict, status in ((True, 400), (False, 405)):
        server = mock.http(auth={"bearer": "t"}, strict=strict)
        assert (
            web.put(server.url + query, headers=[("authorization", "Bearer t")] * headers).status_code
            == status
        )
        assert [event.detail["topic"] for event in server.journal.events("breach")] == ["bearer"]


# RFC 6749, RFC 7636 and OAuth 2.1


@pytest.mark.parametrize("missing", ["grant_type", "code", "code_verifier"])
def test_a_missing_parameter_is_an_invalid_request(user_of, missing):
    user = user_of(issuer={"clients": "known"})
    form = {"grant_type": "authorization_code", "code": user.authorize()["code"], "code_verifier": VERIFIER}
    assert user.token(**form | {missing: None})["error"] == "invalid_request"


def test_the_other_missing_and_unsupported_parameters(user_of, web):
    user = user_of(issuer={"clients": "known"})
    assert user.token("refresh_token")["error"] == "invalid_request"
    assert user.token("password")["error"] == "unsupported_grant_type"
    assert user.authorize(response_type=None)["error"] == "invalid_request"
    assert user.authorize(response_type="token")["error"] == "unsupported_response_type"
    assert web.get(user.server.oauth.authorization_endpoint).json()["error"] == "invalid_request"


def test_only_a_known_parameter_may_not_repeat(user_of):
    user = user_of(issuer={"clients": "known"})
    assert user.authorize(scope=["a", "b"]).items() >= {"error": "invalid_request", "state": "a b"}.items()
    assert user.authorize(redirect_uri=[CALLBACK, CALLBACK]) == {"page": 400}
    code = user.authorize(vendor=["a", "b"])["code"]
    assert user.redeem([code, code])["error"] == "invalid_request"
    assert "access_token" in user.redeem(code, vendor=["a", "b"])


def test_an_error_description_has_only_the_characters_that_it_may(user_of):
    user, odd = user_of(issuer=CONFIDENTIAL), 'é"\\\n'
    for answer in (
        user.authorize(resource=odd),
        user.authorize(scope=odd),
        user.token("client_credentials", client_id=odd),
        user.register(redirect_uris=[odd]),
    ):
        assert re.fullmatch(r"[ !#-\[\]-~]*%C3%A9%22%5C[ !#-\[\]-~]*", answer["error_description"])


def test_two_ways_to_authenticate_are_an_invalid_request(user_of):
    answer = user_of(issuer=CONFIDENTIAL).token("client_credentials", auth=("known", "s"), client_secret="s")
    assert answer["error"] == "invalid_request"


@pytest.mark.parametrize("assertion", ["a", "a.b.c", "e30.W10.", "é.é.é", "W10.e30.AA", "MQ.e30.AA"])
def test_an_unreadable_assertion_names_no_client(user_of, assertion):
    answer = user_of().token("client_credentials", client_id=None, client_assertion=assertion)
    assert answer["error"] == "invalid_client"


def test_tokens_are_not_to_be_cached(user_of):
    user = user_of()
    user.log_in()
    headers = user.server.journal.exchanges(endpoint="token")[0].response_headers
    assert (headers["cache-control"], headers["pragma"]) == ("no-store", "no-cache")


def test_a_client_is_told_when_it_got_no_scope(user_of):
    user = user_of(issuer={"withheld_scopes": "write"})
    assert (user.log_in(scope="write")["scope"], "scope" in user.log_in()) == ("", False)


def test_a_code_without_its_verifier_does_no_harm(user_of):
    user = user_of(issuer={"clients": "known"})
    code = user.authorize()["code"]
    assert user.redeem(code, code_verifier="w" * 43)["error"] == "invalid_grant"
    tokens = user.redeem(code)
    assert user.redeem(code, code_verifier="w" * 43)["error"] == "invalid_grant"
    assert user.ask(tokens).status_code == 200


@pytest.mark.parametrize("uri", ["javascript://localhost/x", "file://127.0.0.1/x", "https:x"])
def test_a_redirect_is_https_or_http_on_loopback(user_of, uri):
    assert user_of().register(redirect_uris=[uri])["error"] == "invalid_redirect_uri"


def test_a_loopback_redirect_may_differ_in_its_port_only(user_of):
    user = user_of()
    user.register()
    assert user.authorize(redirect_uri=CALLBACK.replace("//", "//user@")) == {"page": 400}


# RFC 7591


def test_a_registration_answers_with_what_was_registered(user_of):
    known = {"client_name": "Tea", "client_name#fr": "Thé", "application_type": "native"}
    asked = {"grant_types": ["authorization_code", "password"], "response_types": ["code", "token"]}
    answer = user_of().register(**known, **asked, colour="red", registration_access_token="mine")
    del answer["client_id"], answer["client_id_issued_at"]
    assert answer == known | {
        "redirect_uris": [CALLBACK],
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def test_keys_come_by_value_or_by_reference(user_of):
    user = user_of()
    answer = user.register(jwks={"keys": []}, jwks_uri=f"{user.server.origin}/keys")
    assert answer["error"] == "invalid_client_metadata"


# RFC 8707


@pytest.mark.parametrize("order", [1, -1])
def test_every_resource_is_checked(user_of, order):
    user = user_of(issuer={"clients": "known"})
    both = [FOREIGN, user.server.url][::order]
    assert user.authorize(resource=both)["error"] == "invalid_target"
    assert user.redeem(user.authorize()["code"], resource=both)["error"] == "invalid_target"


def test_a_token_is_for_the_resources_of_its_own_request(user_of):
    user = user_of(issuer={"clients": "known"}, **TWO_RESOURCES)
    urls = [user.server.url, f"{user.server.origin}/other"]

    def statuses(tokens):
        return [user.ask(tokens, url=url).status_code for url in urls]

    first = user.redeem(user.authorize(resource=urls)["code"], resource=urls[0])
    second = user.refresh(first, resource=urls)
    assert (statuses(first), statuses(second)) == ([200, 401], [200, 200])
    assert user.redeem(user.authorize()["code"], resource=urls)["error"] == "invalid_target"


def test_a_resource_has_a_query_only_if_the_endpoint_was_reached_with_it(user_of):
    user = user_of(issuer={"clients": "known"})
    mine, other = (f"{user.server.url}?tenant={name}" for name in ("mine", "other"))
    assert user.ask(url=mine).status_code == 401
    assert user.authorize(resource=other)["error"] == "invalid_target"
    tokens = user.redeem(user.authorize(resource=mine)["code"], resource=mine)
    assert user.ask(tokens, url=mine).status_code == 200


# RFC 9728


@pytest.mark.parametrize(("path", "suffix"), [("/mcp/", "/mcp/"), ("/", ""), ("/thé", "/th%C3%A9")])
def test_the_challenge_points_to_the_well_known_url_of_the_path(user_of, web, path, suffix):
    user = user_of(http={"path": path})
    pointer = user.ask().headers["www-authenticate"].split('"')[1]
    assert pointer == f"{user.server.origin}/.well-known/oauth-protected-resource{suffix}"
    assert web.get(pointer).json()["resource"] == user.server.url
