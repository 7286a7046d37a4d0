"""The official Python SDK as a peer."""

from importlib.metadata import version

import pytest
from packaging.version import Version

#: The project installs beside any SDK from 1.9 on, so that a user can test the one that they have.
needs_sdk_2 = pytest.mark.skipif(Version(version("mcp")).major < 2, reason="uses the API of mcp 2")
