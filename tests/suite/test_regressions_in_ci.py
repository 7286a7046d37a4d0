"""A known-failures file makes a run red on the client's regression, and only then."""

import shlex
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import mcp
import pytest

from mcp_sparring.catalogue import Catalogue, editions
from mcp_sparring.environments import resolve
from mcp_sparring.errors import UsageError
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from mcp_sparring.report.views import views_of
from mcp_sparring.suite import causes
from mcp_sparring.suite.known_failures import read_known_failures
from mcp_sparring.suite.known_failures_update import NEW_FILE, updated_known_failures
from mcp_sparring.suite.loading import load_catalogue

NOW = load_catalogue()
PLACE = "[stdio-2025-11-25]"
PAGES, SIZES = "pagination/reads-every-page", "pagination/assumes-no-page-size"
MERGED, INTO = "stdio/call-ends-when-result-is-missing", "stdio/call-ends-when-result-is-null"
ONE, OTHER = (f"assertion:{mark}" for mark in sorted(causes._all_marks())[:2])

PASSED, UNSUPPORTED, ERROR = ({"outcome": outcome} for outcome in ("passed", "unsupported", "error"))


def failed(cause=ONE, harm=None, level="should", **more):
    return {"outcome": "failed", "cause": cause, "harm": harm, "level": level, "message": "Wrong.", **more}


def blocked(cause, by=PAGES):
    return {"outcome": "blocked", "cause": cause, "blocked_by": by + PLACE, "message": "Wrong."}


def trait(value, outcome="observed"):
    return {"outcome": outcome, "policy": "pages", "trait": value}


HANG = failed("hang", "hang", "safety")


def report_of(states, **more):
    where = {"level": "should", "transport": "stdio", "revision": "2025-11-25"}
    results = [Result(id=check + PLACE, check=check, **where | state) for check, state in states.items()]
    return Report(client=Candidate(name="acme", version="1"), results=results, **more)


def without(*ids):
    return Catalogue(check for check in NOW.checks.values() if check.id not in ids)


def with_also(check_id):
    return Catalogue([*NOW.checks.values(), replace(NOW.checks[INTO], id=check_id)])


class Team:
    def __init__(self, path):
        self.path = path
        path.write_text(NEW_FILE)

    def writes(self, states, suite=NOW, **more):
        known = read_known_failures(self.path, suite, suite)
        self.path.write_text(
            updated_known_failures(self.path.read_text(), known, report_of(states, **more), ())
        )

    def runs(self, states, suite=NOW, built_in=NOW):
        # One case that passes, so that the run has a verdict.
        report = report_of({"stdio/matches-replies-by-id": PASSED} | states)
        known = read_known_failures(self.path, suite, built_in)
        for result in report.results:
            known.judge(result)
        report.stale = known.stale(report.results, ())
        return report


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "known.toml")


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (PASSED, PASSED, 0),
        (PASSED, failed(), 1),
        (PASSED, UNSUPPORTED, 1),
        (UNSUPPORTED, UNSUPPORTED, 0),
        (UNSUPPORTED, PASSED, 0),
        (UNSUPPORTED, failed(), 1),
        (failed(), failed(message="In other words."), 0),
        (failed(), failed(harm="wrong-result"), 0),
        (failed(), failed(OTHER), 1),
        (failed(variants=["a", "b c"]), failed(variants=["b c"]), 0),
        (failed(variants=["a"]), failed(variants=["a", "b"]), 1),
        (failed(), failed(variants=["a"]), 0),
        (failed(), failed("crash", "unusable", "safety"), 1),
        (failed(), UNSUPPORTED, 1),
        (failed(), PASSED, 1),
        (failed(), ERROR, 2),
        (HANG, HANG, 0),
        (HANG, failed(level="safety"), 1),
        (HANG, failed("leak", "leak", "safety"), 1),
        (HANG, failed("hang", "delay", "safety"), 0),
        (failed("hang", "delay", "safety"), HANG, 1),
        (failed("hang", "hang", "must"), HANG, 1),
        (failed("error:call_tool"), failed("error:connect"), 1),
        (trait("all"), trait("all"), 0),
        (trait("all"), trait("first"), 1),
        (trait("all"), trait("first", "passed"), 0),
        (trait("it's odd", "passed"), trait("it's odd"), 0),
        (trait("all"), UNSUPPORTED, 1),
        (failed("policy", trait="first"), failed("policy", trait="other"), 1),
    ],
)
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_case_is_held_to_its_record(team, before, now, status, upgraded):
    team.writes({PAGES: before}, without(SIZES) if upgraded else NOW)
    # A release may move a check to another level.
    only_the_level = (before.get("level"), now) == ("must", HANG)
    assert team.runs({PAGES: now}).exit_status == (0 if upgraded and only_the_level else status)
    team.writes({PAGES: now})
    assert team.runs({PAGES: now}).exit_status == (2 if now == ERROR else 0)


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (blocked(ONE), blocked(ONE), 0),
        (blocked(ONE), blocked("untried"), 0),
        (blocked(ONE), blocked("crash"), 1),
        (PASSED, blocked(ONE), 1),
    ],
)
def test_a_known_failure_excuses_only_what_it_blocked_before(team, before, now, status):
    team.writes({PAGES: failed(), SIZES: before})
    assert team.runs({PAGES: failed(), SIZES: now}).exit_status == status


