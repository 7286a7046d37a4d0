"""Text from a client or a script stays text: it is shown in full, and adds no structure to any view."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mcp_sparring.report import gfm
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.text import printable
from mcp_sparring.report.views import views_of
from report.made_up import ODD, saying

GITHUB = MarkdownIt("gfm-like")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        # What stands between backticks is shown as code.
        if tag != "code" or attrs:
            self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.text += data


def rendered(text):
    reports = [saying(text), saying(text)]
    reports[1].results[0].outcome = "passed"
    reports[1].traits[text] += "!"
    reports[1].results[3].trait += "!"
    views = views_of(reports[:1]) | views_of(reports) | views_of(reports, changes=True)
    return {name: render() for name, render in views.items()}


@pytest.fixture(scope="module")
def odd():
    return rendered(ODD)


@pytest.fixture(scope="module")
def plain():
    # Each line of `serve` is a command of its own, so the plain text has as many lines.
    return rendered("plain/a" + "\nb" * ODD.count("\n"))


@pytest.mark.parametrize("view", ["report", "matrix", "changes"])
@pytest.mark.parametrize("suffix", ["html", "md"])
def test_it_adds_no_element_or_attribute(odd, plain, view, suffix):
    to_html = GITHUB.render if suffix == "md" else str
    with_odd, with_plain = (Parsed(to_html(views[f"{view}.{suffix}"])) for views in (odd, plain))
    assert with_odd.tags == with_plain.tags
    assert '<img src=x onerror="document.title=1"> ]]> &amp; {{ 7*7 }}' in with_odd.text


def test_nothing_that_a_terminal_would_obey_is_left(odd):
    for text in [*odd.values(), evidence(saying(ODD).results[0])]:
        assert text.replace("\n", "").isprintable()
    assert r"\x1b[2J\x00\u202e\ud800\r" in odd["report.html"]


def test_only_an_https_clause_is_a_link(odd):
    assert "javascript:" not in odd["report.html"]


def test_junit_is_well_formed_and_keeps_the_message(odd):
    assert ElementTree.fromstring(odd["junit.xml"]).find(".//failure").get("message") == printable(ODD)


PIECES = [*"\\`*_[]()<>|~&#!-+=.:1a \n", "&lt;", "http://a.test", "www.a.test", "a@b.test"]


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(str.strip))
@example("1. a")
@example("---")
def test_markdown_shows_what_it_was_given(foreign):
    one_line = " ".join(foreign.split())
    paragraph = Parsed(GITHUB.render(gfm.text(foreign)))
    assert (paragraph.tags, paragraph.text.strip()) == ([("p", [])], one_line)
    sentence = Parsed(GITHUB.render(gfm.table([gfm.prose(foreign)], [])))
    assert [tag for tag, _ in sentence.tags] == ["table", "thead", "tr", "th"]
    assert re.sub("[` ]", "", sentence.text.strip()) == re.sub("[` ]", "", one_line)
    cells = Parsed(GITHUB.render(gfm.table([gfm.text(foreign), gfm.code(foreign)], [])))
    assert cells.text.strip().split("\n") == [one_line, one_line]
    assert Parsed(GITHUB.render(gfm.block(foreign))).text == foreign + "\n\n"
