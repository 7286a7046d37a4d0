"""Patterns for the ids of checks and cases."""

import re
from functools import cache


def matches(pattern: str, case_id: str) -> bool:
    """Whether a pattern, in which only `*` is special, matches the case's id or its check's."""
    compiled = _compiled(pattern)
    return bool(compiled.fullmatch(case_id) or compiled.fullmatch(case_id.partition("[")[0]))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))))
