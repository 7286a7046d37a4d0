"""Every check passes on the reference client, and fails on one of its defects."""

import random
from dataclasses import replace

import pytest

from mcp_sparring.catalogue import matches
from mcp_sparring.plugin.items import explanation
from mcp_sparring.report.result import CALLER
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.profiles import Profile
from mcp_sparring.suite.steps import NOT_KEPT
from mcp_sparring_mock.revisions import LEGACY
from reference.defects import all_defects
from reference.running import running, running_agent

CATALOGUE = load_catalogue()
PROOFS = [
    (check, defect)
    for check in CATALOGUE.checks.values()
    for defect in all_defects().values()
    if any(matches(pattern, check.id) for pattern in defect.proves)
]
#: The quick tests try one of the checks that a defect proves. `nox -s slow` tries the rest.
FIRST_PROVED = {defect.name: check for check, defect in reversed(PROOFS)}
#: The reference client has no timer shorter than this that a check would sit through.
PATIENCE_WITH_DEFECT = 0.3


@pytest.fixture(scope="module")
def library():
    with running() as runner:
        yield runner


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with running_agent(tmp_path_factory.mktemp("agent")) as runner:
        yield runner


@pytest.fixture
def runner(request, check):
    return request.getfixturevalue(
        "agent" if "model" in CATALOGUE.checks.get(check, check).needs else "library"
    )


def run(runner, case, policies=None, defect=""):
    behave = ",".join(f"{name}={value}" for name, value in (policies or {}).items())
    runner.plan.options = {"defect": defect, "behave": behave}
    if hasattr(runner, "defect_file"):
        runner.defect_file.write_text(defect)
    runner.plan.profile = Profile(dict(policies or {}))
    runner.patience = PATIENCE_WITH_DEFECT if defect else runner.plan.patience
    if defect or policies or getattr(runner, "changed", False):
        runner.forget()
    runner.changed = bool(defect or policies)
    return runner.run(case)


def expect_right(runner, cases):
    runs = [run(runner, case) for case in cases]
    wrong = [r.result for r in runs if r.result.outcome in ("failed", "blocked", "error")]
    wrong += [breach for r in runs for breach in r.broken]
    assert not wrong, f"{wrong[0].id} {explanation(wrong[0])}"
    return {r.result.outcome for r in runs}


def expect_evidence(result):
    """It must convince a reader who does not have our source."""
    told = f"{result.id} {explanation(result)}"
    assert result.expected, told
    assert result.actual, told
    [at] = [number for number, step in enumerate(result.journal) if step.marked]
    fault = result.journal[at]
    assert fault.missing or fault.sender == "client", told
    assert NOT_KEPT not in fault.text, told
    assert any(step.provokes for step in result.journal[:at]), told
    assert all(step.sender != "client" for step in result.journal if step.provokes), told
    assert result.serve or all(step.server == CALLER for step in result.journal), told


def current(check):
    return [case for case in check.cases if case.revision >= LEGACY or case.transport == "sse"] or check.cases


@pytest.mark.parametrize("check", CATALOGUE.checks)
def test_the_right_client_passes(runner, check):
    check = CATALOGUE.checks[check]
    outcomes = set()
    for case in random.Random(check.id).sample(current(check), len(current(check))):
        if (outcomes := expect_right(runner, [case])) != {"unsupported"}:
            break
    # A policy may have nothing to observe until a profile changes the client.
    assert outcomes & {"passed", "observed"} or (check.policy and check.policy.profiles)


@pytest.mark.slow
@pytest.mark.parametrize("check", CATALOGUE.checks)
def test_the_right_client_passes_every_case(runner, check):
    check = CATALOGUE.checks[check]
    outcomes = expect_right(runner, check.cases)
    assert outcomes <= {"passed", "observed", "unsupported"}


@pytest.mark.parametrize(
    ("check", "defect"),
    [
        pytest.param(c, d, id=f"{c.id}:{d.name}", marks=() if FIRST_PROVED[d.name] is c else pytest.mark.slow)
        for c, d in PROOFS
    ],
)
def test_the_defect_fails(runner, check, defect):
    cases = [case for case in check.cases if defect.shows_on(case.transport, case.revision)]
    case = max(cases, key=lambda case: (case.revision == LEGACY, case.revision, case.transport == "stdio"))
    # Its own assertion must see the defect, even where a more basic check would report it first.
    if check.after and not check.judge:
        case = replace(case, check=replace(check, after=()))
    result = run(runner, case, defect.policies, defect.name).result
    assert result.outcome == "failed", f"{result.id} {explanation(result)}"
    assert result.level == case.level, f"it fails beside the point: {explanation(result)}"
    expect_evidence(result)
    if check.policy:
        assert run(runner, case, defect.policies).result.outcome == "passed", (
            "it fails without the defect too"
        )


def test_evidence_shows_a_handshake_that_fails_after_a_login(library):
    case = CATALOGUE.cases["token-cache/answer-outlives-a-token[sse-2024-11-05]"]
    case = replace(case, check=replace(case.check, after=()))
    result = run(library, case, defect="blank-line-ends-the-stream").result
    [cue] = [step for step in result.journal if step.provokes]
    assert "event: endpoint" in cue.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "check"),
    [(p, check.id) for check in CATALOGUE.checks.values() if check.policy for p in check.policy.profiles],
)
def test_the_right_client_can_keep_each_profile(runner, profile, check):
    results = [
        run(runner, case, CATALOGUE.profiles[profile]).result for case in current(CATALOGUE.checks[check])
    ]
    wrong = [result for result in results if result.outcome not in ("passed", "unsupported")]
    assert not wrong, f"{wrong[0].id} {explanation(wrong[0])}"
    assert any(result.outcome == "passed" for result in results)


def test_every_check_has_a_proof():
    assert not CATALOGUE.checks.keys() - {check.id for check, _ in PROOFS}


def test_every_defect_names_real_checks():
    patterns = [pattern for defect in all_defects().values() for pattern in defect.proves]
    assert not [p for p in patterns if not any(matches(p, check) for check in CATALOGUE.checks)]


def test_every_check_rests_on_real_checks():
    assert not {name for check in CATALOGUE.checks.values() for name in check.after} - CATALOGUE.checks.keys()
