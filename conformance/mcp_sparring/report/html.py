"""The HTML view of one run or several: one file that needs no network. Its parts are in `page/`."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mcp_sparring.catalogue.levels import HARMS
from mcp_sparring.report.changes import Changes
from mcp_sparring.report.diagram import diagram
from mcp_sparring.report.rows import is_troubled, rows_of
from mcp_sparring.report.summary import (
    LEVELS,
    OUTCOMES,
    Run,
    by_form,
    excused,
    family_names,
    in_words,
    problem_rows,
    trait_rows,
    verdict_names,
)
from mcp_sparring.report.text import counted, in_backticks, printable, shorten, without_colour
from mcp_sparring.report.words import HARM_MEANS, LEVEL_MEANS, OUTCOME_MEANS


def page(runs: Sequence[Run], changes: Changes | None = None) -> str:
    numbers = {id(run): number for number, run in enumerate(runs)}
    forms = {heading: [numbers[id(run)] for run in group] for heading, group in by_form(runs).items()}
    ran = {heading: [n for n in group if runs[n].results] for heading, group in forms.items()}
    traits = trait_rows(runs)
    differing, alike = ([row for row in traits if row.differs is wanted] for wanted in (True, False))
    return (
        _environment()
        .get_template("page.html")
        .render(
            runs=runs,
            several=len(runs) > 1,
            changes=changes,
            families=family_names(runs),
            rows=rows_of(runs),
            problems=problem_rows(runs),
            verdicts=verdict_names(runs),
            forms=forms,
            columns={heading: group for heading, group in ran.items() if group},
            traits=traits,
            trait_groups={
                " in which the runs differ": differing,
                " in which they agree" * bool(runs[1:]): alike,
            },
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
        diagram=diagram,
        in_backticks=in_backticks,
        printable_query=_query,
        printable=printable,
        shorten=shorten,
        in_words=in_words,
        without_colour=without_colour,
    )
    environment.tests.update(excused=excused, troubled=is_troubled)
    style, script = (
        (files(__package__) / "page" / name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    environment.globals.update(
        HARMS=HARMS,
        HARM_MEANS=HARM_MEANS,
        LEVEL_MEANS=LEVEL_MEANS,
        OUTCOME_MEANS=OUTCOME_MEANS,
        LEVELS=LEVELS,
        OUTCOMES=OUTCOMES,
        style=Markup(style),
        script=Markup(script),
        # The page's security policy lets this script run and no other.
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    return environment


def _query(filters: dict[str, object]) -> str:
    return urlencode({name: printable(str(value)) for name, value in filters.items()})


def _shown(value: object) -> object:
    """Every value passes through here, so no template can forget it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
