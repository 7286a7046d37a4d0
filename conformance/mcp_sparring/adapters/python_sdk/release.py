"""What the installed release of `mcp` can do. Asked of the code, so that a checkout is judged as it is."""

import inspect
from collections.abc import Callable, Mapping
from datetime import timedelta
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import anyio
import mcp

VERSION = version("mcp")
IS_V2 = hasattr(mcp, "Client")
REVISIONS: list[str] = list(
    import_module("mcp_types.version" if IS_V2 else "mcp.shared.version").SUPPORTED_PROTOCOL_VERSIONS
)
#: For a client that only ever sends `initialize`.
HANDSHAKE_REVISIONS = [revision for revision in REVISIONS if revision < "2026-07-28"]
HTTPX: Any = import_module("httpx2" if IS_V2 else "httpx")
#: Any operation of an asyncio client is given up by cancelling its task.
CANCEL_FEATURES = ("cancel", "cancel-listing", "cancel-connect")


def find(module: str, name: str) -> Any:
    """That name, or None in a release that lacks it."""
    try:
        found = find_spec(module)
    except ModuleNotFoundError:
        return None
    return getattr(import_module(module), name, None) if found else None


def takes(function: Callable[..., Any] | None, parameter: str) -> bool:
    return function is not None and parameter in inspect.signature(function).parameters


def accepted(function: Callable[..., Any], **arguments: Any) -> dict[str, Any]:
    """Those of the arguments that are set, and that this release's `function` has."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in arguments.items() if value is not None and name in parameters}


def those(features: Mapping[str, object]) -> list[str]:
    """The features whose condition holds."""
    return [feature for feature, present in features.items() if present]


def default_of(function: Callable[..., Any], parameter: str) -> Any:
    return inspect.signature(function).parameters[parameter].default


def duration(seconds: float | None) -> Any:
    """A session's time-out, in the type that this release takes."""
    return seconds if IS_V2 or seconds is None else timedelta(seconds=seconds)


#: The error's own documentation says to connect again.
DUTIES = {"session": "SessionNotFoundError"} if hasattr(mcp, "SessionNotFoundError") else {}


def _finish_lazy_imports() -> None:
    anyio.run(anyio.sleep, 0)
    HTTPX.AsyncClient()
    find("jsonschema", "validate")


_finish_lazy_imports()
