"""The writers change only what a run observed, and what they cannot write is refused before it."""

import os
import re
import stat
import tomllib
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcp_sparring.catalogue import Catalogue
from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import FILES
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Result
from mcp_sparring.settings import Settings
from mcp_sparring.suite.known_failures import read_known_failures
from mcp_sparring.suite.known_failures_update import updated_known_failures
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.outputs import preparing
from mcp_sparring.suite.profiles import frozen_profile_text, read_profile
from mcp_sparring.suite.toml_files import write_toml

ALL = load_catalogue()
SOME = Catalogue([check for check in ALL.checks.values() if check.family == "pagination"][:4])
CASES = [case.id for check in SOME.checks.values() for case in check.cases[:3]]
NULLS = [case.id for case in ALL.cases.values() if case.check.policy is ALL.policies["nulls"]][::5][:8]
VALUES = st.sampled_from(["forwards", "drop-all", "drop-optional"])
REASONS = ['"Later."', "'Später # 1'", '"""\n[[failure]]\n# text"""', "'''a\n[record]\n'''"]
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def report_of(states, filtered=True):
    results = []
    for key, state in states.items():
        case = ALL.cases[key]
        where = {"level": case.level, "transport": case.transport, "revision": case.revision}
        results.append(Result(id=key, check=case.check.id, **where, **state))
    return Report(client=Candidate(name="acme", version="1"), results=results, filtered=filtered)


def update(path, outcomes):
    report = report_of(
        {case: {"outcome": outcome, "message": "Wrong."} for case, outcome in outcomes.items()}
    )
    unsure = SOME.cases.keys() - outcomes.keys()
    path.write_text(
        updated_known_failures(path.read_text(), read_known_failures(path, SOME, SOME), report, unsure)
    )
    return read_known_failures(path, SOME, SOME)


def is_kept(lines, text):
    remaining = iter(text.splitlines())
    return all(line in remaining for line in lines)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("writers") / "file.toml"


@seeded
@given(
    entries=st.dictionaries(
        st.sampled_from([*CASES, "pagination/*"]),
        st.tuples(st.sampled_from(REASONS), st.sampled_from(["", "\n", "\n# Heading\n\n"])),
    ),
    runs=st.lists(
        st.dictionaries(
            st.sampled_from(CASES), st.sampled_from(["passed", "failed", "unsupported", "error"])
        ),
        min_size=1,
        max_size=2,
    ),
)
@example(
    entries={CASES[0]: (REASONS[0], ""), CASES[1]: (REASONS[0], "\n# Heading\n\n")},
    runs=[{CASES[1]: "passed"}, {CASES[0]: "passed"}],
)
def test_known_failures_keep_all_that_did_not_pass(path, entries, runs):
    blocks = {
        case: f'# About {case}.\n[[failure]]  # head\nreason = {reason}\n# Within.\ncase   = "{case}" # end\n'
        for case, (reason, _) in entries.items()
    }
    original = "# Ours.\nversion = 1\n\n" + "".join(blocks[case] + gap for case, (_, gap) in entries.items())
    path.write_text(original)
    recorded = {}
    for outcomes in runs:
        known, text = update(path, outcomes), path.read_text()
        for case in [case for case in blocks if outcomes.get(case) == "passed"]:
            assert f"About {case}." not in text
            del blocks[case]
        assert re.search(
            ".*".join(map(re.escape, ["# Ours.\nversion = 1\n", *blocks.values()])), text, re.DOTALL
        )
        assert text.count("# Heading") == original.count("# Heading")
        recorded |= {case: outcome for case, outcome in outcomes.items() if outcome != "error"}
        assert {case: known.record.state(case).outcome for case in known.record.cases} == recorded
        failures = report_of({case: {"outcome": "failed"} for case in outcomes if outcomes[case] == "failed"})
        assert all(map(known.reason, failures.results))
        update(path, outcomes)
        assert path.read_text() == text


def test_comments_in_the_record_and_entries_in_an_array_stay(path):
    first, second = (f'{{case = "{case}", reason = "b"}}' for case in CASES[:2])
    path.write_text(f"failure = [\n  {first},\n  {second}, # Second.\n]\n")
    update(path, {CASES[1]: "failed"})
    path.write_text(path.read_text().rstrip() + "  # Mine.\n")
    known = update(path, {CASES[0]: "passed", CASES[2]: "failed"})
    assert [entry.case for entry in known.entries] == CASES[1:3]
    assert re.search(r'"b"}, # Second.*passed.*# Mine', path.read_text(), re.DOTALL)


