"""How a check says what it found."""

import json
from collections.abc import Awaitable
from typing import Any, TypeVar

from mcp_sparring.driver.wire import CallResult, Failure
from mcp_sparring_mock.entries import Entry

Value = TypeVar("Value")
_LONGEST_SHOWN = 600


class Failed(AssertionError):
    """The client did wrong. `entry` is the line of the journal that shows it."""

    def __init__(
        self,
        message: str,
        *,
        expected: str | None = None,
        actual: str | None = None,
        entry: Entry | None = None,
    ) -> None:
        super().__init__(message)
        self.expected, self.actual, self.entry = expected, actual, entry


class Stuck(Exception):
    """The client hung, ran away or crashed. That is a `safety` failure in any check."""


class NotMet(Exception):
    """The client never came to what the check is about."""


class Unsupported(Exception):
    """The case does not apply to this client."""


class Spoiled(Exception):
    """A timer of the client's own fired too early, as on a busy machine. The case is run once more."""


class AdapterBroke(Exception):
    """The adapter did not keep to its protocol. The client is not blamed."""


class ClientError(Exception):
    """The client raised or returned an error. Unless the check expects it, the case fails."""

    def __init__(self, operation: str, failure: Failure) -> None:
        named = failure.type and failure.type not in failure.message
        super().__init__(f"{failure.type}: {failure.message}" if named else failure.message)
        self.operation, self.type, self.code = operation, failure.type, failure.code
        self.message = failure.message
        self.cancelled = failure.kind == "cancelled"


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
    holds: object, message: str, *, expected: str | None = None, actual: Any = ..., entry: Entry | None = None
) -> None:
    """Fail unless it holds. `message` says what the client did wrong, and `expected` what would pass."""
    if not holds:
        raise Failed(message, expected=expected, actual=None if actual is ... else shown(actual), entry=entry)


def expect_equal(actual: Any, expected: Any, message: str, *, entry: Entry | None = None) -> None:
    if not same(actual, expected):
        raise Failed(message, expected=shown(expected), actual=shown(actual), entry=entry)


def require(value: Value | None, what: str) -> Value:
    """A precondition, such as "a call reached the server". Without it there is no verdict."""
    if not value:
        raise NotMet(f"The check needs that {what}.")
    return value


async def attempt(operation: Awaitable[Value]) -> Value | ClientError:
    """The operation's result or the client's error, where either may be right. A hang still fails."""
    try:
        return await operation
    except ClientError as error:
        return error


def refused(outcome: object) -> bool:
    """Whether the caller was told of a failure. Frameworks hand it to the model as an `isError` result."""
    return isinstance(outcome, ClientError) or (isinstance(outcome, CallResult) and bool(outcome.is_error))
