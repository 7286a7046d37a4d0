"""The one function that decides an outcome, as a table."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.suite.decide import Decision, decide, rests_on
from mcp_sparring.suite.facts import FAULTS, Ending, Facts, Kind
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.traffic_rules import RuleFinding

CATALOGUE = load_catalogue()
MUST, SHOULD, SAFETY, RULE, CONNECTS, OPTIONAL = (
    CATALOGUE.cases[f"{check}[stdio-2025-11-25]"]
    for check in (
        "messages/unknown-method-gets-an-error",
        "pagination/reads-every-page",
        "stdio/matches-replies-by-id",
        "messages/fit-the-schema",
        "handshake/connects",
        "cancellation/cancelled-call-returns",
    )
)
POLICY = CATALOGUE.cases["pagination/who-pages[stdio-2025-11-25]"]
MISSED = {"missed_stimulus": "It never came."}


def facts(kind, harm=None, trait=None, **more):
    return Facts(Ending(kind, "What happened.", harm=harm, trait=trait and Trait(trait)), **more)


def told(case, decision):
    """Such as `failed must hang` or `unsupported exempt`."""
    failed = decision.outcome == "failed"
    words = [decision.outcome, failed and (decision.level or case.level), failed and decision.harm]
    return " ".join(filter(None, [*words, decision.exempt and "exempt", decision.trait]))


def test_the_cases_of_the_tables_have_their_levels():
    assert [case.level for case in (MUST, SHOULD, SAFETY, POLICY)] == ["must", "should", "safety", "policy"]


@pytest.mark.parametrize(
    ("case", "seen", "outcome"),
    [
        (MUST, facts("finished"), "passed"),
        (MUST, facts("failed"), "failed must"),
        (SHOULD, facts("failed"), "failed should"),
        (MUST, facts("broke"), "error"),
        # A legal server must work.
        (SAFETY, facts("client-error", "unusable"), "failed safety unusable"),
        (POLICY, facts("client-error", "unusable"), "failed safety unusable"),
        (POLICY, facts("client-error", server_at_fault=True), "observed error"),
        # A pass needs a provocation.
        (MUST, facts("finished", **MISSED), "unsupported"),
        (MUST, facts("unprovoked", **MISSED), "unsupported"),
        (OPTIONAL, facts("unprovoked", **MISSED), "unsupported exempt"),
        (MUST, facts("exempt"), "unsupported exempt"),
        (MUST, facts("unable"), "unsupported"),
        (MUST, facts("hang", "hang", **MISSED), "failed safety hang"),
        (MUST, facts("client-error", contacted=False, **MISSED), "error"),
        (CONNECTS, facts("finished", contacted=False, **MISSED), "error"),
        # Waiting.
        (SAFETY, facts("hang", "hang", timeout="fired"), "failed safety delay"),
        (SAFETY, facts("hang", "hang", timeout="fired", no_default_timeout=True), "failed safety hang"),
        (SAFETY, facts("hang", "hang", timeout="outlasted"), "failed safety hang"),
        (SAFETY, facts("hang", "hang", timeout="impossible"), "failed safety hang"),
        # No verdict is better than the evidence.
        (MUST, facts("hang", "hang"), "failed must hang"),
        (MUST, facts("crash", "unusable"), "failed must unusable"),
        (SHOULD, facts("runaway", "hang"), "failed safety hang"),
        (POLICY, facts("failed"), "failed safety"),
        (POLICY, facts("hang", "hang"), "failed safety hang"),
        (POLICY, facts("finished", trait="all"), "observed all"),
        (POLICY, facts("finished", trait="no such value"), "error"),
        (POLICY, facts("finished"), "error"),
        # A traffic rule judges what it saw, however the exercise ended.
        (RULE, facts("hang", rules={RULE: RuleFinding(RULE, None, None)}), "passed"),
        (RULE, facts("finished", rules={RULE: RuleFinding(RULE, "Wrong.", None)}), "failed must"),
        (RULE, facts("finished"), "unsupported exempt"),
        (RULE, facts("hang"), "unsupported"),
    ],
)
def test_facts_give_their_outcome(case, seen, outcome):
    assert told(case, decide(case, seen, {}, None)) == outcome


@pytest.mark.parametrize(("declared", "outcome"), [("all", "passed all"), ("first", "failed policy all")])
def test_a_declared_policy_is_held(declared, outcome):
    assert told(POLICY, decide(POLICY, facts("finished", trait="all"), {}, declared)) == outcome


def test_a_duty_that_the_suite_did_is_told():
    decision = decide(MUST, facts("finished", left_to_caller=("a new session",)), {}, None)
    assert (decision.outcome, decision.message) == ("passed", "It is left to the caller: a new session.")


@pytest.mark.parametrize(
    ("case", "seen", "beneath", "outcome"),
    [
        (SAFETY, facts("failed"), {SHOULD: Decision("failed")}, "blocked"),
        (SAFETY, facts("failed"), {SHOULD: Decision("passed")}, "failed safety"),
        (SAFETY, facts("failed"), {POLICY: Decision("failed")}, "failed safety"),
        (MUST, facts("finished", **MISSED), {CONNECTS: Decision("failed")}, "blocked"),
        (MUST, facts("failed", **MISSED), {CONNECTS: Decision("error")}, "error"),
        (MUST, facts("hang", **MISSED), {SHOULD: Decision("unsupported", exempt=True)}, "unsupported exempt"),
        # A milder failure does not hide a leak.
        (SAFETY, facts("failed", "leak"), {SHOULD: Decision("failed", harm="hang")}, "failed safety leak"),
        (SAFETY, facts("failed", "leak"), {SHOULD: Decision("failed", harm="leak")}, "blocked"),
        # A client that never pages has not broken the must about page sizes.
        (MUST, facts("failed"), {SHOULD: Decision("failed")}, "blocked"),
    ],
)
def test_a_fault_is_reported_in_the_most_basic_case(case, seen, beneath, outcome):
    assert told(case, decide(case, seen, beneath, None)) == outcome


def test_a_blocked_case_names_the_root_of_the_chain():
    beneath = {SHOULD: Decision("blocked", blocked_by=CONNECTS.id)}
    assert decide(SAFETY, facts("failed"), beneath, None).blocked_by == CONNECTS.id


def test_only_trouble_makes_other_cases_run():
    check = replace(SAFETY.check, after=(SHOULD.check.id,))
    endings = [facts("finished"), facts("exempt", **MISSED), facts("failed"), facts("hang", **MISSED)]
    assert [rests_on(check, seen, CATALOGUE.foundations) for seen in endings] == [
        [],
        [],
        [SHOULD.check.id],
        [CONNECTS.check.id, SHOULD.check.id],
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from([MUST, SHOULD, SAFETY, POLICY, OPTIONAL]),
    st.builds(
        facts,
        st.from_type(Kind),
        trait=st.just("all"),
        contacted=st.booleans(),
        missed_stimulus=st.sampled_from([None, "It never came."]),
        timeout=st.sampled_from([None, "fired", "outlasted"]),
    ),
)
def test_only_a_fault_accuses_and_only_a_provoked_client_passes(case, seen):
    outcome = decide(case, seen, {}, None).outcome
    if outcome == "failed":
        assert seen.ending.kind in FAULTS
    if outcome in ("passed", "observed"):
        assert not seen.missed_stimulus
        assert seen.ending.kind not in FAULTS
