"""What every part of a script has in common."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

Json = dict[str, Any]
#: How deep a script or a request may nest.
DEEPEST = 200


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def short_for(key: str, *types: type) -> BeforeValidator:
    """Let a plain value stand for a mapping with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, types) else value)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


#: Lets one value stand for a list of one.
ONE_OR_MORE = BeforeValidator(_as_list)

Handler = Callable[..., Any]
