"""How an operation of a client can end without a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

    from mcp_sparring.clients.messages import Failure


class Broke(Exception):
    """The adapter or the suite did not keep to its part. The client is not blamed."""


class Exited(Broke):
    """The process that holds the client ended while it had work to do."""


class Unsupported(Exception):
    """The client has no way to do what was asked of it."""


class ClientError(Exception):
    """The client raised or returned an error. Unless the check expects it, the case fails."""

    def __init__(self, operation: str, failure: Failure) -> None:
        named = failure.type and failure.type not in failure.message
        super().__init__(f"{failure.type}: {failure.message}" if named else failure.message)
        self.operation, self.type, self.code = operation, failure.type, failure.code
        self.message, self.causes, self.details = failure.message, failure.causes, failure.details
        self.cancelled = failure.kind == "cancelled"


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the line'}: {problem['msg']}."
