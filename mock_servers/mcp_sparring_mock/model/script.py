"""The script of a mock model: what it answers, turn by turn."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mcp_sparring_mock.script.base import ONE_OR_MORE, Json, Part, short_for


class ToolCall(Part):
    tool: str
    """The name of an offered tool, or the end of it, since agents put prefixes before names."""
    arguments: Json = {}


class Turn(Part):
    """One answer of the model."""

    say: str = ""
    call: Annotated[list[Annotated[ToolCall, short_for("tool", str)]], ONE_OR_MORE] = []
    status: int | None = Field(None, ge=400, le=599)
    """Refuse the request with this status, and with `say` as the error's message."""

    @model_validator(mode="after")
    def _refuses_or_calls(self) -> Self:
        if self.status and self.call:
            raise ValueError("a turn with a `status` is an error, and cannot `call`")
        return self


SaidOrTurn = Annotated[Turn, short_for("say", str)]


class ModelScript(Part):
    """A turn that calls a tool waits for a request that offers tools, so a title or a summary takes none."""

    turns: list[SaidOrTurn] = []
    otherwise: SaidOrTurn = Turn(say="Done.")
    """The answer to every request that takes no turn."""
