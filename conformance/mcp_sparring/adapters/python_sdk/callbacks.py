"""The SDK's callbacks, each of which hands over to the driver."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import ClientSession, types

from mcp_sparring.adapters.python_sdk.release import find, takes, those
from mcp_sparring.kit import Adapter, Config, Json, Unsupported

Callback = Callable[..., Awaitable[Any]]

ELICITATION_FEATURES = those(
    {
        "elicitation": takes(ClientSession, "elicitation_callback"),
        "elicitation-url": hasattr(types, "UrlElicitationCapability"),
    }
)
CALLBACK_FEATURES = ["notifications", "sampling", "roots", *ELICITATION_FEATURES]

_event_to_notification = find("mcp.shared.subscriptions", "event_to_notification")
_FILTERS = {
    "toolsListChanged": "tools_list_changed",
    "promptsListChanged": "prompts_list_changed",
    "resourcesListChanged": "resources_list_changed",
    "resourceSubscriptions": "resource_subscriptions",
}


def wants_elicitation(config: Config) -> bool:
    return "elicitation" in config.handlers or "elicitation-url" in config.handlers


def session_callbacks(adapter: Adapter, config: Config) -> dict[str, Any]:
    """Keyword arguments of `ClientSession`, with only the handlers that the driver asked for."""

    async def on_message(message: Any) -> None:
        if not isinstance(message, Exception) and not hasattr(message, "respond"):
            adapter.emit("notification", getattr(message, "root", message))

    def asking(event: str, result: Any) -> Callback:
        async def callback(context: Any, params: Any = None) -> Any:
            return result.model_validate(await adapter.ask(event, params or {}))

        return callback

    callbacks: dict[str, Any] = {"message_handler": on_message}
    if "sampling" in config.handlers:
        callbacks["sampling_callback"] = asking("sampling", types.CreateMessageResult)
    if "sampling-tools" in config.handlers:
        callbacks["sampling_callback"] = asking("sampling", types.CreateMessageResultWithTools)
        callbacks["sampling_capabilities"] = types.SamplingCapability(tools=types.SamplingToolsCapability())
    if "roots" in config.handlers:
        callbacks["list_roots_callback"] = asking("roots", types.ListRootsResult)
    if wants_elicitation(config):
        callbacks["elicitation_callback"] = asking("elicitation", types.ElicitResult)
    return callbacks


def progress_callback(adapter: Adapter, call: Any) -> Callback | None:
    """The callback for a call whose `progress` parameter is `call`, if it has one."""

    async def on_progress(progress: float, total: float | None = None, message: str | None = None) -> None:
        adapter.emit("progress", {"call": call, "progress": progress, "total": total, "message": message})

    return None if call is None else on_progress


async def listen(adapter: Adapter, client: Any, subscription: str, notifications: Json) -> None:
    """Stay inside `client.listen()` until the adapter closes. Returns once the server has acknowledged."""
    if unknown := notifications.keys() - _FILTERS.keys():
        raise Unsupported(f"listen() has no filter {', '.join(sorted(unknown))}")
    listening = asyncio.Event()

    async def forward() -> None:
        async with client.listen(**{_FILTERS[key]: value for key, value in notifications.items()}) as events:
            listening.set()
            async for event in events:
                notification = _event_to_notification(event, {})
                told = {"method": notification.method, "params": notification.params}
                adapter.emit("notification", {**told, "subscription": subscription})

    async def stop() -> None:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    task = asyncio.create_task(forward())
    task.add_done_callback(lambda _: listening.set())
    adapter.stack.push_async_callback(stop)
    try:
        await listening.wait()
    except asyncio.CancelledError:
        task.cancel()
        raise
    if task.done():
        task.result()