def test_a_wildcard_hides_no_regression(team):
    team.path.write_text('[[failure]]\ncase = "pagination/*"\nreason = "Later."\n')
    assert team.runs({PAGES: failed(), SIZES: failed()}).exit_status == 0
    team.writes({PAGES: failed(), SIZES: PASSED})
    assert team.runs({PAGES: failed(), SIZES: failed()}).exit_status == 1


def test_a_case_that_a_filter_left_out_is_not_newly_checked(team):
    team.writes({SIZES: PASSED}, filtered=True)
    assert team.runs({PAGES: failed()}).exit_status == 1


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [(PASSED, PASSED, 0), (PASSED, failed(), 1), (PASSED, blocked(ONE), 1), (failed(), blocked(ONE), 0)],
)
def test_a_new_check_neither_fails_the_job_nor_hides_a_regression(team, before, now, status):
    team.writes({SIZES: before}, without(PAGES))
    report = team.runs({PAGES: failed(), SIZES: now})
    assert (report.exit_status, report.results[1].newly_checked) == (status, True)
    assert "Newly checked by this release" in views_of([report])["report.md"]()


def test_a_new_check_stays_new_until_it_is_written(team):
    team.writes({SIZES: PASSED}, without(PAGES))
    team.writes({SIZES: PASSED}, filtered=True)
    assert team.runs({PAGES: failed()}).exit_status == 0
    team.writes({PAGES: failed()})
    assert team.runs({PAGES: HANG}).exit_status == 1


def test_a_case_that_a_new_foundation_keeps_from_running_is_no_regression(team):
    gate = next(check for check in NOW.foundations if check.needs)
    [case, *_] = (
        case
        for case in NOW.cases.values()
        if {*case.check.needs} >= {*gate.needs} and not case.check.foundation and NOW.beside(case, [gate.id])
    )
    [blocker] = NOW.beside(case, [gate.id])
    where = {"id": case.id, "check": case.check.id, "level": case.level, "transport": "", "revision": ""}
    earlier = report_of({})
    earlier.results = [Result(outcome="passed", **where)]
    old = without(gate.id)
    team.path.write_text(
        updated_known_failures(NEW_FILE, read_known_failures(team.path, old, old), earlier, ())
    )
    for state in ({"outcome": "blocked", "blocked_by": blocker.id}, UNSUPPORTED):
        read_known_failures(team.path, NOW, NOW).judge(result := Result(cause="untried", **where, **state))
        assert not result.unexpected


@pytest.mark.parametrize(("before", "now"), [(PASSED, failed()), (failed(), PASSED), (failed(), HANG)])
def test_a_revised_check_is_newly_checked(team, monkeypatch, before, now):
    team.writes({PAGES: before, SIZES: PASSED})
    monkeypatch.setitem(editions.EDITIONS, PAGES, editions.edition(PAGES) + 1)
    assert team.runs({PAGES: now}).exit_status == 0
    assert team.runs({PAGES: now, SIZES: failed()}).exit_status == 1
    team.writes({PAGES: now})
    assert team.runs({PAGES: failed("crash")}).exit_status == 1


def test_every_edition_is_of_a_check():
    assert editions.EDITIONS.keys() <= NOW.checks.keys()


def test_an_assertion_that_the_suite_has_rewritten_is_newly_checked(team):
    team.writes({PAGES: failed("assertion:gone00")})
    assert [team.runs({PAGES: now}).exit_status for now in (failed(), HANG)] == [0, 1]


@pytest.mark.parametrize(
    ("former", "now", "status"), [(HANG, PASSED, 0), (HANG, HANG, 0), (PASSED, HANG, 1), (PASSED, PASSED, 0)]
)
def test_a_merged_check(team, former, now, status):
    team.writes({MERGED: former, INTO: PASSED}, with_also(MERGED))
    assert team.runs({INTO: now}).exit_status == status
    team.writes({INTO: now})
    assert MERGED not in tomllib.loads(team.path.read_text())["record"]
    assert team.runs({INTO: now}).exit_status == 0


