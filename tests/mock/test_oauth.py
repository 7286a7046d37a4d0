"""The OAuth server, spoken to by hand."""

import time

import pytest
from joserfc import jwk, jwt

from mock.users import VERIFIER

ELSEWHERE = {"servers": {"login": {"auth": {"issuer": True}}, "new": {"auth": {"issuer": True}}}}


def test_a_login_is_found_from_the_challenge_and_is_in_the_journal(user_of, web):
    user = user_of({"issuers": "login"}, **ELSEWHERE)
    server, login = user.server, user.server.servers["login"]
    pointer = user.ask().headers["www-authenticate"].split('"')[1]
    described = web.get(pointer).json()
    assert (described["resource"], described["authorization_servers"]) == (server.url, [login.origin])
    metadata = web.get(f"{login.origin}/.well-known/oauth-authorization-server").json()
    assert (metadata["issuer"], metadata["token_endpoint"]) == (login.origin, server.oauth.token_endpoint)
    user.register()
    answer = user.authorize()
    assert (answer["state"], answer["iss"]) == ("a b", login.origin)
    assert user.ask(user.redeem(answer["code"])).status_code == 200
    assert [e.detail["step"] for e in login.journal.events("oauth")] == ["registered", "authorized", "issued"]


@pytest.mark.parametrize(
    ("where", "path"),
    [
        ("oauth", "/.well-known/oauth-authorization-server/t"),
        ("openid", "/.well-known/openid-configuration/t"),
        ("openid-appended", "/t/.well-known/openid-configuration"),
    ],
)
def test_issuer_metadata_is_only_where_the_script_says(user_of, web, where, path):
    origin = user_of(issuer={"path": "/t", "metadata_at": where}).server.origin
    assert web.get(origin + path).json()["issuer"] == f"{origin}/t"
    assert web.get(f"{origin}/.well-known/oauth-authorization-server").status_code == 404


def test_a_suffix_ends_each_value_that_is_handed_out(user_of):
    user = user_of(issuer={"suffix": "/a+b=="})
    user.register()
    code = user.authorize()["code"]
    assert user.ask(user.redeem(code)).status_code == 200
    issued = user.server.journal.events("oauth")[-1].detail
    values = [code, *(issued[key] for key in ("client_id", "access_token", "refresh_token"))]
    assert all(value.endswith("/a+b==") for value in values)


def test_resource_metadata_at_the_root_is_about_the_origin(user_of, web):
    user = user_of({"metadata_at": "root", "metadata_in_challenge": False})
    root = f"{user.server.origin}/.well-known/oauth-protected-resource"
    assert "resource_metadata" not in user.ask().headers["www-authenticate"]
    assert (web.get(root).json()["resource"], web.get(f"{root}/mcp").status_code) == (user.server.origin, 404)


def test_a_server_of_2025_03_26_has_the_default_endpoints_and_needs_no_resource(user_of):
    user = user_of({"metadata_at": []}, {"metadata_at": []})
    assert user.server.oauth.token_endpoint == f"{user.server.origin}/token"
    user.register()
    assert user.ask(user.redeem(user.authorize(resource=None)["code"], resource=None)).status_code == 200


BREACHES = [
    ({"code_challenge": None}, {}, "pkce"),
    ({"code_challenge": VERIFIER, "code_challenge_method": "plain"}, {}, "pkce"),
    ({}, {"code_verifier": "w" * 43}, "pkce"),
    ({"resource": None}, {}, "resource"),
    ({}, {"resource": "https://other.test/mcp"}, "resource"),
    ({"redirect_uri": "http://127.0.0.1:1/other"}, {}, "redirect-uri"),
    ({}, {"redirect_uri": "http://127.0.0.1:2/callback"}, "redirect-uri"),
    ({}, {"client_secret": "uncalled-for"}, "client-auth"),
    ({"response_type": "token"}, {}, "request"),
]


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(("query", "form", "topic"), BREACHES)
def test_a_breach_is_noted_and_only_a_strict_server_refuses_it(user_of, strict, query, form, topic):
    user = user_of(strict=strict)
    user.register()
    answer = user.authorize(**query)
    assert ("code" in answer and "access_token" in user.redeem(answer["code"], **form)) is not strict
    assert [event.detail["topic"] for event in user.server.journal.events("breach")] == [topic]


