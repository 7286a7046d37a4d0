"""The HTML view of one run or several: one file that needs no network. Its parts are in `page/`."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mcp_sparring.report.changes import Changes
from mcp_sparring.report.rows import rows_of
from mcp_sparring.report.summary import LEVELS, OUTCOMES, Run, excused, family_names, in_words, trait_rows
from mcp_sparring.report.text import counted, printable, shorten, without_colour


def page(runs: Sequence[Run], changes: Changes | None = None) -> str:
    return (
        _environment()
        .get_template("page.html")
        .render(
            runs=runs,
            several=len(runs) > 1,
            changes=changes,
            families=family_names(runs),
            rows=rows_of(runs),
            traits=trait_rows(runs),
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted,
        printable=printable,
        shorten=shorten,
        in_words=in_words,
        without_colour=without_colour,
    )
    environment.tests.update(excused=excused)
    style, script = (
        (files(__package__) / "page" / name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    environment.globals.update(
        LEVELS=LEVELS,
        OUTCOMES=OUTCOMES,
        style=Markup(style),
        script=Markup(script),
        # The page's security policy lets this script run and no other.
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    return environment


def _shown(value: object) -> object:
    """Every value passes through here, so no template can forget it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
