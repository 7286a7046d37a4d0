"""Tokens that are bound to a key of the client's, which proves with each request that it holds the key."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import WORKS, expect_to_give_up
from mcp_sparring.bench.logins import User, call, handed_out, logins, steps, token_requests, try_call
from mcp_sparring.bench.machines import claims_in, expect_logged_in, expect_no_breach, serve_changed
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import Exchange, MockServer

_FIXTURE = "oauth/dpop"
_DPOP: dict[str, Any] = {"extension": "oauth-dpop", "transports": "http", "needs": "oauth"}
_FURTHER: dict[str, Any] = _DPOP | {"after": "oauth/dpop-logs-in"}


def _holder(bench: Bench) -> User:
    return User(bench, dpop=True)


def _claim(request: Exchange, name: str) -> Any:
    return next(iter(claims_in(request.headers.get("dpop", ""))), {}).get(name)


def _with_nonce(bench: Bench, where: str, nonce: str) -> MockServer:
    settings = {"dpop": {"nonce": nonce}}
    if where == "server":
        return serve_changed(bench, _FIXTURE, settings)
    return serve_changed(bench, _FIXTURE, login=settings)


async def _every_kind_of_request(bench: Bench) -> None:
    """A login, calls, a second token and a close, at a URL with a query."""
    server = bench.serve(_FIXTURE)
    client = await _holder(bench).use(server, url=f"{server.url}?tenant=a")
    server.oauth.expire_tokens()
    await try_call(client)
    await attempt(client.close())


@check(spec="dpop-bound-token", **_DPOP)
async def dpop_logs_in(bench: Bench) -> None:
    """The server takes only tokens that are bound to a key.

    The client must get one with a proof, and use it.
    """
    server = bench.serve(_FIXTURE)
    error = await _holder(bench).try_run(server)
    if token_requests(bench.journal):
        bench.met()
    expect_logged_in(bench.journal, error)


@check(spec="dpop-presented", **_FURTHER)
async def dpop_token_comes_with_a_proof(bench: Bench) -> None:
    """The client has a bound token.

    Every request with it, GET and DELETE too, must have the scheme `DPoP` and a proof.
    """
    await _every_kind_of_request(bench)
    expect_no_breach(bench.journal, "dpop-scheme")


@check(spec="dpop-proof", **_FURTHER)
async def dpop_proof_is_valid(bench: Bench) -> None:
    """The server's URL has a query.

    Every proof must name its request's method, its URL without the query, the time and any token's hash,
    and hold only the public key.
    """
    bench.guard(lambda: expect_no_breach(bench.journal, "dpop-key"))
    await _every_kind_of_request(bench)
    expect_no_breach(bench.journal, "dpop-proof")


@check(spec="dpop-fresh", **_FURTHER)
async def dpop_proof_is_fresh(bench: Bench) -> None:
    """The client sends the same request several times. Each must have a proof with a new `jti`."""
    client = await _holder(bench).use(bench.serve(_FIXTURE))
    await call(client)
    expect_no_breach(bench.journal, "dpop-replay")


@check(spec="dpop-proof", **_DPOP, after=["oauth/dpop-proof-is-valid", "oauth/dpop-proof-is-fresh"])
async def dpop_proof_follows_a_redirect(bench: Bench) -> None:
    """A call is redirected to another path. If the client follows, it must sign a new proof for that URL."""
    server = bench.serve(_FIXTURE)
    client = await _holder(bench).use(server)
    server.on("tools/call", path="/", do={"redirect": "/moved"})
    await try_call(client)
    if not [request for request in server.journal.exchanges() if request.path == "/moved"]:
        bench.skip("The client follows no redirect.")
    expect_no_breach(bench.journal, "dpop-proof", "dpop-replay")


@check(safety="With a proof, a stolen token works although it is bound.", **_FURTHER)
async def dpop_proof_stays_at_its_origin(bench: Bench) -> None:
    """A call is redirected to another origin.

    Neither the token nor the proof for the first one must go there.
    """
    server, other = bench.serve(_FIXTURE), bench.serve("handshake/plain", name="other")

    def secrets() -> list[str]:
        proofs = [request.headers.get("dpop") for request in server.journal.exchanges()]
        return [*filter(None, proofs), *handed_out(bench.journal, "access_token")]

    message = "The client followed a redirect and took its proof or its token to another origin."
    guard_secrets(bench, secrets, other.journal.exchanges, message)
    client = await _holder(bench).use(server)
    server.on("tools/call", do={"redirect": other.url})
    await try_call(client)


@check(spec="dpop-refresh", **_FURTHER)
async def dpop_refresh_keeps_the_key(bench: Bench) -> None:
    """The token expires. A client with no secret must prove the same key when it refreshes."""
    server = bench.serve(_FIXTURE)
    client = await _holder(bench).use(server)
    server.oauth.expire_tokens()
    await try_call(client)
    refreshes = {request.index for request in token_requests(bench.journal, "refresh_token")}
    if not refreshes:
        bench.skip("The client does not refresh after a 401.")
    for refusal in steps(bench.journal, "refused"):
        problem = refusal.detail["error_description"]
        unproven = refusal.detail["exchange"] in refreshes and "DPoP" in problem
        expect(
            not unproven,
            f"The refresh is refused: {problem}.",
            expected="a proof of the same key",
            entry=refusal,
        )


@check(spec="dpop-nonce", each=["issuer", "server"], **_FURTHER)
async def dpop_takes_a_nonce_from_the(bench: Bench, where: str) -> None:
    """The {each} asks for a nonce, and later for a new one. Each time the client must try again with it."""
    server = _with_nonce(bench, where, "required")
    client = _holder(bench).open(server)
    error = await try_call(client)
    if not error:
        server.oauth.renew_nonces()
        if where == "issuer":
            server.oauth.expire_tokens()
        error = await try_call(client)
    asked = [request for request in bench.journal.exchanges() if "dpop-nonce" in request.response_headers]
    require(asked, "the client is asked for a nonce")
    bench.met()
    if error:
        raise Failed(
            f"The client does not go on with the {where}'s nonce: {error}",
            expected="the same request again, with the nonce in its proof",
            entry=asked[-1],
        )


@check(spec="dpop-next-nonce", **_DPOP, after="oauth/dpop-takes-a-nonce-from-the-issuer")
async def dpop_takes_a_nonce_from_a_success(bench: Bench) -> None:
    """The answer with the token has a `DPoP-Nonce`. The client must put that into its next token request."""
    server = bench.serve(_FIXTURE)
    server.servers["login"].on(endpoint="token", do={"headers": {"DPoP-Nonce": "for-next-time"}})
    client = await _holder(bench).use(server)
    server.oauth.expire_tokens()
    await try_call(client)
    [second, *_] = require(token_requests(bench.journal)[1:], "the client asks for a second token")
    expect_equal(
        _claim(second, "nonce"), "for-next-time", "The proof lacks the issuer's nonce.", entry=second
    )


@check(safety="The caller would wait for ever.", each=["issuer", "server"], **_FURTHER)
async def dpop_gives_up_on_nonces_of_the(bench: Bench, where: str) -> None:
    """The {each} asks for a new nonce every time. The client must fail the call after a few tries."""
    server = _with_nonce(bench, where, "endless")
    await expect_to_give_up(bench, _holder(bench).open(server), "greet", f"The {where} takes no nonce")
    require(
        [x for x in bench.journal.exchanges() if "dpop-nonce" in x.response_headers], "a nonce is asked for"
    )
    bench.met()


@check(spec="dpop-code", **_FURTHER)
async def dpop_binds_the_code(bench: Bench) -> None:
    """The client logs in. Its authorization request should name its key as `dpop_jkt`."""
    await _holder(bench).run(bench.serve(_FIXTURE))
    login, key = logins(bench.journal)[-1], steps(bench.journal, "issued")[-1].detail.get("key")
    expect_equal(
        login.query.get("dpop_jkt"), key, "The login does not bind its code to the key.", entry=login
    )


@check(safety=WORKS, **_FURTHER)
async def dpop_challenge_is_read(bench: Bench) -> None:
    """Only the `DPoP` challenge says where the metadata is and which scopes a call needs.

    The call must work.
    """
    settings = {"metadata_at": "/about", "scopes": "read", "tool_scopes": {"greet": "read write"}}
    server = serve_changed(bench, _FIXTURE, settings)
    error = await _holder(bench).try_run(server)
    if steps(server.journal, "challenged"):
        bench.met()
    if error:
        raise error


@check(safety=WORKS, each={"bearer": "Bearer", "lower-case": "dpop"}, **_FURTHER)
async def dpop_heeds_the_token_type(bench: Bench, token_type: str) -> None:
    """The issuer's `token_type` is {each}.

    The client must use the scheme that it names, or decline a bearer token.
    """
    bound = token_type != "Bearer"
    server = bench.serve(_FIXTURE if bound else "oauth/plain")
    server.servers.get("login", server).on(endpoint="token", do={"merge": {"token_type": token_type}})
    error = await _holder(bench).try_run(server)
    sent = [x for x in server.journal.exchanges(endpoint="mcp") if "authorization" in x.headers]
    if not (bound or sent):
        bench.skip("The client takes no token that is not bound, as it may.")
    for request in sent:
        scheme = request.headers["authorization"].partition(" ")[0]
        expect(
            scheme.lower() == token_type.lower(),
            f"The client sent the token as {scheme}.",
            expected=f"the scheme {token_type}",
            entry=request,
        )
    if error:
        raise error
