"""Settings, known failures and profiles are checked before a client starts."""

import re
from dataclasses import replace

import pytest

from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.errors import UsageError
from mcp_sparring.report.result import Result
from mcp_sparring.settings import Settings
from mcp_sparring.suite.known_failures import KnownFailure
from mcp_sparring.suite.plan import Plan

ENTRY = '[[failure]]\ncase = "pagination/*"\nreason = "Später."\n'


def met(revisions=("2025-11-25", "2026-07-28"), policies=None, **settings):
    plan = Plan(Settings(**settings))
    declared = {"transports": ["stdio"], "revisions": revisions, "policies": policies or {}}
    plan.fit(Hello(protocol=1, name="x", version="1", **declared))
    return plan


def result(case, outcome):
    check = case.partition("[")[0]
    return Result(id=case, check=check, level="must", transport="stdio", revision="r", outcome=outcome)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"only": ["paginaton/*"]}, "Did you mean 'pagination/*'?"),
        ({"level": ["mus"]}, "Did you mean 'must'?"),
        ({"revision": ["2025"]}, "Unknown revision"),
        ({"policy": ["null=forwards"]}, "Did you mean 'nulls'?"),
        ({"policy": ["nulls=drop"]}, "drop-all, drop-optional"),
        ({"policy": ["nulls"]}, "KEY=VALUE"),
        ({"profile": "sttp"}, "Did you mean 'sttp-ai'?"),
        ({"patience": "soon"}, "--patience takes seconds"),
        ({"checks": ["absent.py"]}, "no such file"),
        ({"known_failures": "absent.toml"}, "Cannot read absent.toml"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        Plan(Settings(**settings))


@pytest.mark.parametrize(
    ("setting", "content", "message"),
    [
        ("known_failures", ENTRY.replace("pagination", "paging").encode(), "matches no check or case"),
        ("known_failures", ENTRY.replace("reason", "reson").encode(), "Did you mean 'reason'?"),
        ("known_failures", ENTRY.replace("Später.", " ").encode(), "`reason` must be there"),
        ("known_failures", ENTRY.replace("[[failure]]", "[failure]").encode(), "double brackets"),
        ("known_failures", ENTRY.replace('"Später."', "“Später.”").encode(), "line 3"),
        ("known_failures", ENTRY.encode("utf-16"), "not in UTF-8"),
        ("known_failures", b"record = 1\n", "[record] is not a table"),
        (
            "known_failures",
            b'[record]\nsuite = "x"\n"a/b" = {pased = "stdio-1"}',
            "'a/b' in [record] is broken",
        ),
        (
            "known_failures",
            b'[record]\nsuite = "x"\n"a/b" = {passed = "{stdio"}',
            "'a/b' in [record] is broken",
        ),
        ("write_known_failures", b"[policies]\n", "Unknown key 'policies'"),
        ("freeze_policies", ENTRY.encode(), "Unknown key 'failure'"),
        ("known_failures", b"version = 2\n", "has version 2"),
        ("known_failures", b"#" * 2_000_000, "1 MiB"),
        ("profile", b'nulls = "forwards"\n', "Valid: cases, description, extends, policies"),
        ("profile", b'[policies]\nnulls = "forward"\n', "Did you mean 'forwards'?"),
        ("profile", b'[cases]\n"pagination/reads-every-page" = "all"\n', "no policy case"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, setting, content, message):
    (path := tmp_path / "file.toml").write_bytes(content)
    with pytest.raises(UsageError, match=re.escape(message)):
        Plan(Settings(**{setting: str(path)}))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "known.toml").write_bytes(ENTRY.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Plan(Settings(known_failures=str(path))).known.entries == [KnownFailure("pagination/*", "Später.")]


def known(pattern):
    return replace(Plan(Settings()).known, entries=[KnownFailure(pattern, "Later.")])


def test_an_error_is_never_excused():
    results = [result("a/b[x]", outcome) for outcome in ("failed", "error")]
    for each in results:
        known("a/*").judge(each)
    assert [each.known for each in results] == ["Later.", None]


def test_an_entry_is_stale_only_when_all_its_cases_ran_and_passed():
    stale, results = known("a/b").stale, [result("a/b[x]", "passed"), result("a/b[y]", "unsupported")]
    assert stale(results, []) == ["a/b"]
    assert stale(results, ["a/b[z]"]) == []
    assert stale([*results, result("a/b[z]", "failed")], []) == []


def test_the_command_line_overrides_the_profile_and_that_the_adapter():
    own = {"nulls": "drop-all", "pages": "caller", "empty-cursor": "ends"}
    declared = met(policies=own, profile="sttp-ai", policy=["pages=first"]).profile.policies
    assert [declared[name] for name in own] == ["drop-optional", "first", "ends"]


def test_an_older_revision_runs_when_asked_for_or_when_the_client_has_no_newer():
    def runs(**settings):
        return "pagination/reads-every-page[stdio-2025-03-26]" in [case.id for case in met(**settings).cases]

    assert not runs()
    assert runs(revision=["all"])
    assert runs(only=["pagination/*[stdio-2025-03-26]"])
    assert runs(revisions=["2024-11-05", "2025-03-26"])
