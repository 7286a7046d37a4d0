"""What an agent sends its model, as the tools and results that checks know."""

import json
import re
from collections.abc import Collection

from mcp_sparring.clients.messages import MARKER, Json
from mcp_sparring_mock.model.talk import OfferedTool, ToolResult

_DATA_URL = re.compile(r"data:([^;,]*);base64,(.*)", re.DOTALL)
#: What a model's API makes of a tool that has no schema.
_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}


def marker_of(tool: OfferedTool) -> str | None:
    """None unless it carries just one. A tool that runs or finds others may quote several."""
    found = set(MARKER.findall(f"{tool.description} {json.dumps(tool.schema)}"))
    return found.pop() if len(found) == 1 else None


def may_be_called(tool: OfferedTool, own: Collection[str]) -> bool:
    """Only a mock server's tool may. One of the agent's `own` could run a command or write a file."""
    return marker_of(tool) is not None and tool.full_name not in own


def as_item(tool: OfferedTool) -> Json:
    schema = _NO_PARAMETERS if tool.schema is None else tool.schema
    item = {"name": tool.full_name, "description": tool.description, "inputSchema": schema}
    return item | {"sent": tool.definition}


def as_result(result: ToolResult) -> Json:
    """No dialect has a mark for success, so `isError` is true or absent."""
    told = {"content": list(map(_as_block, result.parts)), "rendered": result.text}
    return told | ({"isError": True} if result.is_error else {})


def _as_block(part: Json) -> Json:
    """Media become the blocks of MCP that they came from."""
    for inner in (part, *part.values()):
        holder = inner if isinstance(inner, dict) else {"url": inner}
        media_type = holder.get("mimeType") or holder.get("mime_type") or holder.get("media_type")
        data = holder.get("data")
        if url := _DATA_URL.fullmatch(str(holder.get("url"))):
            media_type, data = url.groups()
        if media_type and data and part.get("type") != "text":
            return {"type": str(media_type).partition("/")[0], "mimeType": media_type, "data": data}
    return part
