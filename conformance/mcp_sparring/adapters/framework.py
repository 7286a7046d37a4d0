"""What the adapters of Python agent frameworks share: they stand where the model would."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from mcp_sparring.kit import Adapter, Config, Json, Unsupported, choice

_Connection = TypeVar("_Connection")


class Framework(Adapter):
    """A model can call only the tools that it was last shown."""

    #: The framework's own tool objects, by the name that a model gets. `list_tools` sets it.
    shown: Mapping[str, Any] | None = None

    async def list_tools(self) -> list[Json]:
        raise NotImplementedError

    async def tool(self, name: str) -> Any:
        if self.shown is None:
            await self.list_tools()
        if name not in (tools := self.shown or {}):
            raise LookupError(f"{self.name} offers the model no tool named {name!r}")
        return tools[name]


def described(name: str, description: str | None, schema: Any, **details: Any) -> Json:
    """`details` are what else the framework tells its caller of the tool, under its own names."""
    return {"name": name, "description": description, "inputSchema": schema, **details}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def binary_block(mime_type: str | None, data: str) -> Json:
    """The MCP block for base64 data. Frameworks keep only its type, not the kind of block that it came in."""
    kind = (mime_type or "").partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "mimeType": mime_type, "data": data}
    return {"type": "resource", "resource": {"mimeType": mime_type, "blob": data}}


def model_result(blocks: Sequence[Json], **told: Any) -> Json:
    """The result of a call whose blocks reach the model one by one."""
    rendered = "\n".join(block["text"] for block in blocks if "text" in block)
    return {"content": blocks, "rendered": rendered, **told}


def failure_for_model(text: str, rendered: str, error: BaseException | None) -> Json:
    """A failure that the framework hands to its model, with the errors behind it."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__
    causes = [f"{type(each).__name__}: {each}" for each in chain]
    return {"content": [text_block(text)], "isError": True, "rendered": rendered, "causes": causes}


def switch(description: str, *, default: bool = False) -> Json:
    """An option that is true or false."""
    return choice(description, *(("true", "false") if default else ("false", "true")))


def switches(config: Config, *names: str) -> dict[str, bool]:
    """Keyword arguments for those of these options that the installed release has."""
    return {name: config.options[name] == "true" for name in names if name in config.options}


def only(connections: Sequence[_Connection]) -> _Connection:
    """For operations that the client's user asks of one server, where the driver names none."""
    if len(connections) != 1:
        raise Unsupported("the client routes only tools across servers")
    return connections[0]
