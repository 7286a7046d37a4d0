"""Names what ended a case, in a way that outlasts a new wording and a moved line."""

import ast
import hashlib
import linecache
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from mcp_sparring.catalogue.checks import Body, Case
from mcp_sparring.catalogue.policies import Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.report.result import Result
from mcp_sparring.suite.facts import FAULTS, Facts

ASSERTION = "assertion:"
TRAFFIC_RULE = "traffic-rule"
#: The case was not run, because one that it rests on did not pass.
UNTRIED = "untried"
_PACKAGE = Path(__file__).parents[1]
_PLUMBING = (__file__, str(_PACKAGE / "bench" / "assertions.py"))


class Causes:
    """Remembers where the latest trial of each case stopped."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}

    def watching(self, case: Case, body: Body) -> Body:
        async def watched(bench: Any) -> Trait | str | None:
            self._places.pop(case.id, None)
            try:
                return await body(bench)
            except AssertionError as error:
                self._places[case.id] = ASSERTION + _place(error)
                raise
            except ClientError as error:
                self._places[case.id] = f"error:{error.operation}"
                raise

        return watched

    def of(self, case: Case, result: Result, facts: Facts, *, tried: bool) -> str | None:
        ending = facts.ending
        if ending.kind == "unprovoked" and not tried:
            return UNTRIED
        if result.outcome not in ("failed", "blocked"):
            return None
        if case.check.judge:
            return TRAFFIC_RULE if result.outcome == "failed" else None
        if result.trait:
            return "policy"
        if ending.harm == "leak":
            return "leak"
        if ending.kind in ("failed", "client-error"):
            return self._places.get(case.id, ending.kind)
        return ending.kind if ending.kind in FAULTS else None


def is_gone(cause: str) -> bool:
    """Whether it names an assertion that this release of the suite does not have."""
    return cause.startswith(ASSERTION) and not _all_marks() >= set(cause.removeprefix(ASSERTION).split("."))


def _place(error: BaseException) -> str:
    """The marks of the check's own statement and, if that calls a shared step, of the assertion in it."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [(file, line) for file, line in frames if file not in _PLUMBING]
    checks = {frames[0][0], *_sources()} if frames else set()
    marks = [mark for file, line in frames if file in checks and (mark := _marks(file).get(line))]
    return ".".join(dict.fromkeys(marks[:1] + marks[-1:]))


@cache
def _sources() -> frozenset[str]:
    folders = ("checks", "bench", "scripted")
    return frozenset(str(file) for folder in folders for file in (_PACKAGE / folder).rglob("*.py"))


@cache
def _all_marks() -> set[str]:
    return {mark for file in _sources() for mark in _marks(file).values()}


@cache
def _marks(file: str) -> dict[int, str]:
    """For each line, a digest of its function's name and of what the statement there does."""
    marks: dict[int, str] = {}
    for function in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            # The walk comes to a block's statements after the statement that holds them.
            for node in ast.walk(function):
                if isinstance(node, ast.stmt):
                    words = " ".join([function.name, *_words(node)])
                    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                    marks |= dict.fromkeys(lines, hashlib.sha256(words.encode()).hexdigest()[:6])
    return marks


def _words(node: ast.AST) -> Iterator[str]:
    """Its names, values and comparisons. Sentences and keyword arguments are only there for a reader."""
    match node:
        case ast.JoinedStr() | ast.keyword():
            return
        case ast.Constant(value=value) if not (isinstance(value, str) and " " in value):
            yield ascii(value)
        case ast.Name(id=word) | ast.Attribute(attr=word):
            yield word
        case ast.cmpop() | ast.unaryop():
            yield type(node).__name__
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from _words(child)
