"""What a server offers: tools, prompts, resources and templates."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt
from pydantic.json_schema import SkipJsonSchema

from mcp_sparring_mock.script.base import (
    ONE_OR_MORE,
    SWITCH,
    Handler,
    Json,
    Part,
    Shorthand,
    number_as_text,
    or_a,
    short_for,
)

MOST_GENERATED = 1_000_000
#: One copy serves all tools, of which there may be a million.
_ANY_ARGUMENTS = {"type": "object", "properties": {}}


class Round(Part):
    """Input that the server needs first: an `input_required` result, or server requests before 2026-07-28."""

    requests: dict[str, Json] = {}
    """A key to the `method` and `params` of an elicitation, sampling or roots request."""
    state: str | None = None
    """The `requestState`. One is made up unless this is given, and null sends none."""


class TaskPlan(Part):
    """The course of a task. The client's polls move it on, and no clock does."""

    id: str | None = None
    """Made up unless this is given. Later tasks of the tool get a number after it."""
    polls: NonNegativeInt = 1
    """How many polls find it working, before it asks or ends."""
    poll_ms: Annotated[list[NonNegativeInt], ONE_OR_MORE] = [10]
    """The interval that it suggests at first, at the first poll, and so on. The last one stays."""
    ttl_ms: NonNegativeInt | None = 600_000
    rounds: list[dict[str, Json]] = []
    """Input that it needs. Each round maps keys to the `method` and `params` of requests."""
    lag: NonNegativeInt = 0
    """How many polls still show a round after its answers have come."""
    ends: Literal["completed", "failed", "cancelled", "expired", "never"] = "completed"
    """An `expired` task is one that the server no longer knows."""


class Offer(Part):
    _NOT_LISTED: ClassVar[set[str]] = {"result", "handler", "rounds", "extra", "task"}

    name: str
    title: str | None = None
    description: str | None = None
    annotations: Json | None = None
    icons: list[Json] | None = None
    meta: Json | None = Field(None, alias="_meta")
    extra: Json | None = None
    """Further keys of its entry in the list."""
    result: Annotated[Any, BeforeValidator(number_as_text)] = None
    """Text, a list of blocks, or the whole result. By default it tells what was asked."""
    handler: SkipJsonSchema[Handler | None] = Field(None, exclude=True)
    """In Python: takes the arguments, and returns what `result` would hold. It may be async."""
    rounds: list[Round] | None = None

    def listed(self) -> Json:
        keys = self.listed_keys()
        entry = {
            keys[name]: value for name, value in vars(self).items() if value is not None and name in keys
        }
        return entry | self.extra if self.extra else entry

    @classmethod
    @cache
    def listed_keys(cls) -> dict[str, str]:
        """For each field that its entry in the list shows, the key there."""
        return {name: f.alias or name for name, f in cls.model_fields.items() if name not in cls._NOT_LISTED}


class Tool(Offer):
    """A `result` mapping with no `content` is sent as structured content."""

    input_schema: Any = Field(default_factory=lambda: _ANY_ARGUMENTS, alias="inputSchema")
    """Null leaves it out."""
    output_schema: Any = Field(None, alias="outputSchema")
    execution: Json | None = None
    task: Annotated[TaskPlan | None, SWITCH] = None
    """It runs as a task for a client that can follow one. `true` takes the defaults."""

    @property
    def task_support(self) -> Any:
        return (self.execution or {}).get("taskSupport", "optional" if self.task else "forbidden")

    def listed(self) -> Json:
        entry = super().listed()
        return (
            {**entry, "execution": {"taskSupport": "optional"}} if self.task and not self.execution else entry
        )


class Prompt(Offer):
    arguments: list[Annotated[Json, short_for("name", str)]] | None = None


class Resource(Offer):
    uri: str
    mime_type: str | None = Field(None, alias="mimeType")
    size: int | None = None


class ResourceTemplate(Offer):
    uri_template: str = Field(alias="uriTemplate")
    mime_type: str | None = Field(None, alias="mimeType")


def _resource(word: str) -> Json:
    return {"name": word, "uri": word if ":" in word else f"mock://resources/{word}"}


def _template(word: str) -> Json:
    return {"name": word, "uriTemplate": word if ":" in word else f"mock://{word}/{{id}}"}


def _shorthand(noun: str, from_word: Callable[[str], Json]) -> Shorthand:
    def expand(items: Any) -> Any:
        if isinstance(items, int) and not isinstance(items, bool):
            if not 0 <= items <= MOST_GENERATED:
                raise ValueError(f"a number makes that many, from 0 to {MOST_GENERATED:,}")
            items = [f"{noun}-{number}" for number in range(1, items + 1)]
        if not isinstance(items, list | tuple):
            return items
        return [from_word(item) if isinstance(item, str) else item for item in map(number_as_text, items)]

    return Shorthand(expand, lambda schema: or_a(int)(schema | {"items": or_a(str, float)(schema["items"])}))


# In each list a word stands for an item of that name, and a number in place of the list makes that many.
Tools = Annotated[list[Tool], _shorthand("tool", lambda word: {"name": word})]
Prompts = Annotated[list[Prompt], _shorthand("prompt", lambda word: {"name": word})]
Resources = Annotated[list[Resource], _shorthand("resource", _resource)]
ResourceTemplates = Annotated[list[ResourceTemplate], _shorthand("template", _template)]


class Offers(Part):
    tools: Tools | None = None
    prompts: Prompts | None = None
    resources: Resources | None = None
    resource_templates: ResourceTemplates | None = Field(None, alias="resourceTemplates")
