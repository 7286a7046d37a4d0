"""The generated pages are current, the specification is covered, and links lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from mcp_sparring.catalogue import Catalogue
from mcp_sparring.catalogue.requirements import requirements
from mcp_sparring.suite.loading import load_catalogue
from tools.docs import DOCS, GENERATED
from tools.docs.coverage import coverage
from tools.docs.markup import prose

MARKDOWN = MarkdownIt("commonmark").enable("table")
ALL_ROWS = coverage(load_catalogue())
ROWS = [row for row in ALL_ROWS if not row.requirement.extension]
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize("name", GENERATED)
def test_the_generated_file_is_current(name):
    current = (DOCS / name).read_text(encoding="utf-8") == GENERATED[name]()
    assert current, "Run `nox -s docs`."


def test_every_must_has_a_check_in_each_revision():
    assert not {row.requirement.id: row.gaps for row in ROWS if row.gaps and row.requirement.level == "must"}


def test_nearly_every_requirement_has_a_check():
    assert len([row for row in ROWS if not row.gaps]) >= 0.95 * len(ROWS)


def test_exactly_the_requirements_with_no_check_give_a_reason():
    assert not [row.requirement.id for row in ALL_ROWS if bool(row.gaps) != bool(row.requirement.unchecked)]


def test_coverage_is_counted_from_the_checks():
    check = load_catalogue().checks["handshake/initialize-comes-first"]
    covered = {row.requirement.id: row.checks for row in coverage(Catalogue([check])) if not row.gaps}
    assert covered == {"init-first": {"2025-11-25": [check.id]}}


def test_a_description_keeps_its_code_and_stays_text():
    table = f"| a |\n| - |\n| {prose('A `x|y`, <b> and *$ref*  `_z_` end.')} |"
    assert "<td>A <code>x|y</code>, &lt;b&gt; and *$ref* <code>_z_</code> end.</td>" in MARKDOWN.render(table)


@pytest.fixture(scope="module")
def rendered():
    return {page: MARKDOWN.render(page.read_text(encoding="utf-8")) for page in PAGES}


def anchors(html):
    headings = (re.sub(r"<.*?>|&\w+;", "", text) for text in re.findall(r"<h\d>(.*?)</h\d>", html))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(rendered, page):
    def is_broken(link):
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        if link.fragment and target in rendered:
            return unquote(link.fragment) not in anchors(rendered[target])
        return not target.exists()

    links = {urlsplit(link) for link in re.findall(r'(?:href|src)="([^"]*)"', rendered[page])}
    assert not [link.geturl() for link in links if not link.scheme and is_broken(link)]


def test_every_must_has_a_grade_and_says_what_is_missing():
    for row in requirements().values():
        assert row.grade in (("full", "partial", "nominal") if row.level == "must" else (None,)), row.id
        assert row.grade in ("full", None) or row.missing or row.unchecked, row.id
