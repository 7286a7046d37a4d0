"""`mcp-sparring run` and `list`, as a user meets them."""

import json
import re
import shlex
import tomllib

import pytest

from mcp_sparring_mock import load_script

PAGES = "pagination/reads-every-page"
CASE = f"{PAGES}[stdio-2025-11-25]"
RESTS_ON_IT = "pagination/empty-page-is-not-the-end[stdio-2025-11-25]"
FIRST_PAGE_ONLY = ["--option", "defect=first-page-only"]


def test_a_failure_is_explained_and_its_command_shows_it_again(user):
    ran = user.reference(*FIRST_PAGE_ONLY, "--only", CASE, "--only", RESTS_ON_IT)
    assert (ran.status, ran.outcomes) == (1, {CASE: "failed", RESTS_ON_IT: "blocked"})
    for part in (
        "Expected:",
        "Actual:",
        "pagination#",
        '"nextCursor"',
        "serve pagination/three-pages --stdio",
    ):
        assert part in ran.output
    blocked, failed = ran.report["results"]
    assert (blocked["blocked_by"], failed["requirements"]) == (CASE, ["page-follow"])
    again = user.command("mcp_sparring", *shlex.split(failed["rerun"])[1:])
    assert again.status == 1
    assert f"FAILED should {PAGES}" in again.output
    for step in (r"\* .* server -> client .*nextCursor", r"! .* client -> caller  list_tools returns"):
        assert re.search(step, again.output)
    served = [*shlex.split(failed["serve"])[1:], "--set", '{"page_size": 1}', "--write", "server.yaml"]
    assert [user.command("mcp_sparring", *served).status for _ in ("new", "there")] == [0, 2]
    script = load_script(user.folder / "server.yaml")
    assert (script.page_size, script.revisions) == (1, ["2025-11-25"])
    assert script.tools == load_script("pagination/three-pages").tools


def test_known_failures_are_written_excuse_what_they_block_and_go_stale(user):
    selection, known = ["--only", PAGES, "--only", RESTS_ON_IT], user.folder / "known.toml"
    known.write_bytes(b"\xef\xbb\xbf# Ours.\r\n")
    assert user.reference(*FIRST_PAGE_ONLY, *selection, "--write-known-failures", known.name).status == 1
    assert "# Ours." in known.read_text()
    assert CASE in [entry["case"] for entry in tomllib.loads(known.read_text("utf-8-sig"))["failure"]]

    excused = user.reference(*FIRST_PAGE_ONLY, *selection, "--known-failures", known.name)
    assert (excused.status, excused.outcomes[RESTS_ON_IT]) == (0, "blocked")

    mended = user.reference(*selection, "--known-failures", known.name, "--write-known-failures", known.name)
    assert (mended.status, CASE in mended.report["stale"]) == (1, True)
    assert not tomllib.loads(known.read_text("utf-8-sig")).get("failure")


def test_frozen_traits_fail_a_later_change(user):
    selection = ["--only", "nulls/optional-null-nullable"]
    (user.folder / "ours.toml").write_text('[policies]\npages = "all"\n')
    observed = user.reference(*selection, "--freeze-policies", "ours.toml")
    frozen = tomllib.loads((user.folder / "ours.toml").read_text())
    assert frozen["policies"] == {"pages": "all", "nulls": "forwards"}
    assert (observed.status, set(observed.outcomes.values())) == (0, {"observed"})
    assert observed.report["traits"] == {"nulls": "forwards"}
    assert set(user.reference(*selection, "--profile", "ours.toml").outcomes.values()) == {"passed"}
    changed = user.reference(*selection, "--profile", "ours.toml", "--option", "behave=nulls=drop-optional")
    assert changed.status == 1
    assert "nulls is declared as forwards, but the client shows drop-optional" in changed.output


def test_a_rule_broken_in_another_case_is_one_failure_with_any_number_of_workers(user):
    (user.folder / "house.py").write_text(
        '''
from mcp_sparring import Problem, traffic_rule

PAGING = Problem("It pages", "delay", "Ask for one page.")

@traffic_rule(safety="We never page.", problem=PAGING, transports="stdio", revisions="2025-11-25")
def no_cursors(traffic):
    """No request has a cursor."""
    for request in traffic.requests:
        yield request, "It has a cursor." if "cursor" in request.params else None
'''
    )
    selection = ["--checks", "house.py", "--only", "house/*", "--only", CASE, "--only", RESTS_ON_IT]
    for workers in ("0", "2"):
        ran = user.reference(*selection, "-n", workers)
        rule = ran.report["results"][0]
        assert (ran.status, list(ran.outcomes.values())) == (1, ["failed", "passed", "passed"])
        assert rule["message"] == f"It has a cursor. Seen in {RESTS_ON_IT} and 1 more."
        assert RESTS_ON_IT in rule["rerun"]
        assert [(each["id"], each["harm"]) for each in ran.report["problems"]] == [("it-pages", "delay")]


def test_a_run_with_no_verdict_is_not_green(user):
    ran = user.run("--client", "python-sdk", "--only", "naming/no-server-shadows-another")
    assert (ran.status, set(ran.outcomes.values())) == (2, {"unsupported"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a client"),
        (["--client", "pyton-sdk"], "Did you mean 'python-sdk'?"),
        (["--client-command", "no-such-program"], "Cannot start no-such-program"),
        (["--client", "reference.adapter:Reference", "--option", "colour=red"], "Valid: behave, defect."),
    ],
)
def test_bad_usage_is_named(user, arguments, message):
    ran = user.run(*arguments)
    assert ran.status == 2
    assert message in ran.output


def test_list_gives_checks_as_json_and_a_fixture_to_copy(user):
    rows = json.loads(user.command("mcp_sparring", "list", "--json").output)
    row = next(row for row in rows if row["check"] == PAGES)
    assert (row["level"], row["requirements"]) == ("should", ["page-follow"])
    assert "page_size: 2" in user.command("mcp_sparring", "list", "fixtures", "pagination/three-pages").output


def test_a_login_beside_a_stdio_server_does_not_restart_the_adapter(user):
    (user.folder / "counted.py").write_text(
        "from reference.adapter import Reference\n"
        f"with open({str(user.folder / 'starts')!r}, 'a') as file:\n    file.write('start\\n')\n"
    )
    ran = user.run(
        "--client", "counted.py:Reference", "--only", "oauth/stdio-server-gets-no-login", "-n", "0"
    )
    assert set(ran.outcomes.values()) == {"passed"}
    assert (user.folder / "starts").read_text().split() == ["start"]
