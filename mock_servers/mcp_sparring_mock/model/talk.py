"""What an agent and its model tell each other, in the same terms for every dialect."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from mcp_sparring_mock.script.base import Json

DialectName = Literal["openai-chat", "openai-responses", "gemini", "anthropic"]
#: An event of a stream: its name, if the dialect names them, and its data.
StreamEvent = tuple[str | None, Json | str]


@dataclass(frozen=True)
class OfferedTool:
    """A function that the model may call."""

    name: str
    description: str | None = None
    schema: Any = None
    #: The group that it is in, where the dialect has groups.
    namespace: str | None = None
    #: As it was sent.
    definition: Json = field(default_factory=dict, repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name


@dataclass
class ToolResult:
    """What came of a call, with the media and the texts that were sent along with it."""

    call_id: str | None
    #: Text is `{"type": "text", "text": ...}`. Any other part is as the dialect has it.
    parts: list[Json]
    #: Whether it is marked as an error, which only Gemini and Anthropic Messages can do.
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n".join(part["text"] for part in self.parts if part.get("type") == "text")


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Json
    namespace: str | None = None


@dataclass(frozen=True)
class Answer:
    """What the model says, and the calls that it asks for."""

    id: str
    model: str
    text: str = ""
    calls: tuple[Call, ...] = ()


class Dialect(Protocol):
    """Each is a module of this package. Reading a body of the wrong shape may raise anything."""

    def tools(self, body: Json) -> Iterator[OfferedTool]: ...

    def results(self, body: Json) -> list[ToolResult]:
        """Those that have come since the model last spoke."""

    def whole(self, answer: Answer) -> Json: ...

    def stream(self, answer: Answer) -> Iterator[StreamEvent]: ...

    def error(self, status: int, message: str) -> Json: ...


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def parts_of(content: str | Iterable[Json] | None) -> list[Json]:
    """Content that is one text or a list of parts."""
    if content is None or isinstance(content, str):
        return [text_part(content or "")]
    return [text_part(part["text"]) if isinstance(part.get("text"), str) else part for part in content]


def since_last(items: list[Json], is_models: Callable[[Json], object]) -> list[Json]:
    """The items after the last one for which `is_models` holds."""
    spoken = [at for at, item in enumerate(items) if is_models(item)]
    return items[spoken[-1] + 1 :] if spoken else items
