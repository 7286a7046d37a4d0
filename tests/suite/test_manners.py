"""No legal manner of the reference client, alone or in a mix, is held against it."""

import random

import pytest

from mcp_sparring.adapter_check.check import check_adapter
from mcp_sparring.plugin.items import explanation
from reference.manners import all_manners
from reference.running import launch_of, running

MANNERS = all_manners()
SEEDS = range(6)


def mix(seed):
    chooser = random.Random(seed)
    shuffled = chooser.sample(sorted(MANNERS), len(MANNERS) * 2 // 3)
    # So that no manner is left out of all mixes by chance.
    shuffled += sorted(MANNERS)[seed :: len(SEEDS)]
    return sorted({MANNERS[name].instead_of or name: name for name in shuffled}.values())


def expect_no_accusation(runner, cases):
    runs = [runner.run(case) for case in cases]
    results = [result for run in runs for result in (run.result, *run.broken)]
    wrong = [
        f"{result.id} {explanation(result)}"
        for result in results
        if result.outcome == "error"
        or (result.outcome in ("failed", "blocked") and result.level in ("must", "safety"))
    ]
    assert not wrong, "\n\n".join(wrong)
    assert sum(result.outcome == "passed" for result in results) > len(cases) / 4


def one_of_each_check(runner, seed):
    cases = [case for case in runner.plan.cases if not runner.plan.lacks(case)]
    random.Random(seed).shuffle(cases)
    return list({case.check.id: case for case in cases}.values())


async def expect_a_sound_adapter(manners):
    results = []
    await check_adapter(launch_of(*manners), 5, results.append)
    assert len(results) > 5
    assert not [result for result in results if result.outcome != "passed"]


def test_the_mixes_hold_every_manner_that_has_no_rival():
    assert len(MANNERS) >= 20
    mixed = {name for seed in SEEDS for name in mix(seed)}
    assert not [name for name, manner in MANNERS.items() if name not in mixed and not manner.instead_of]


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_sample_of_cases_accuses_no_mix(seed):
    with running(*mix(seed)) as runner:
        expect_no_accusation(runner, one_of_each_check(runner, seed)[:20])


async def test_adapter_check_passes_a_client_that_prefixes_tool_names():
    await expect_a_sound_adapter(["prefixes-tools", "has-its-own-tools", "cancels-only-calls", "pings"])


#: Manners, and the outcomes of the cases that they bear on.
ROWS = {
    "serialises-calls pings renames-tools cancels-only-calls answers-slowly sets-a-log-level": {
        "stdio/matches-replies-by-id[stdio-2025-11-25]": "unsupported",
        "naming/reaches-name-with-dots[stdio-2025-11-25]": "passed",
        "pagination/reads-every-page[http-2026-07-28]": "passed",
        "cancellation/cancelled-call-returns[stdio-2025-11-25]": "passed",
        "cancellation/cancelled-listing-returns[stdio-2025-11-25]": "unsupported",
        "cancellation/given-up-initialize-is-not-cancelled[stdio-2025-11-25]": "unsupported",
        "messages/unknown-method-gets-an-error[stdio-2025-11-25]": "passed",
        "handshake/uses-only-declared-capabilities[stdio-2025-11-25]": "passed",
    },
    "takes-only-a-client-id gives-only-text fails-in-its-own-words warns-of-a-lost-page logs-bad-output": {
        "oauth/uses-a-given-client-id[http-2025-11-25]": "passed",
        "oauth/stops-without-pkce-in-oauth[http-2025-11-25]": "passed",
        "oauth/authenticates-by-basic[http-2025-11-25]": "unsupported",
        "http/header-names-ignore-case[http-2026-07-28]": "passed",
        "results/protocol-error-is-no-success[stdio-2025-11-25]": "passed",
        "pagination/error-on-a-later-page-is-told[stdio-2025-11-25]": "passed",
        "schemas/output-is-validated[stdio-2025-11-25]": "passed",
    },
    "takes-only-a-document insists-on-https lists-twice-at-once falls-back-late refuses-a-second-id": {
        "oauth/logs-in[http-2025-11-25]": "passed",
        "oauth/sends-resource[http-2025-11-25]": "passed",
        "oauth/falls-back-to-the-default-endpoints[http-2025-03-26]": "unsupported",
        "pagination/stops-without-a-cursor[stdio-2025-11-25]": "passed",
        "messages/old-error-code-means-nothing[http-2026-07-28]": "passed",
        "schemas/each-tool-has-its-own-schema[stdio-2025-11-25]": "passed",
    },
    "fails-in-its-own-words": {"schemas/unknown-dialect-is-refused[stdio-2025-11-25]": "unsupported"},
    "tries-sse-after-any-failure sets-a-long-result-aside is-persistent refuses-proto": {
        "handshake/leaves-at-version-ancient[http-2025-11-25]": "passed",
        "http/goes-on-when-notification-gets-500[http-2025-11-25]": "passed",
        "cancellation/initialized-times-out[http-2025-11-25]": "passed",
        "oversized/takes-a-result-of-1-mib[stdio-2025-11-25]": "passed",
        "oauth/survives-bad-answers-from-resource-metadata[http-2025-11-25]": "passed",
        "nulls/argument-arrives-named-like-object-keys[stdio-2025-11-25]": "passed",
    },
    "names-no-dialect": {"schemas/takes-inputs-of-zod[stdio-2025-11-25]": "passed"},
    "falls-back-late": {"http/survives-status-with-an-error[http-2026-07-28]": "passed"},
    "has-a-document-of-its-own": {
        "oauth/takes-issuer-metadata-with-documents-on-offer[http-2025-11-25]": "unsupported",
        "oauth/takes-issuer-metadata-with-every-field[http-2025-11-25]": "passed",
    },
    "is-a-finished-program does-not-detect-the-era": {
        "handshake/connects[stdio-2026-07-28]": "passed",
        "handshake/falls-back-at-400-empty[http-2026-07-28]": "unsupported",
        "stdio/matches-replies-by-id[stdio-2026-07-28]": "unsupported",
    },
    "has-a-client-for-each-era drops-deprecated-features initializes-with-its-newest-version "
    "fetches-a-challenge-of-its-own reorders-roots refuses-a-configured-accept": {
        "http/configured-accept[http-2025-11-25]": "observed",
        "features/relays-roots[stdio-2025-11-25]": "passed",
        "handshake/falls-back-on-stdio[stdio-2026-07-28]": "unsupported",
        "features/handlers-are-declared[stdio-2026-07-28]": "passed",
        "features/relays-sampling[stdio-2026-07-28]": "unsupported",
        "features/relays-sampling[stdio-2025-11-25]": "passed",
        "handshake/supports-the-version-it-offers[stdio-2025-11-25]": "passed",
        "oauth/client-credentials-may-be-refused[http-2025-11-25]": "passed",
    },
}


@pytest.mark.parametrize("manners", ROWS)
def test_a_manner_gets_its_due(manners):
    with running(*manners.split()) as runner:
        cases = runner.plan.catalogue.cases
        runs = {name: runner.run(cases[name]) for name in ROWS[manners]}
    assert {name: run.result.outcome for name, run in runs.items()} == ROWS[manners]
    assert not [rule.id for run in runs.values() for rule in run.broken if rule.level in ("must", "safety")]


@pytest.mark.slow
def test_a_slow_call_over_sse_is_made_in_the_revision_of_sse():
    with running("keeps-sse-to-its-revision") as runner:
        case = runner.plan.catalogue.cases["messages/slow-call-gets-its-time[http-2025-11-25]"]
        assert runner.run(case).result.outcome == "passed"


def test_a_duty_that_is_left_to_the_caller_passes_and_says_so():
    duties = {
        "http/expired-session-is-replaced[http-2025-11-25]": ["a new session"],
        "token-cache/registers-at-a-new-issuer-in-a-run[http-2026-07-28]": ["a new login"],
    }
    with running("leaves-the-session-to-its-caller", "leaves-a-new-issuer-to-its-caller") as runner:
        results = [runner.run(runner.plan.catalogue.cases[name]).result for name in duties]
    assert {each.id: each.left_to_caller for each in results if each.outcome == "passed"} == duties


def test_a_duty_is_not_left_by_a_signal_that_any_failure_gives():
    with running("leaves-the-session-to-its-caller", option=["defect=any-error-is-an-expiry"]) as runner:
        case = runner.plan.catalogue.cases["http/expired-session-is-replaced[http-2025-11-25]"]
        result = runner.run(case).result
    assert (result.outcome, result.expected) == ("failed", "a signal that no other failure gives")


@pytest.mark.slow
@pytest.mark.parametrize("manner", MANNERS)
def test_no_check_accuses_a_manner(manner):
    with running(manner) as runner:
        expect_no_accusation(runner, one_of_each_check(runner, manner))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_case_accuses_a_mix(seed):
    with running(*mix(seed)) as runner:
        expect_no_accusation(runner, [case for case in runner.plan.cases if not runner.plan.lacks(case)])


@pytest.mark.slow
@pytest.mark.parametrize("manners", [*([name] for name in MANNERS), *map(mix, SEEDS)], ids=" ".join)
async def test_adapter_check_passes(manners):
    await expect_a_sound_adapter(manners)