def test_an_older_files_entry_for_a_merged_check_excuses_and_is_not_stale(team):
    team.path.write_text(f'version = 1\n[[failure]]\ncase = "{MERGED}"\nreason = "Later."\n')
    assert [team.runs({INTO: now}).exit_status for now in (HANG, PASSED)] == [0, 0]


def test_a_removed_check_is_dropped(team):
    team.writes({"stdio/removed": HANG}, with_also("stdio/removed"))
    assert team.runs({}).exit_status == 0
    team.writes({PAGES: PASSED})
    assert "removed" not in team.path.read_text()


def test_a_teams_own_check_is_never_newly_checked_and_cannot_vanish(team):
    team.writes({PAGES: PASSED}, without(SIZES))
    assert team.runs({"house/ours": HANG}, with_also("house/ours")).exit_status == 1
    team.writes({"house/ours": PASSED}, with_also("house/ours"))
    with pytest.raises(UsageError, match=r"house/ours.* not among the checks"):
        team.runs({})


def test_every_view_shows_a_case_that_is_no_longer_judged(team):
    team.writes({PAGES: PASSED})
    views = views_of([team.runs({PAGES: UNSUPPORTED})])
    for name in ("report.md", "report.html", "junit.xml"):
        assert "It was judged, and no longer is." in views[name]()
    assert 'failures="1"' in views["junit.xml"]()


def test_an_assertion_keeps_its_mark_through_new_words_and_lines(tmp_path):
    def mark(name, source):
        (file := tmp_path / f"{name}.py").write_text(f"async def pages(bench):\n{source}\n")
        return causes._marks(str(file))[source.count("\n") + 2]

    first = mark("a", '    expect(n == 3, "It lost a page.")')
    assert mark("b", '    n = 1\n    expect(\n        n == 3, f"Only {n} came.", actual=n\n    )') == first
    assert mark("c", '    expect(n != 3, "It lost a page.")') != first


ADAPTER = """
import os
from mcp_sparring.kit import Unsupported
from reference.adapter import Reference

class Mine(Reference):
    pass

match os.environ.get("CHANGE"):
    case "no stdio":
        Mine.transports = [each for each in Reference.transports if each != "stdio"]
    case "no calls":
        async def call_tool(self, name, arguments=None):
            raise Unsupported("Not any more.")
        Mine.call_tool = call_tool
    case "crash":
        async def list_tools(self):
            await Reference.list_tools(self)
            os._exit(1)
        Mine.list_tools = list_tools
"""


def test_with_a_real_client(user):
    (user.folder / "mine.py").write_text(ADAPTER)
    flags = ["--client", "mine.py:Mine", "--option", "defect=first-page-only", "--revision", "2025-11-25"]
    flags += ["--only", PAGES, "--only", "nulls/optional-null-nullable"]
    assert user.run(*flags, "--write-known-failures", "known.toml").status == 1
    for change, said in {
        "none": "Known failures cover 2 cases; 0 unexpected",
        "no stdio": "It was judged, and no longer is.",
        "no calls": "It was judged, and no longer is.",
        "crash": "Now: failed level=safety cause=crash",
        "trait": "The trait nulls was forwards, and is now drop-optional.",
    }.items():
        user.environment["CHANGE"] = change
        more = ["--option", "behave=nulls=drop-optional"] if change == "trait" else []
        ran = user.run(*flags, *more, "--known-failures", "known.toml")
        assert (ran.status, said in ran.output) == (int(change != "none"), True), ran.output


def test_a_leak_is_not_excused_by_a_known_hang(user):
    """The Python SDK, and then a copy of it that does not compare the origins."""
    case = "http/endpoint-elsewhere-is-handled[sse-2024-11-05]"
    flags = ["--client", "python-sdk", "--only", case, "--patience", "1"]
    user.run(*flags, "--write-known-failures", "known.toml")
    assert "cause=hang" in (user.folder / "known.toml").read_text()
    copy = shutil.copytree(Path(mcp.__file__).parent, user.folder / "copy/mcp")
    source = (copy / "client/sse.py").read_text()
    assert "url_parsed.netloc != endpoint_parsed.netloc" in source
    (copy / "client/sse.py").write_text(
        source.replace("url_parsed.netloc != endpoint_parsed.netloc", "False")
    )
    argv = resolve("python-sdk", progress=print).argv
    ran = user.run(
        "--client-command",
        shlex.join(["env", f"PYTHONPATH={copy.parent}", *argv]),
        *flags[2:],
        "--known-failures",
        "known.toml",
    )
    [result] = ran.report["results"]
    assert (ran.status, result["harm"], result["known"]) == (1, "leak", None)
