"""The serve command of a failure serves the very server on which the client failed."""

import re
import shlex
import threading
from dataclasses import replace
from itertools import pairwise

import pytest

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue import matches
from mcp_sparring.serving.source import script_of
from mcp_sparring.suite import results
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.profiles import Profile
from mcp_sparring.suite.replica import serve_commands
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.oauth.controls import OAuthControls
from mcp_sparring_mock.revisions import LEGACY
from reference.defects import all_defects
from reference.running import running

DEFECTS = {
    check: defect
    for check in load_catalogue().checks.values()
    for defect in reversed(all_defects().values())
    if any(matches(pattern, check.id) for pattern in defect.proves)
}
#: A rule from the start, a late one with an expiry, a change of the lists, a `where`, and a second server.
QUICK = [
    "oauth/parses-a-challenge-after-another-scheme",
    "token-cache/parallel-calls-share-a-refresh",
    "caching/zero-ttl-is-stale",
    "oauth/login-outlives-an-outage-with-503",
    "oauth/dpop-proof-stays-at-its-origin",
]
LEFT_OUT = {
    "features/outlives-a-subscription": "No rule can act while a subscription is open and no request comes.",
    "oauth/enterprise-outlives-a-token": "No rule can end the JWTs of a signer that gets no request.",
    "oauth/workload-outlives-a-token": "No rule can end the JWTs of a signer that gets no request.",
    "http/listening-waits-for-retry": "The check learns from its own handler how long the client must wait.",
}


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        runner.patience = 0.3
        yield runner


def script_served_by(command):
    words = shlex.split(command)[2:]
    flags = dict(pairwise(words))
    revisions = [flags["--revision"]] if "--revision" in flags else []
    return script_of("" if words[0].startswith("--") else words[0], flags.get("--set"), revisions)


def on_scripts(body, scripts):
    """The check, which now gets these scripts for its servers, and can do nothing to them but open gates."""
    serve, do = Bench.serve, MockServer.do

    def for_rules_only(control):
        return lambda *given, **more: (
            threading.current_thread() is threading.main_thread() or control(*given, **more)
        )

    async def powerless(bench):
        left = iter(scripts)

        def serve_the_next(bench, *_, transport=None, name="main", **__):
            if script := next(left):
                return serve(bench, script, transport=transport, name=name, knows_client=False)
            # It is part of an earlier script.
            return next(server for server in bench.mock.servers if server.name == name)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Bench, "serve", serve_the_next)
            patch.setattr(MockServer, "on", lambda *_, **__: None)
            patch.setattr(MockServer, "do", lambda server, *_: do(server, {"delay": 0}))
            for name in (
                "expire_tokens",
                "revoke_tokens",
                "forget_clients",
                "swap_issuer",
                "renew_nonces",
                "add_client",
            ):
                patch.setattr(OAuthControls, name, for_rules_only(getattr(OAuthControls, name)))
            return await body(bench)

    return powerless


@pytest.mark.parametrize(
    "check",
    [
        pytest.param(c, id=c.id, marks=() if c.id in QUICK else pytest.mark.slow)
        for c in DEFECTS
        if not (c.policy or c.judge or "model" in c.needs)
    ],
)
def test_the_defect_fails_alike_on_the_served_script(runner, monkeypatch, check):
    if check.id in LEFT_OUT:
        pytest.skip(LEFT_OUT[check.id])
    defect, stories = DEFECTS[check], []
    cases = [case for case in check.cases if defect.shows_on(case.transport, case.revision)]
    case = max(cases, key=lambda case: (case.revision == LEGACY, case.revision, case.transport == "stdio"))
    case = replace(case, check=replace(check, after=(), foundation=False))
    runner.plan.options, runner.plan.profile = {"defect": defect.name}, Profile()
    monkeypatch.setattr(
        results, "serve_commands", lambda *given: stories.append(given[0]) or serve_commands(*given)
    )
    runner.forget()
    first, story = runner.run(case).result, stories[0]
    commands = serve_commands(story, case.revision, story.served)
    assert set((first.serve or "").splitlines()) <= set(commands.values())
    if not any("--set" in command for command in commands.values()) and check.id not in QUICK:
        return
    body = on_scripts(
        check.body, [each in commands and script_served_by(commands[each]) for each in story.served]
    )
    again = runner.run(replace(case, check=replace(case.check, body=body))).result
    assert again.outcome == "failed", f"{commands.values()}\n{again.message}"
    assert numbers_aside(again.message) == numbers_aside(first.message), commands.values()


def numbers_aside(message):
    return re.sub(r"[0-9a-f]{6,}|\d+", "", message)[:100]
