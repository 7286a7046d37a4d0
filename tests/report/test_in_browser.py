import pytest

from mcp_sparring.report.files import write_matrix
from report.browser import NARROW, WIDE, chromium
from report.made_up import ODD, full_size, mixed, report, result, saying

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for anything else, or reports an error."""
    context = browser.new_context(viewport=WIDE, offline=True)
    page, opened, asked, errors = context.new_page(), set(), set(), []
    page.on("request", lambda request: asked.add(request.url))
    page.on("console", errors.append)
    page.on("pageerror", errors.append)

    def go(path, fragment=""):
        opened.add(path.as_uri())
        page.goto(path.as_uri() + fragment)
        return page

    yield go
    context.close()
    assert (asked, errors) == (opened, [])


@pytest.fixture
def matrix(tmp_path):
    good = report(result("pagination/cursor"), name="good", traits={"nulls": "drops", "names": "kept"})
    write_matrix([mixed(traits={"nulls": "forwards", "names": "kept"}), good], tmp_path, "nox")
    return tmp_path / "matrix.html"


def listed(page):
    return page.locator(".check:visible > summary > code").all_inner_texts()


def test_it_opens_on_the_verdict_and_the_trouble_and_filters(visit, store):
    page = visit(store(mixed()) / "report.html")
    assert page.inner_text("h1") == "acme 1.0 not conformant"
    assert listed(page) == ["pagination/cursor", "http/reset", "oauth/refresh", "stdio/exit"]
    page.select_option("[name=level]", "safety")
    assert listed(page) == ["http/reset", "stdio/exit"]
    page.select_option("[name=outcome]", "unexpected")
    assert listed(page) == ["http/reset"]
    page.click("text=Show all")
    assert page.inner_text("#shown") == "7 of 7"
    page.fill("[name=text]", "OPAQUE tools/list")
    assert listed(page) == ["pagination/cursor"]
    page.fill("[name=text]", "oauth/device[stdio-2025-11-25]")
    assert listed(page) == ["oauth/device"]
    page.fill("[name=text]", "no such words")
    page.keyboard.press("Enter")
    assert page.is_visible("text=No check matches")


def test_a_failure_opens_to_its_evidence(visit, store):
    page = visit(store(mixed()) / "report.html")
    check = page.locator("[id='check/pagination/cursor']")
    assert not check.locator(".versus").is_visible()
    check.locator("> summary").click()
    assert check.get_by_role("link", name="page-opaque").get_attribute("href") == "https://spec.test/page"
    assert check.locator(".versus pre").all_inner_texts() == ['"a b+c"', '"a%20b%2Bc"']
    assert check.locator(".lifelines b").all_inner_texts() == ["client", "main", "other"]
    assert check.locator(".marked samp").inner_text() == '{"cursor": "a%20b%2Bc"}'
    length = "steps => steps.map(step => parseFloat(getComputedStyle(step, '::before').width))"
    to_main, to_other = check.locator("li.client").evaluate_all(length)
    assert to_other == pytest.approx(2 * to_main, abs=10)
    assert check.locator(".command").first.inner_text().endswith("--only pagination/cursor")
    assert page.url.endswith("#check/pagination/cursor")


def test_a_link_opens_a_check_that_the_filters_hide(visit, store):
    page = visit(store(mixed()) / "report.html", "#check/handshake/version")
    assert page.is_visible("[id='check/handshake/version'] .group")
    page.select_option("[name=outcome]", "blocked")
    page.click(".check:visible > summary")
    page.click(".group:visible a")
    assert page.is_visible("text=Cursors are opaque")


def test_a_score_of_the_grid_lists_its_checks_for_that_client(visit, matrix):
    page = visit(matrix)
    page.locator("tr", has_text="good 1.0").locator("[data-family=pagination]").click()
    assert listed(page) == ["pagination/cursor"]
    page.click(".check:visible > summary")
    assert page.locator(".group:visible").all_inner_texts() == ["passed good 1.0 stdio-2025-11-25"]


def test_traits_are_compared(visit, matrix):
    page = visit(matrix)
    assert page.locator(".trait:visible").count() == 2
    page.check("#differing")
    assert page.locator(".trait:visible :is(dt, dd)").all_inner_texts() == [
        *("forwards", "acme 1.0"),
        *("drops", "good 1.0"),
    ]


def test_foreign_text_stays_text(visit, store):
    page = visit(store(saying(ODD)) / "report.html")
    page.locator(".check > summary").first.click()
    assert page.locator(".message").first.inner_text().startswith('</script></title></pre>"><img')
    assert page.locator("img").count() == 0
    assert page.title().endswith("mcp-sparring")


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
def test_nothing_sticks_out_of_the_window(visit, store, tmp_path, viewport):
    write_matrix([full_size("acme"), saying("x" * 500)], tmp_path, "nox")
    for path in (store(saying("x" * 500)) / "report.html", tmp_path / "matrix.html"):
        page = visit(path)
        page.set_viewport_size(viewport)
        page.click("text=Show all")
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


def test_it_can_be_read_without_scripts(browser, store):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto((store(mixed()) / "report.html").as_uri())
    page.locator(".check > summary").first.click()
    assert page.is_visible("text=Cursors are opaque")
    assert len(listed(page)) == 7
