"""DPoP, token exchange and JWT grants at the mock's authorization server."""

import secrets
import time

import pytest
from joserfc import jwk, jwt

from mcp_sparring_mock import ScriptError
from mcp_sparring_mock.oauth.dpop import digest
from mcp_sparring_mock.oauth.federation import ID_JAG, ID_TOKEN, JWT_BEARER, TOKEN_EXCHANGE
from mock.users import User, present

KEY, OTHER_KEY = (jwk.ECKey.generate_key("P-256") for _ in range(2))
APP = {"client_id": "app", "client_secret": "secret"}


def proof(url, key=KEY, header=(), **changes):
    claims = {"jti": secrets.token_hex(8), "htm": "POST", "htu": url, "iat": int(time.time())}
    own = {"alg": "ES256", "typ": "dpop+jwt", "jwk": key.as_dict(private=False)}
    return jwt.encode(own | dict(header), present(claims | changes), key)


class Holder:
    """A machine with a DPoP key."""

    def __init__(self, mock, web, dpop=True, issuer=True):
        auth = {"oauth": {"dpop": dpop}, "issuer": {"clients": APP, "dpop": issuer}}
        self.web, self.server = web, mock.http(auth=auth, revisions="2025-11-25")

    def redeem(self, **changes):
        url, form = self.server.oauth.token_endpoint, {"grant_type": "client_credentials", **APP}
        return self.web.post(
            url, data=form | {"resource": self.server.url}, headers={"dpop": proof(url, **changes)}
        )

    def use(self, token, scheme="DPoP", **changes):
        signed = proof(self.server.url, **{"ath": digest(token)} | changes)
        return self.web.put(self.server.url, headers={"authorization": f"{scheme} {token}", "dpop": signed})


#: The endpoint takes no PUT, and says so only to a request that it has let in.
ADMITTED = 405


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"htm": "GET"}, "htm"),
        ({"htu": "http://127.0.0.1:1/mcp"}, "htu"),
        ({"htu": ["a"]}, "htu"),
        ({"iat": 1}, "iat"),
        ({"jti": None}, "jti"),
        ({"jti": "used"}, "earlier"),
        ({"ath": None}, "ath"),
        ({"header": {"typ": "JWT"}}, "typ"),
        ({"header": {"jwk": KEY.as_dict(private=True)}}, "private key"),
        ({"header": {"jwk": OTHER_KEY.as_dict(private=False)}}, "its own jwk"),
        ({"key": OTHER_KEY}, "another DPoP key"),
        ({"scheme": "Bearer"}, "as Bearer"),
    ],
)
def test_a_bad_proof_is_refused(mock, web, changes, told):
    holder = Holder(mock, web)
    tokens = holder.redeem().json()
    assert tokens["token_type"] == "DPoP"
    assert holder.use(tokens["access_token"], htm="PUT", jti="used").status_code == ADMITTED
    refusal = holder.use(tokens["access_token"], **{"htm": "PUT"} | changes)
    assert refusal.status_code == 401
    assert refusal.headers["www-authenticate"].startswith("DPoP ")
    assert told in refusal.headers["www-authenticate"]


@pytest.mark.parametrize(
    "rubbish", ["", "a.b.c", "e30.e30.", "W10.W10.AA", "eyJhbGciOiJFUzI1NiIsImp3ayI6NX0.e30.AA"]
)
def test_rubbish_is_no_proof(mock, web, rubbish):
    url = Holder(mock, web).server.oauth.token_endpoint
    answer = web.post(url, data={"grant_type": "client_credentials", **APP}, headers={"dpop": rubbish})
    assert answer.json()["error"] == "invalid_dpop_proof"


def test_each_server_has_a_nonce_of_its_own(mock, web):
    holder = Holder(mock, web, {"nonce": "required"}, {"nonce": "required"})
    first = holder.redeem()
    assert first.json()["error"] == "use_dpop_nonce"
    token = holder.redeem(nonce=first.headers["dpop-nonce"]).json()["access_token"]
    nonce = holder.use(token, htm="PUT", nonce=first.headers["dpop-nonce"]).headers["dpop-nonce"]
    assert holder.use(token, htm="PUT", nonce=nonce).status_code == ADMITTED
    holder.server.oauth.renew_nonces()
    assert "use_dpop_nonce" in holder.use(token, htm="PUT", nonce=nonce).headers["www-authenticate"]