def test_a_loopback_redirect_may_change_its_port_and_no_other_is_plain_http(user_of):
    user = user_of()
    user.register()
    assert "code" in user.authorize(redirect_uri="http://127.0.0.1:9/callback")
    assert user.register(redirect_uris=["http://app.test/callback"])["error"] == "invalid_redirect_uri"


@pytest.mark.parametrize("body", [b"", b"[1]", b"\xff", b'{"redirect_uris": "one"}', b"[" * 100_000])
def test_a_malformed_registration_gets_an_error(user_of, web, body):
    url = f"{user_of().server.origin}/oauth/register"
    response = web.post(url, content=body, headers={"content-type": "application/json"})
    assert (response.status_code, response.json()["error"]) == (400, "invalid_client_metadata")


def test_a_code_that_is_used_twice_revokes_its_tokens(user_of):
    user = user_of()
    user.register()
    code = user.authorize()["code"]
    tokens = user.redeem(code)
    assert user.redeem(code)["error"] == "invalid_grant"
    assert user.ask(tokens).status_code == 401


@pytest.mark.parametrize(
    ("refresh", "answer_has", "works_twice"),
    [("rotate", "new", False), ("repeat", "same", True), ("omit", "none", True)],
)
def test_refresh(user_of, refresh, answer_has, works_twice):
    user = user_of(issuer={"refresh": refresh})
    first = user.log_in()
    user.server.oauth.expire_tokens()
    second = user.refresh(first)
    assert (user.ask(first).status_code, user.ask(second).status_code) == (401, 200)
    assert {None: "none", first["refresh_token"]: "same"}.get(
        second.get("refresh_token"), "new"
    ) == answer_has
    assert ("access_token" in user.refresh(first)) is works_twice


def test_a_token_expires_by_itself(user_of):
    user = user_of(issuer={"expires_in": 0, "refresh": "never"})
    tokens = user.log_in()
    assert "refresh_token" not in tokens
    assert "has expired" in user.ask(tokens).headers["www-authenticate"]


@pytest.mark.parametrize(
    ("action", "error"),
    [
        ("revoke_tokens", "invalid_grant"),
        ("forget_clients", "invalid_client"),
        ({"swap_issuer": "new"}, "invalid_client"),
    ],
)
def test_a_script_can_end_a_login(user_of, action, error):
    user = user_of(rules=[{"when": "tools/list", "do": {"oauth": action}}], **ELSEWHERE)
    tokens = user.log_in()
    assert [user.ask(tokens).status_code for _ in range(2)] == [200, 401]
    assert user.refresh(tokens)["error"] == error


def test_a_former_issuer_still_refreshes_but_its_tokens_are_refused(user_of, web):
    user = user_of(**ELSEWHERE)
    tokens, endpoint = user.log_in(), user.server.oauth.token_endpoint
    user.server.oauth.swap_issuer("new")
    form = {"grant_type": "refresh_token", "client_id": user.client_id, "resource": user.server.url}
    fresh = web.post(endpoint, data=form | {"refresh_token": tokens["refresh_token"]}).json()
    assert "not from this server's issuer" in user.ask(fresh).headers["www-authenticate"]


def test_a_separate_resource_must_be_an_alias(user_of):
    with pytest.raises(ValueError, match="Add it to `http"):
        user_of({"separate": {"/other": []}})