@seeded
@given(
    extends=st.sampled_from(["", 'extends = "sttp-ai"  # Base.\n']),
    general=st.none() | VALUES,
    cases=st.dictionaries(st.sampled_from([*NULLS, "nulls/optional-*[stdio-*]"]), VALUES, max_size=3),
    traits=st.dictionaries(st.sampled_from(NULLS), VALUES),
    filtered=st.booleans(),
)
def test_a_profile_changes_only_where_it_is_contradicted(path, extends, general, cases, traits, filtered):
    text = f'# Ours.\ndescription = "By hand."\n{extends}\n[policies]\n# Why.\npages = "all"\n'
    text += f'nulls = "{general}"  # Note.\n' if general else ""
    text += "\n# Exceptions.\n[cases]\n" + "".join(
        f'"{key}" = "{value}"  # Note.\n' for key, value in cases.items()
    )
    path.write_text(text)
    earlier = read_profile(str(path), ALL)
    states = {
        case: {"outcome": "observed", "policy": "nulls", "trait": trait} for case, trait in traits.items()
    }
    path.write_text(new := frozen_profile_text(text, earlier, report_of(states, filtered)))
    profiles = earlier, read_profile(str(path), ALL)
    before, after = (
        {case: each.declared(ALL.cases[case]).get("nulls") for case in NULLS} for each in profiles
    )

    assert after.items() >= traits.items()
    assert not filtered or all(before[case] in (None, after[case]) for case in NULLS if case not in traits)
    assert new == text or not before.items() >= traits.items()
    may_change = ("nulls =", *(f'"{case}"' for case in traits))
    assert is_kept([line for line in text.splitlines() if not line.startswith(may_change)], new)
    assert new.count("# Note.") == text.count("# Note.")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_mode_and_line_ends_stay(tmp_path, link):
    (real := tmp_path / "real.toml").write_bytes(b"\xef\xbb\xbfa = 1\r\n")
    real.chmod(0o640)
    link(real, tmp_path / "link.toml")
    write_toml(tmp_path / "link.toml", "a = 2\n")
    assert real.read_bytes() == b"\xef\xbb\xbfa = 2\r\n"
    assert (real.samefile(tmp_path / "link.toml"), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"write_known_failures": "new.toml", "freeze_policies": "./new.toml"}, "both name"),
        ({"write_known_failures": "link", "profile": "file"}, "both name"),
        ({"known_failures": "report.md", "report_dir": "."}, "both name"),
        ({"report_dir": "file/report"}, "Cannot write"),
        ({"write_known_failures": "file/known.toml"}, "Cannot write"),
        ({"freeze_policies": "."}, "not a file"),
        ({"freeze_policies": "x" * 300}, "Cannot write"),
    ],
)
def test_it_is_refused_before_the_run(tmp_path, monkeypatch, flags, said):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("# Mine.")
    Path("link").symlink_to("file")
    with pytest.raises(UsageError, match=said), preparing(Settings(**flags)):
        pytest.fail("The run began.")
    assert (sorted(os.listdir()), Path("file").read_text()) == (["file", "link"], "# Mine.")


@pytest.mark.parametrize(
    ("command", "conftest"),
    [
        ("mcp_sparring run --only paginaton/*", ""),
        ("mcp_sparring run --onyl x", ""),
        ("mcp_sparring run -n many --report-dir report", ""),
        ("pytest --mcp-only paginaton/*", ""),
        ("pytest --mcp-onyl x", ""),
        ("pytest", "import absent"),
    ],
)
def test_no_earlier_report_outlives_a_failed_run(user, command, conftest):
    (user.folder / "pytest.ini").write_text("[pytest]\nmcp_client = python-sdk\nmcp_report_dir = report")
    (user.folder / "conftest.py").write_text(conftest)
    (folder := user.folder / "report").mkdir()
    for name in FILES:
        (folder / name).write_text("all green")
    ran = user.command(*command.split())
    assert ran.status in (2, 4)
    assert not [name for name in FILES if "all green" in (folder / name).read_text()]
    assert ran.report["not_run"]
    assert 'errors="1"' in (folder / "junit.xml").read_text()


def test_the_manuals_file_opens(path):
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text()
    path.write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    known = read_known_failures(path, ALL, ALL)
    lines = tomllib.loads(path.read_text())["record"]
    assert {check: line.as_table() for check, line in known.record.lines.items()}.items() < lines.items()
