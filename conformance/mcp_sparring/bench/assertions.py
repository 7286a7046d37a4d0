"""How a check says what it found."""

import json
from collections.abc import Awaitable
from typing import Any, TypeVar

from mcp_sparring.bench.endings import Failed, Unprovoked
from mcp_sparring.catalogue.levels import Harm
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock.entries import Entry

Value = TypeVar("Value")
_LONGEST_SHOWN = 600


def shown(value: Any) -> str:
    """A value as JSON, cut to a readable length."""
    if isinstance(value, ClientError):
        text = f"{value.operation} failed: {value}"
    else:
        text = json.dumps(value, ensure_ascii=False, default=_plain)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}… ({len(text):,} characters)"


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_unset=True)
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it: `false` is not `0`, and `1.0` is `1`."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def expect(
    holds: object,
    message: str,
    *,
    expected: str | None = None,
    actual: Any = ...,
    entry: Entry | None = None,
    missing: str | None = None,
    cue: Entry | None = None,
    harm: Harm | None = None,
) -> None:
    """Fail unless it holds. `message` says what the client did wrong, and `expected` what would pass.

    entry: the client's wrong step on the wire. Without it, that is the outcome that `actual` is or is part
        of, or else the last one that its caller got.
    missing: in place of a wrong step, the one that the client left out.
    cue: the server's step that provoked it, where no rule of the script shows that.
    harm: where it is not that of the check's problem.
    """
    if not holds:
        raise Failed(
            message,
            expected=expected,
            actual=None if actual is ... else shown(actual),
            entry=entry,
            missing=missing,
            cue=cue,
            harm=harm,
            about=actual,
        )


def expect_equal(actual: Any, expected: Any, message: str, *, entry: Entry | None = None) -> None:
    if not same(actual, expected):
        expect(False, message, expected=shown(expected), actual=actual, entry=entry)


def require(value: Value | None, what: str) -> Value:
    """A precondition, such as "a call reached the server". Without it there is no verdict."""
    if not value:
        raise Unprovoked(f"The check needs that {what}.")
    return value


async def attempt(operation: Awaitable[Value]) -> Value | ClientError:
    """The operation's result or the client's error, where either may be right. A hang still fails."""
    try:
        return await operation
    except ClientError as error:
        return error


def refused(outcome: object) -> bool:
    """Whether the caller was told of a failure. Frameworks hand it to the model as a result."""
    return isinstance(outcome, ClientError) or (isinstance(outcome, CallResult) and outcome.failed)
