import subprocess
import sys

import pytest

from mcp_sparring.catalogue import matches
from mcp_sparring.errors import UsageError
from mcp_sparring.report.result import Result
from mcp_sparring.settings import Settings
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.plan import Plan
from tools.regressions import KNOWN_BUGS, Bug, judge, read_bugs, select

BUG = Bug(check="x/*", client="some", buggy="1", fixed="2", server="pages", wrong="loses one")


def results(outcomes, **more):
    """`a:failed b:passed` is a case each of the checks x/a and x/b."""
    pairs = [word.split(":") for word in outcomes.split()]
    fixed = {"level": "must", "transport": "http", "revision": "2025-11-25", "message": "Lost.", **more}
    return [Result(id=f"x/{name}[]", check=f"x/{name}", outcome=outcome, **fixed) for name, outcome in pairs]


@pytest.mark.parametrize(
    ("buggy", "fixed", "caught"),
    [
        ("a:failed", "a:passed a:unsupported", True),
        ("a:failed b:failed", "a:failed b:passed", True),
        ("a:blocked", "a:passed", False),
        ("a:passed", "a:passed", False),
        ("a:failed", "a:passed a:failed", False),
        ("a:failed", "a:unsupported b:passed", False),
        ("a:failed", "a:observed", False),
        ("a:failed a:error", "a:passed", False),
    ],
)
def test_a_pair_needs_one_check_that_tells_the_releases_apart(buggy, fixed, caught):
    assert judge(BUG, results(buggy), results(fixed)).caught == caught


@pytest.mark.parametrize(
    ("before", "after", "caught"),
    [("x y", "y", True), ("x y", "x", False), ("y", "z", False), ("x", "", False)],
)
def test_a_variant_is_judged_apart_from_the_rest_of_its_table(before, after, caught):
    buggy, fixed = (results("a:failed", variants=names.split()) for names in (before, after))
    assert judge(BUG.model_copy(update={"variant": "x"}), buggy, fixed).caught == caught


def test_an_open_bug_needs_a_failure_or_its_trait():
    assert judge(BUG, results("a:failed"), None).lines == ["x/a[]: Lost."]
    seen = results("a:observed", policy="cursor", trait="stops")
    assert not judge(BUG, seen, None).caught
    assert judge(BUG.model_copy(update={"trait": "cursor=stops"}), seen, None).caught
    assert not judge(BUG.model_copy(update={"trait": "cursor=loops"}), seen, None).caught


@pytest.mark.parametrize(("after", "caught"), [("goes-on", True), ("stops", False), (None, False)])
def test_a_fixed_trait_must_have_changed(after, caught):
    bug = BUG.model_copy(update={"trait": "cursor=stops"})
    buggy, fixed = (results("a:observed", policy="cursor", trait=trait) for trait in ("stops", after))
    assert judge(bug, buggy, fixed).caught == caught


def test_every_row_names_real_checks_and_policies():
    cases = load_catalogue().cases
    for bug in read_bugs():
        Plan(Settings(profile=bug.profile, policy=list(filter(None, [bug.policy, bug.trait]))))
        for pattern in (bug.check, *bug.traffic):
            assert any(matches(pattern, case) for case in cases), pattern


def test_rows_are_chosen_by_number_and_client():
    bugs = [BUG, BUG.model_copy(update={"client": "other"}), BUG]
    assert list(select(bugs, ["other", "2"])) == [1, 2]
    assert list(select(bugs, [])) == [0, 1, 2]
    for wrong in ("3", "sme"):
        with pytest.raises(UsageError, match=wrong):
            select(bugs, [wrong])


@pytest.mark.slow
def test_a_real_bug_is_caught():
    argv = [sys.executable, "-m", "tools.regressions", "0"]
    done = subprocess.run(argv, cwd=KNOWN_BUGS.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Caught 1 of 1." in done.stdout
