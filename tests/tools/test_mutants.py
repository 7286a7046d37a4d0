"""The parts of `nox -s mutants`, and one whole hunt."""

import subprocess
import sys

import pytest

from mcp_sparring.catalogue import matches
from mcp_sparring.suite.loading import load_catalogue
from tools.mutants import python_sdk, typescript_sdk
from tools.mutants.record import Baseline, Fate, Record, Verdict
from tools.mutants.survivors import Reading, reading_of, summary
from tools.mutants.switches import VARIABLE, Switches, numbered
from tools.mutants.worker import Worker

SDKS = {"python-sdk": python_sdk, "typescript-sdk": typescript_sdk}
SOURCE = """
import sys
if sys.argv:
    logger = None

class Number:
    def sign(self, value):
        if value is None:
            logger.debug("nothing")
        if value < 0:
            return "minus"
        elif (same := value) > 0 or same == 7:
            return "plus"
        return "zero"

for line in sys.stdin:
    print(Number().sign(int(line)), flush=True)
"""
MUTANTS = numbered([("a.py", "f", 1), ("a.py", "f", 5), ("b.py", "g", 1)])
PASSED = Verdict(outcome="passed")


def test_a_running_program_obeys_its_switches(tmp_path):
    places = []
    (tmp_path / "program.py").write_text(python_sdk.add_switches(SOURCE, "program.py", places))
    python_sdk.write_switch(tmp_path)
    assert [(mutant.name, mutant.line) for mutant in numbered(places)] == [
        ("program.py:Number.sign:1", 10),
        ("program.py:Number.sign:2", 12),
    ]
    switches = Switches(tmp_path / "switches", len(places))
    command, env = [sys.executable, tmp_path / "program.py"], {VARIABLE: str(tmp_path / "switches")}
    with subprocess.Popen(command, stdin=-1, stdout=-1, env=env, text=True) as program:
        for off, value, sign, taken in [
            (0, -1, "minus", [1]),
            (0, 0, "zero", []),
            (2, 7, "zero", [2]),
            (1, 7, "plus", [2]),
            (1, -1, "zero", [1]),
        ]:
            switches.reset(off)
            print(value, file=program.stdin, flush=True)
            assert (program.stdout.readline().strip(), switches.taken()) == (sign, taken)


@pytest.mark.parametrize(
    ("usual", "now", "noticed"),
    [
        ({"outcome": "passed"}, {"outcome": "passed"}, False),
        ({"outcome": "passed"}, {"outcome": "failed"}, True),
        ({"outcome": "passed"}, {"outcome": "unsupported"}, False),
        ({"outcome": "unsupported"}, {"outcome": "passed"}, False),
        ({"outcome": "unsupported"}, {"outcome": "failed"}, True),
        ({"outcome": "failed"}, {"outcome": "failed", "leak": True}, True),
        ({"outcome": "observed", "trait": "a"}, {"outcome": "observed", "trait": "b"}, True),
        ({"outcome": "passed"}, {"outcome": "passed", "broken": ["new"]}, True),
        ({"outcome": "passed"}, {"outcome": "passed", "broken": ["fails-anyway"]}, False),
    ],
)
def test_what_counts_as_noticed(usual, now, noticed):
    assert Verdict(**now).departs_from(Verdict(**usual), {"fails-anyway"}) == noticed


def recorded():
    rows = {"near[1]": [1, 2], "near[2]": [1, 2], "far[1]": [1], "elsewhere[1]": [3]}
    cases = {case: Baseline(verdict=PASSED, seconds=1, taken=taken) for case, taken in rows.items()}
    cases["failing[1]"] = Baseline(verdict=Verdict(outcome="failed"), seconds=0, taken=[1, 2, 3])
    return Record(cases=cases)


def test_only_untried_cases_that_take_the_branch_are_chosen():
    record = recorded()
    order = ["near[1]", "far[1]", "near[2]", "failing[1]"]
    assert record.next_cases(MUTANTS[0], MUTANTS, set(record.cases), 9) == order
    record.fate(MUTANTS[0]).tried = order[:1]
    assert record.next_cases(MUTANTS[0], MUTANTS, set(record.cases), 2) == order[1:3]


def test_a_changed_case_no_longer_vouches_for_a_mutant(tmp_path):
    record = recorded()
    record.mutants["a.py:f:1"] = Fate(tried=["near[1]", "far[1]"], noticed_by="far[1]", verdict=PASSED)
    record.write(tmp_path / "kept" / "record.json")
    record = Record.read(tmp_path / "kept" / "record.json")
    record.forget({"far[1]"})
    assert record.mutants["a.py:f:1"] == Fate(tried=["near[1]"])


def test_the_summary_wants_each_survivor_read_and_no_other():
    record = Record(mutants={"a.py:f:1": Fate(noticed_by="near[1]")})
    reading = Reading(invisible={"a.py:f:2": "It only saves time."})
    text, is_true = summary(MUTANTS, record, reading)
    assert "Not read: b.py:g:1" in text
    assert not is_true
    reading.harmless["b.py:g:1"] = "Only a text differs."
    text, is_true = summary(MUTANTS, record, reading)
    assert "1 of 3 mutants, of 2 visible ones, and of 1 that" in text
    assert is_true
    reading.unused["a.py:f:1"] = "An option."
    assert not summary(MUTANTS, record, reading)[1]


@pytest.mark.parametrize("client", SDKS)
def test_a_survivor_has_one_reason_and_a_hint_names_a_check(client):
    reading, cases = reading_of(client), load_catalogue().cases
    names = [*reading.invisible, *reading.unused, *reading.harmless, *reading.missed]
    assert len(names) == len(set(names)) > 0
    assert not [hint for hint in set(reading.first.values()) if not any(matches(hint, c) for c in cases)]


@pytest.mark.slow
@pytest.mark.parametrize("client", SDKS)
def test_a_hunt_in_a_released_sdk(client, tmp_path):
    sdk, case = SDKS[client].rewrite(tmp_path), "http/session-id-is-opaque[http-2025-11-25]"
    reading = reading_of(client)
    listed = {*reading.invisible, *reading.unused, *reading.harmless, *reading.missed, *reading.first}
    assert listed <= {mutant.name for mutant in sdk.mutants}
    worker = Worker(sdk, tmp_path)
    with worker.runner:
        baseline = worker.measure(case)
        assert baseline.verdict.outcome == "passed"
        of_headers = [m for m in sdk.mutants if m.number in baseline.taken and "eaders" in m.function]
        untaken = next(mutant for mutant in sdk.mutants if mutant.number not in baseline.taken)

        def is_noticed(mutant):
            return worker.hunt(mutant.number, {case: baseline.verdict}, set(), hasty=True).noticed_by == case

        assert any(map(is_noticed, of_headers))
        assert not is_noticed(untaken)
