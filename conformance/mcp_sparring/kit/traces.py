"""What a caller can find out about a client, or do to it, without the adapter's help."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import Any

_LONGEST_DETAILS = 4000


def details_of(errors: Iterable[BaseException]) -> str:
    """The text and the public fields of each."""
    fields = [
        (str(each), {key: value for key, value in vars(each).items() if not key.startswith("_")})
        for each in errors
    ]
    return repr(fields)[:_LONGEST_DETAILS]


def names_of(tasks: Iterable[asyncio.Task[Any]]) -> list[str]:
    """Without the kit's own tasks, and the callbacks that wait for the driver."""
    frames = [(task, getattr(task.get_coro(), "cr_frame", None)) for task in tasks]
    return sorted(
        f"the task {getattr(task.get_coro(), '__qualname__', task.get_name())}"
        for task, frame in frames
        if not (frame and frame.f_globals.get("__name__", "").startswith("mcp_sparring."))
    )


def edit(value: Any) -> None:
    """Change in place what a client has handed over, as a caller does that adapts schemas for a model."""
    if hasattr(value, "model_dump"):
        value = list(vars(value).values())
    if isinstance(value, dict):
        value.pop("required", None)
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        edit(each)