def test_optional_dpop_lets_a_bearer_token_in(user_of):
    user = user_of({"dpop": {"required": False}})
    assert ", DPoP algs=" in user.ask().headers["www-authenticate"]
    assert user.ask(user.log_in()).status_code == 200


def test_a_code_is_bound_to_the_key_that_the_login_named(user_of):
    user = user_of({"dpop": {"required": False}})
    assert "another DPoP key" in user.log_in(dpop_jkt=KEY.thumbprint())["error_description"]


def federation(mock, provides):
    servers = {"signer": {"auth": {"issuer": {"provides": provides, "clients": APP}}}}
    server = mock.http(auth={"oauth": True, "issuer": {"trusts": "signer", "clients": APP}}, servers=servers)
    return server, server.servers["signer"]


def test_a_sign_on_leads_to_a_token(mock, web):
    server, provider = federation(mock, "identity")
    person = User(web, provider)
    person.register()
    code = person.authorize(scope="openid", nonce="n", resource=None)["code"]
    id_token = person.redeem(code, resource=None)["id_token"]
    keys = jwk.KeySet.import_key_set(web.get(provider.oauth.token_endpoint.replace("token", "jwks")).json())
    assert jwt.decode(id_token, keys).claims["nonce"] == "n"

    def exchange(id_token, audience=server.oauth.issuer):
        form = {"grant_type": TOKEN_EXCHANGE, "requested_token_type": ID_JAG, "audience": audience, **APP}
        form |= {"subject_token": id_token, "subject_token_type": ID_TOKEN, "resource": server.url}
        return web.post(provider.oauth.token_endpoint, data=form).json()

    def redeem(grant, **client):
        form = {"grant_type": JWT_BEARER, "assertion": grant, **client}
        return web.post(server.oauth.token_endpoint, data=form).json()

    assert exchange(id_token)["error"] == "invalid_grant", "it is another client's"
    id_token = provider.oauth.id_token("app")
    grant = exchange(id_token)["access_token"]
    assert jwt.decode(grant, keys).header["typ"] == "oauth-id-jag+jwt"
    assert User(web, server).ask(redeem(grant, **APP)).status_code == 200
    assert redeem(grant)["error"] == "invalid_client"
    for wrong in (id_token, exchange(id_token, "https://other.example")["access_token"]):
        assert redeem(wrong, **APP)["error"] == "invalid_grant"


def test_a_workload_needs_no_client_and_its_jwt_can_expire(mock, web):
    server, platform = federation(mock, "workload")
    url = server.oauth.token_endpoint
    given = web.get(
        platform.oauth.token_endpoint.replace("token", "workload"), params={"audience": url}
    ).json()
    form = {"grant_type": JWT_BEARER, "resource": server.url, **given}
    assert User(web, server).ask(web.post(url, data=form).json()).status_code == 200
    platform.oauth.expire_tokens()
    assert "expired" in web.post(url, data=form).json()["error_description"]
    with pytest.raises(ValueError, match="provides: identity"):
        platform.oauth.id_token("app")


def test_only_a_signer_can_be_trusted(mock):
    with pytest.raises(ScriptError, match="no such server signs JWTs"):
        federation(mock, None)


def test_a_client_assertion_names_its_audience_exactly(mock, web):
    client = {"client_id": "app", "jwks": {"keys": [KEY.as_dict(private=False)]}}
    server = mock.http(auth={"oauth": True, "issuer": {"clients": client}})

    def redeem(audience):
        claims = present({"iss": "app", "sub": "app", "aud": audience, "exp": int(time.time()) + 60})
        form = {"grant_type": "client_credentials", "resource": server.url}
        form["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        form["client_assertion"] = jwt.encode({"alg": "ES256"}, claims, KEY)
        return web.post(server.oauth.token_endpoint, data=form).json()

    for right in (server.oauth.issuer, ["other", server.oauth.token_endpoint]):
        assert "access_token" in redeem(right)
    for wrong in (server.oauth.issuer + "/", None):
        assert f"has the aud {wrong}," in redeem(wrong)["error_description"]
