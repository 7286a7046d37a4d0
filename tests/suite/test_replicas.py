"""The serve command of a failure serves the very server on which the client failed."""

import shlex
import threading
from dataclasses import replace

import pytest

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue import matches
from mcp_sparring.serving.source import script_of
from mcp_sparring.suite import results
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.profiles import Profile
from mcp_sparring.suite.replica import serve_command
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
#: A rule from the start, a late one with an expiry, a change of the lists, a handler, and a `where`.
QUICK = [
    "oauth/parses-a-challenge-after-another-scheme",
    "token-cache/parallel-calls-share-a-refresh",
    "caching/zero-ttl-is-stale",
    "oauth/login-outlives-an-outage-with-503",
]
#: What they do unasked goes to an open subscription, which no rule of a script can reach at that moment.
BEYOND_A_SCRIPT = ["features/notification-finds-its-subscription"]


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        runner.patience = 0.3
        yield runner


def script_served_by(command):
    words = shlex.split(command)[2:]
    flags = dict(zip(words, words[1:], strict=False))
    revisions = [flags["--revision"]] if "--revision" in flags else []
    return script_of("" if words[0].startswith("--") else words[0], flags.get("--set"), revisions)


def take_the_servers_out_of_the_checks_hands(monkeypatch, scripts):
    serve, do = Bench.serve, MockServer.do

    def serve_the_next(bench, *_, transport=None, name="main", **__):
        return serve(bench, scripts.pop(0), transport=transport, name=name, knows_client=False)

    def for_rules_only(control):
        return lambda *given, **more: (
            threading.current_thread() is threading.main_thread() or control(*given, **more)
        )

    monkeypatch.setattr(Bench, "serve", serve_the_next)
    monkeypatch.setattr(MockServer, "on", lambda *_, **__: None)
    monkeypatch.setattr(MockServer, "do", lambda server, *_: do(server, {"delay": 0}))
    for name in ("expire_tokens", "revoke_tokens", "forget_clients", "swap_issuer", "add_client"):
        monkeypatch.setattr(OAuthControls, name, for_rules_only(getattr(OAuthControls, name)))


@pytest.mark.parametrize(
    "check",
    [
        pytest.param(c, id=c.id, marks=() if c.id in QUICK else pytest.mark.slow)
        for c in DEFECTS
        if not c.policy
    ],
)
def test_the_defect_fails_alike_on_the_served_script(runner, monkeypatch, check):
    defect, stories = DEFECTS[check], []
    cases = [case for case in check.cases if defect.shows_on(case.transport, case.revision)]
    case = max(cases, key=lambda case: (case.revision == LEGACY, case.revision, case.transport == "stdio"))
    case = case if check.judge else replace(case, check=replace(check, after=()))
    runner.plan.options, runner.plan.profile = {"defect": defect.name}, Profile()
    monkeypatch.setattr(
        results, "serve_command", lambda *given: stories.append(given[1]) or serve_command(*given)
    )
    runner.forget()
    first = runner.run(case).result
    commands = [serve_command(each, story, case.revision) for story in stories[:1] for each in story.served]
    assert set((first.serve or "").splitlines()) <= set(commands)
    if not any("--set" in command for command in commands) and check.id not in QUICK:
        return
    take_the_servers_out_of_the_checks_hands(monkeypatch, list(map(script_served_by, commands)))
    # The style of login is known by now, and finding it out would serve a script of its own.
    runner._trials.clear()
    again = runner.run(case).result
    assert (again.outcome, again.cause) == ("failed", first.cause), f"{commands}\n{again.message}"
