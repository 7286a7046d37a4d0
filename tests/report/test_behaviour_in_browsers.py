"""The pages behave as pages do: search, filters, the address, the history and the keyboard."""

import pytest

from mcp_sparring.report.files import write_matrix, write_reports, write_views
from mcp_sparring.report.views import views_of
from report.made_up import failure, mixed, report, result
from report.tabs import chromium_tab, firefox_tab

pytestmark = pytest.mark.slow
CURSOR = "[id='check/pagination/cursor']"
TROUBLE = ["pagination/cursor", "http/reset", "oauth/refresh", "stdio/exit"]


@pytest.fixture(scope="module", params=[chromium_tab, firefox_tab], ids=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    later = report(
        result("pagination/cursor"), failure("handshake/version", "should"), name="good", form="agent"
    )
    write_reports(mixed(), folder)
    write_matrix([mixed(), later], folder, "nox")
    write_views(views_of([mixed(), later], changes=True), folder)
    return lambda name, place="": (folder / f"{name}.html").as_uri() + place


def listed(tab):
    return tab.texts(".check > summary > code")


def test_a_filter_lists_whole_checks(tab, site):
    tab.open(site("report"))
    assert len(listed(tab)) == 7
    tab.choose("outcome", "trouble")
    assert listed(tab) == TROUBLE
    tab.choose("level", "safety")
    assert listed(tab) == ["http/reset", "stdio/exit"]
    tab.click("#filters .button")
    # One case of pagination/cursor has passed, and one has failed.
    tab.choose("outcome", "passed")
    assert (listed(tab), tab.texts(".gist .tag")) == (["handshake/version"], ["passed"])


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("OPAQUE tools/list", ["pagination/cursor"]),
        ("oauth/device[stdio-2025-11-25]", ["oauth/device"]),
        # Not "changed", which another failure says.
        ("hang", ["stdio/exit"]),
        ("expected", []),
        ("steps", []),
        ("(", []),
    ],
)
def test_search_finds_what_the_run_says_and_not_the_pages_own_words(tab, site, text, found):
    tab.open(site("report"))
    tab.type("[name=text]", text)
    assert listed(tab) == found


def test_a_match_that_a_filter_hides_is_offered(tab, site):
    tab.open(site("report", "#checks?outcome=failed"))
    tab.type("[name=text]", "device")
    assert tab.texts("#shown, #beyond") == [
        "No check matches.",
        "Show 1 more with this text, which the filters hide",
    ]
    tab.click("#beyond")
    assert listed(tab) == ["oauth/device"]


def test_the_address_holds_the_filters_and_the_open_check(tab, site):
    tab.open(site("report"))
    tab.choose("outcome", "failed")
    tab.type("[name=text]", "cursor")
    tab.click(f"{CURSOR} > summary")
    assert tab.address() == "#check/pagination/cursor?text=cursor&outcome=failed"
    tab.reload()
    assert tab.texts(f"{CURSOR} .message") == ["The cursor came back changed."]
    assert listed(tab) == ["pagination/cursor", "stdio/exit"]
    tab.back()
    assert (tab.address(), tab.texts(".check .message")) == ("#checks?text=cursor&outcome=failed", [])
    tab.back()
    assert tab.address() == "#checks?outcome=failed"
    tab.back()
    assert (tab.address(), len(listed(tab))) == ("", 7)


@pytest.mark.parametrize(
    "place",
    [
        "#check/pagination/cursor",
        "#check/pagination/cursor[stdio-2025-11-25]",
        "#pagination/cursor%5Bstdio-2025-11-25%5D",
        "#check/pagination/cursor?outcome=passed&family=nothing",
    ],
)
def test_an_address_opens_its_check(tab, site, place):
    tab.open(site("report", place))
    assert tab.texts(f"{CURSOR} .message") == ["The cursor came back changed."]


@pytest.mark.parametrize("place", ["check/no/such", "check/pagination/cursor%"])
def test_an_unknown_address_is_named(tab, site, place):
    tab.open(site("report", f"#{place}"))
    assert tab.texts("#notice") == [f'This report has no check, case or problem "{place}".']
    tab.choose("outcome", "trouble")
    assert listed(tab) == TROUBLE


def test_a_failure_and_what_it_blocks_lead_to_each_other(tab, site):
    tab.open(site("report", "#check/oauth/refresh?outcome=blocked"))
    tab.click(".check[open] .part a")
    assert tab.texts(f"{CURSOR} .part > p:last-child") == [
        "Until it is mended, these have no verdict: oauth/refresh."
    ]


def test_the_keyboard_reaches_the_first_problem_and_copies_its_command(tab, site):
    def tab_to(selector, most):
        for _ in range(most):
            tab.press("Tab")
            if tab.run("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"{most} presses of Tab do not reach {selector}.")

    tab.open(site("report"))
    tab.run("() => { navigator.clipboard.writeText = async (text) => { window.copied = text; }; }")
    tab_to(".problem > summary", 6)
    tab.press("Enter")
    tab_to(".permalink", 1)
    tab.press("Enter")
    assert tab.run("() => window.copied") == site("report", tab.address())
    tab_to(".command pre", 6)
    assert tab.run("() => getSelection().toString()").strip().endswith("--only pagination/cursor")
    tab_to(".command button", 1)
    tab.press("Enter")
    assert tab.run("() => window.copied") == "mcp-sparring run --client acme --only pagination/cursor"
    assert tab.texts("#notice") == ["The command is copied."]


def test_a_cell_of_the_matrix_leads_to_that_client_alone(tab, site):
    tab.open(site("matrix"))
    assert tab.texts("#scores .form") == ["Libraries", "Agent programs"]
    assert tab.texts(f"{CURSOR} .gist") == ["acme 1.0: failed", "1 passed"]
    tab.click("#scores [href='#checks?run=1&family=pagination']")
    tab.click(f"{CURSOR} > summary")
    assert [" ".join(text.split()) for text in tab.texts(".check .part")] == ["passed good 1.0"]
    assert tab.texts(".gist .all") == []
    tab.click("#problems [href$='cursor?run=0']")
    assert tab.texts(f"{CURSOR} .gist") == ["acme 1.0: failed"]


def test_a_trait_has_its_meaning_and_leads_to_its_check(tab, site):
    tab.open(site("matrix", "#trait/nulls"))
    assert tab.texts(".trait dd")[0].startswith("A null goes to the server.")
    tab.click(".trait dt a")
    assert tab.texts(".check[open] > summary > code") == ["nulls/optional"]


def test_changes_are_counted_and_a_fixed_check_shows_both_runs(tab, site):
    tab.open(site("changes"))
    assert tab.texts("#changes .tiles a")[:2] == ["Newly failing 1", "Fixed 1"]
    assert tab.texts(".kind .tag.should") == ["failed (should)"]
    tab.click(".kind [href='#check/pagination/cursor']")
    assert tab.texts(f"{CURSOR} .gist") == ["acme 1.0: failed", "1 passed"]
