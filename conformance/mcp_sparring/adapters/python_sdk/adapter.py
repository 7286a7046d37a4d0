"""The adapter for the installed major version."""

from mcp_sparring.adapters.python_sdk.release import IS_V2
from mcp_sparring.kit import Adapter

PythonSdk: type[Adapter]
if IS_V2:
    from mcp_sparring.adapters.python_sdk.v2 import ClientAdapter

    PythonSdk = ClientAdapter
else:
    from mcp_sparring.adapters.python_sdk.v1 import SessionAdapter

    PythonSdk = SessionAdapter
