"""What the pages look like in Chromium, and what axe-core finds in them."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mcp_sparring.report.files import write_matrix, write_reports, write_views
from mcp_sparring.report.views import views_of
from report.browser import NARROW, WIDE, chromium
from report.made_up import ODD, failure, full_size, mixed, report, result, saying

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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    later = report(result("pagination/cursor"), failure("http/reset", harm="leak"), name="b", form="agent")
    write_reports(mixed(), folder)
    write_matrix([mixed(), later, report(name="absent", not_run="Go is not installed.")], folder, "nox")
    write_views(views_of([mixed(), later], changes=True), folder)
    return folder


def open_all(page):
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")


def test_it_opens_on_the_verdict_and_the_problems(visit, site):
    page = visit(site / "report.html")
    assert page.inner_text("h1") == "acme 1.0 not conformant"
    assert page.locator("h2").first.inner_text() == "1 problem, the gravest harm first"
    problem = page.locator(".problem").first
    assert problem.locator("> summary").bounding_box()["y"] < WIDE["height"] / 2
    assert not problem.locator(".versus").is_visible()
    problem.locator("> summary").click()
    assert problem.get_by_role("link", name="page-opaque").get_attribute("href") == "https://spec.test/page"
    assert problem.locator(".versus dd").all_inner_texts() == ['"a b+c"', '"a%20b%2Bc"']
    assert problem.locator(".lifelines b").all_inner_texts() == ["caller", "client", "main", "other"]
    assert problem.locator(".provokes samp").inner_text() == '{"nextCursor": "a b+c"}'
    assert problem.locator(".marked samp").inner_text() == '{"cursor": "a%20b%2Bc"}'
    length = "steps => steps.map(step => parseFloat(getComputedStyle(step, '::before').width))"
    from_caller, to_main, to_other = problem.locator("li.right").evaluate_all(length)
    assert (to_main, to_other) == pytest.approx((2 * from_caller, 4 * from_caller), abs=10)


@pytest.mark.parametrize("name", ["report", "matrix", "changes"])
@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (NARROW, "dark")], ids=["wide", "narrow"])
def test_axe_finds_nothing(browser, site, name, viewport, scheme):
    page = browser.new_page(viewport=viewport, color_scheme=scheme, offline=True)
    page.goto((site / f"{name}.html").as_uri())
    open_all(page)
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()


def test_twenty_clients_fit_a_laptop_and_a_phone_is_told_to_scroll(visit, tmp_path):
    write_matrix([report(failure(), name=f"client-{number}") for number in range(20)], tmp_path, "nox")
    page = visit(tmp_path / "matrix.html")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".cue:visible")).to_have_count(0)
    page.set_viewport_size(NARROW)
    expect(page.locator(".cue:visible")).to_have_count(4)


def test_foreign_text_stays_text(visit, store):
    page = visit(store(saying(ODD)) / "report.html")
    page.locator(".problem > summary").first.click()
    assert page.locator(".message").first.inner_text().startswith('</script></title></pre>"><img')
    assert page.locator("img").count() == 0
    assert page.title().endswith("mcp-sparring")


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
def test_nothing_sticks_out_of_the_window(visit, store, tmp_path, viewport):
    write_matrix([full_size("acme"), saying("x" * 500)], tmp_path, "nox")
    for path in (store(saying("x" * 500)) / "report.html", tmp_path / "matrix.html"):
        page = visit(path)
        page.set_viewport_size(viewport)
        open_all(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


def test_it_can_be_read_without_scripts(browser, store):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto((store(mixed()) / "report.html").as_uri())
    page.locator(".check > summary").first.click()
    assert page.is_visible("#checks >> text=A client MUST return")
    assert page.locator(".check:visible").count() == 7
