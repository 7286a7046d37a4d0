"""The adapter for the installed major version."""

from mcp_sparring.adapters.pydantic_ai.base import IS_V1
from mcp_sparring.kit import Adapter

PydanticAi: type[Adapter]
if IS_V1:
    from mcp_sparring.adapters.pydantic_ai.v1 import ServerAdapter

    PydanticAi = ServerAdapter
else:
    from mcp_sparring.adapters.pydantic_ai.v2 import ToolsetAdapter

    PydanticAi = ToolsetAdapter
