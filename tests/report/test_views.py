"""What the views of one run say."""

from xml.etree import ElementTree

import pytest

from report.made_up import failure, full_size, mixed, report, result

PASS = result("handshake/version")
RUNS = {
    "clean": (report(PASS), "conformant"),
    "must fails": (report(PASS, failure()), "not conformant"),
    "must is known to fail": (report(PASS, failure(known="Bug 12")), "not conformant"),
    "safety fails": (report(PASS, failure(level="safety", clauses=[])), "conformant"),
    "must hangs before its point": (report(PASS, failure(level="safety")), "undecided"),
    "must is blocked": (report(PASS, result("oauth/pkce", "blocked")), "undecided"),
    "error": (report(PASS, result("oauth/pkce", "error", known="Bug 12")), "undecided"),
    "stale known failure": (report(PASS, stale=["handshake/*"]), "conformant"),
    "filtered": (report(PASS, filtered=True), "undecided"),
    "cut short": (report(PASS, complete=False), "undecided"),
    "nothing supported": (report(result("oauth/pkce", "unsupported")), "undecided"),
    "empty": (report(), "undecided"),
    "not run": (report(not_run="Go is not installed."), "not run"),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_views_agree_with_the_verdict_and_the_exit_status(store, name):
    run, verdict = RUNS[name]
    folder = store(run)
    assert (folder / "report.md").read_text().splitlines()[0].split(" ", 4)[-1] == verdict
    assert f">{verdict}</span></h1>" in (folder / "report.html").read_text()
    assert ElementTree.parse(folder / "badge.svg").findtext("{*}title").startswith(f"MCP client: {verdict}")
    junit = ElementTree.parse(folder / "junit.xml").getroot()
    assert (junit.get("failures") == junit.get("errors") == "0") == (run.exit_status == 0)


def test_the_badge_does_not_hide_safety_failures(store):
    badge = store(RUNS["safety fails"][0]) / "badge.svg"
    assert "conformant, 1 safety failure" in badge.read_text()


def test_junit_gives_each_outcome_its_element(store):
    root = ElementTree.parse(store(mixed()) / "junit.xml").getroot()
    assert {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")} == {
        "handshake/version[stdio-2025-11-25]": [],
        "http/reset[stdio-2025-11-25]": ["error"],
        "nulls/optional[stdio-2025-11-25]": ["system-out"],
        "oauth/device[stdio-2025-11-25]": ["skipped"],
        "oauth/refresh[stdio-2025-11-25]": ["failure"],
        "pagination/cursor[http-2025-11-25]": [],
        "pagination/cursor[stdio-2025-11-25]": ["failure"],
        "stdio/exit[stdio-2025-11-25]": ["skipped"],
    }
    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["8", "2", "1", "2"]


@pytest.mark.parametrize("view", ["report.md", "report.html", "junit.xml"])
def test_a_run_that_was_cut_short_says_so_and_keeps_its_evidence(store, view):
    text = (store(report(failure(), PASS, complete=False, selected=1000)) / view).read_text()
    assert "The run was cut short. It holds the results of 2 of 1,000 cases." in text
    for part in (
        "came back changed",
        "https://spec.test/page",
        "a%20b%2Bc",
        "tools/list",
        "serve pagination",
    ):
        assert part in text


def test_a_check_counts_once_and_passes_only_when_all_its_cases_do(store):
    markdown = (store(mixed()) / "report.md").read_text()
    assert "| pagination | ❌ 0/1 | 1 failed |" in markdown
    assert "| stdio | 🔶 0/1 (known) | 1 failed |" in markdown
    assert "| must | ❌ 1/2 | 1 failed, 1 passed, 1 unsupported |" in markdown


def test_no_view_depends_on_the_order_in_which_cases_finished(store):
    one, other = store(report(*mixed().results)), store(report(*reversed(mixed().results)))
    for view in ("report.md", "report.html", "junit.xml"):
        assert (one / view).read_text() == (other / view).read_text()


def test_the_markdown_of_a_disastrous_run_fits_a_job_summary(store):
    noise = dict.fromkeys(["message", "expected", "actual", "stderr"], "語" * 3000)
    run = report(*(failure(f"http/check-{number}", **noise) for number in range(210)))
    content = (store(run) / "report.md").read_bytes()
    assert 500_000 < len(content) < 2**20
    assert content.count(b"<details>") == content.count(b"</details>")
    assert b"## 210 problems" in content
    assert b"left out to fit a job summary" in content


def test_the_page_of_a_thousand_cases_is_light(store):
    assert (store(full_size("acme")) / "report.html").stat().st_size < 250_000


def test_the_page_keeps_failures_apart_unless_only_a_port_differs(store):
    messages = {"a": "No reply at 127.0.0.1:40001", "b": "No reply at 127.0.0.1:40002", "c": "Crashed"}
    run = report(*(failure(transport=transport, message=message) for transport, message in messages.items()))
    page = (store(run) / "report.html").read_text().partition('id="checks"')[2]
    assert page.count('class="message"') == 2
    assert ">a-2025-11-25, b-2025-11-25<" in page
