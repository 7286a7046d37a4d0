"""Logins for a further scope: asked for in other words, repeated, and failing."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.login_steps import login_check
from mcp_sparring.bench.logins import User, call, logins, try_call
from mcp_sparring_mock import Entry, Exchange, MockServer
from mcp_sparring_mock.revisions import LEGACY

_STEPS_UP, _KEEPS = "oauth/steps-up", "oauth/step-up-keeps-unlisted-scopes"
_CHALLENGES = {
    "terse": 'Bearer scope="files:read files:write",error=insufficient_scope',
    "wordy": (
        'Bearer realm="files", error_description="A token with scope=files:read cannot write, sorry", '
        'error="insufficient_scope", error_uri="{{mock.origin}}/help", scope="files:read files:write"'
    ),
}
_FAILURES: dict[str, dict[str, Any]] = {
    "denied": {"endpoint": "authorize", "do": [{"omit": "code"}, {"merge": {"error": "access_denied"}}]},
    "refused-at-its-code": {
        "endpoint": "token",
        "params": {"grant_type": "authorization_code"},
        "do": [{"status": 400}, {"result": {"error": "invalid_grant"}}],
    },
}


def _expect_scopes_kept(server: MockServer, *scopes: str) -> None:
    """The last of them is the new one."""
    wider = [login for login in logins(server.journal) if scopes[-1] in login.query.get("scope", "")]
    expect(wider, f"The client starts no login for {scopes[-1]}.", missing="an authorization request for it")
    expect(
        set(scopes) <= set(wider[0].query["scope"].split()),
        "The step-up drops a scope that the client had.",
        expected=" ".join(scopes),
        entry=wider[0],
    )


@login_check(spec="auth-step-up", each=_CHALLENGES, revisions=LEGACY, after=_STEPS_UP)
async def steps_up_when_the_challenge_is(bench: Bench, header: str) -> None:
    """The 403's challenge is {each}, and points to no metadata. The client should get the scope, and call."""

    def is_write(entry: Entry) -> bool:
        return isinstance(entry, Exchange) and b'"write"' in entry.body

    server = bench.serve("oauth/step-up")
    client = await User(bench).use(server)
    server.on(endpoint="mcp", where=is_write, nth=1, do={"headers": {"www-authenticate": header}})
    await call(client, "write")


@login_check(spec="auth-step-up", revisions=LEGACY, after=_STEPS_UP)
async def steps_up_again(bench: Bench) -> None:
    """After one step-up, another tool needs yet another scope. The client should get that one too."""
    client = await User(bench).use(bench.serve("oauth/two-step-ups"))
    for tool in ("write", "share"):
        await call(client, tool)


@login_check(spec="auth-scope-union", after=(_KEEPS, "oauth/steps-up-again"))
async def step_up_keeps_the_scopes_of_a_step_up(bench: Bench) -> None:
    """Two 403s in turn name one scope each. The last login should ask for all that the client has had."""
    server = bench.serve("oauth/two-step-ups")
    client = await User(bench).use(server)
    for tool in ("write", "share"):
        await try_call(client, tool)
    _expect_scopes_kept(server, "files:read", "files:write", "files:share")


@login_check(spec="auth-scope-union", needs=["token-cache"], after=(_KEEPS, "token-cache/logs-in-once"))
async def step_up_keeps_stored_scopes(bench: Bench) -> None:
    """A token's answer leaves out `scope`, as it may. The next client's step-up should still keep it."""
    server, user = bench.serve("oauth/two-step-ups"), User(bench)
    server.on(endpoint="token", do={"omit": "scope"})
    await user.run(server)
    await try_call(user.open(server), "write")
    _expect_scopes_kept(server, "files:read", "files:write")


@login_check(
    safety="One tool that the user may not use would log them out of all the others.",
    each=_FAILURES,
    needs=["token-cache"],
    revisions=LEGACY,
    after=(_STEPS_UP, "token-cache/logs-in-once"),
)
async def login_outlives_a_step_up_that_is(bench: Bench, rule: dict[str, Any]) -> None:
    """A login for a further scope is {each}. The first token is still good: the next client must use it."""
    server, user, failing = bench.serve("oauth/step-up"), User(bench), True
    client = await user.use(server)
    server.on(where=lambda _: failing, **rule)
    await try_call(client, "write")
    await attempt(client.close())
    failing, earlier = False, len(logins(server.journal))
    require(earlier > 1, "the client starts a step-up")
    await user.run(server)
    for login in logins(server.journal)[earlier:]:
        message = "The client gave up its tokens, though nobody had refused them."
        expect(False, message, expected="the first token, and no new login", entry=login)
