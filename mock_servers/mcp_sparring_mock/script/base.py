"""What every part of a script has in common."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core.core_schema import no_info_before_validator_function

Json = dict[str, Any]
#: How deep a script or a request may nest.
DEEPEST = 200


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Shorthand:
    """Another way to write a value: `expand` gives the long form, and `widen` adds it to the JSON Schema."""

    def __init__(self, expand: Callable[[Any], Any], widen: Callable[[Json], Json]) -> None:
        self._expand, self._widen = expand, widen

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return no_info_before_validator_function(self._expand, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Json:
        return self._widen(handler(schema))


def or_a(*types: type) -> Callable[[Json], Json]:
    """Widens a JSON Schema by these types."""
    names = {str: "string", int: "integer", float: "number", bool: "boolean"}
    return lambda schema: {"anyOf": [schema, {"type": [names[each] for each in types]}]}


def short_for(key: str, *types: type) -> Shorthand:
    """Let a plain value stand for a mapping with that one key."""
    return Shorthand(lambda value: {key: value} if isinstance(value, types) else value, or_a(*types))


def number_as_text(value: Any) -> Any:
    """For a place that holds text, where YAML has read `123` or `1.10` as a number."""
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def texts_at(*keys: str) -> AfterValidator:
    """`number_as_text` for these keys of a free mapping."""
    return AfterValidator(lambda given: given | {k: number_as_text(given[k]) for k in keys if k in given})


def _fits_header(text: str) -> str:
    if text != text.strip() or any(character in text for character in "\r\n\0\f\v"):
        raise ValueError(f"{text!r} cannot stand in an HTTP header. `raw_http` sends a malformed response")
    return text


HeaderText = Annotated[str, AfterValidator(_fits_header)]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


#: Lets one value stand for a list of one.
ONE_OR_MORE = Shorthand(_as_list, lambda schema: {"anyOf": [schema, schema["items"]]})


def _switch(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


#: Lets `true` stand for a part with its defaults, and `false` for none.
SWITCH = Shorthand(_switch, or_a(bool))

Handler = Callable[..., Any]