def test_step_up(user_of):
    user = user_of({"scopes": "read", "tool_scopes": {"write": "read write"}})
    assert 'scope="read"' in user.ask().headers["www-authenticate"]
    tokens = user.log_in(scope="read")
    refused = user.ask(tokens, "tools/call", name="write")
    assert (refused.status_code, 'scope="read write"' in refused.headers["www-authenticate"]) == (403, True)
    assert user.refresh(tokens, scope="read write")["error"] == "invalid_scope"
    assert user.ask(user.log_in(scope="read write"), "tools/call", name="write").status_code == 200


def test_public_methods_need_no_token(user_of):
    user = user_of({"public": "*/list"})
    assert (user.ask().status_code, user.ask(None, "tools/call", name="read").status_code) == (200, 401)


def test_a_token_is_bound_to_its_resource(user_of):
    user = user_of({"separate": {"/other": []}}, http={"aliases": ["/other"]})
    refused = user.ask(user.log_in(), url=f"{user.server.origin}/other")
    assert "another resource" in refused.headers["www-authenticate"]


def test_client_credentials_need_the_secret_in_the_registered_way(user_of):
    client = {
        "client_id": "known",
        "client_secret": "a+b",
        "token_endpoint_auth_method": "client_secret_basic",
    }
    user = user_of(issuer={"clients": client})
    assert user.ask(user.token("client_credentials", auth=("known", "a%2Bb"))).status_code == 200
    for wrong in ({"auth": ("known", "a+b")}, {"client_secret": "a+b"}, {}):
        assert user.token("client_credentials", **wrong)["error"] == "invalid_client"


def test_a_signed_assertion_works_once_and_only_with_the_right_key(user_of):
    key, stranger = jwk.ECKey.generate_key("P-256"), jwk.ECKey.generate_key("P-256")
    user = user_of(issuer={"clients": {"client_id": "known", "jwks": {"keys": [key.as_dict(private=False)]}}})
    claims = {
        "iss": "known",
        "sub": "known",
        "aud": user.server.origin,
        "exp": int(time.time()) + 600,
        "jti": "1",
    }

    def is_accepted(signer):
        return "access_token" in user.token(
            "client_credentials",
            client_id=None,
            client_assertion=jwt.encode({"alg": "ES256"}, claims, signer),
            client_assertion_type="urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        )

    assert [is_accepted(signer) for signer in (stranger, key, key)] == [False, True, False]


def test_a_client_document_is_served_and_no_other_is_looked_up(user_of, web):
    user = user_of(issuer={"client_documents": "{{mock.origin}}/client.json"})
    user.client_id = f"{user.server.origin}/client.json"
    assert web.get(user.client_id).json()["client_id"] == user.client_id
    assert "access_token" in user.redeem(user.authorize()["code"])
    assert user.authorize(client_id=f"{user.server.origin}/unknown.json") == {"page": 400}
    assert not user.server.journal.exchanges(path="/unknown.json")


def test_rules_change_the_redirect_and_the_tokens(user_of):
    user = user_of()
    user.server.on(endpoint="authorize", do=[{"merge": {"state": "forged"}}, {"omit": "iss"}])
    user.server.on(endpoint="token", do={"merge": {"expires_in": 1}})
    user.register()
    answer = user.authorize()
    assert (answer["state"], "iss" in answer) == ("forged", False)
    assert user.redeem(answer["code"])["expires_in"] == 1


def test_a_denied_login_goes_back_with_its_state(user_of):
    user = user_of(issuer={"consent": "deny", "clients": "known"})
    assert user.authorize().items() >= {"error": "access_denied", "state": "a b"}.items()


def test_given_tokens_work(user_of):
    user = user_of(issuer={"clients": "known"})
    tokens = vars(user.server.oauth.issue_tokens())
    assert (user.ask(tokens).status_code, user.ask(user.refresh(tokens)).status_code) == (200, 200)


@pytest.mark.parametrize("others", [{}, ELSEWHERE])
def test_an_issuer_that_does_not_exist_is_named(user_of, others):
    with pytest.raises(ValueError, match="names 'logon', but no such server"):
        user_of({"issuers": "logon"}, **others)
