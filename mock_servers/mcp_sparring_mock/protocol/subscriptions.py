"""Tells clients of changes: through their subscriptions, or before 2026-07-28 in their sessions."""

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol.errors import INVALID_PARAMS, RpcError
from mcp_sparring_mock.protocol.session import Subscription
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import META
from mcp_sparring_mock.script.actions import Change

#: For each key of a subscription's filter, the capability and the flag in it that promise such notices.
_PROMISED_BY = {f"{group}ListChanged": (group, "listChanged") for group in ("tools", "prompts", "resources")}
_PROMISED_BY["resourceSubscriptions"] = ("resources", "subscribe")


async def listen(state: ServerState, request: Message, channel: Channel, *, stays: bool) -> None:
    """Acknowledge a `subscriptions/listen`. If it `stays`, return only once it is over."""
    asked = request.params.get("notifications")
    if not (isinstance(asked, dict) and isinstance(asked.get("resourceSubscriptions") or [], list)):
        # Not even a lenient server can tell what is wanted.
        raise RpcError(INVALID_PARAMS, "subscriptions/listen needs `notifications`, with any URIs in a list")
    wanted = {key: value for key, value in asked.items() if value and _can_send(state, key)}
    subscription = Subscription(request.id, wanted, channel)
    state.subscriptions.append(subscription)
    try:
        await _publish(subscription, "notifications/subscriptions/acknowledged", {"notifications": wanted})
        if stays:
            await subscription.over.wait()
    finally:
        state.subscriptions.remove(subscription)


async def apply_change(state: ServerState, change: Change) -> None:
    groups = {key.replace("resourceTemplates", "resources") for key in state.inventory.replace(change)}
    if not change.announce:
        return
    for group in sorted(groups):
        await _announce(state, f"notifications/{group}/list_changed", f"{group}ListChanged", None)
    if change.updated:
        await _announce(state, "notifications/resources/updated", "resourceSubscriptions", change.updated)


async def publish_to_all(state: ServerState, method: str, params: Json) -> None:
    for subscription in list(state.subscriptions):
        await _publish(subscription, method, params)


def _can_send(state: ServerState, key: str) -> bool:
    capability, flag = _PROMISED_BY.get(key, ("", ""))
    return bool(state.capabilities.get(capability, {}).get(flag))


async def _publish(subscription: Subscription, method: str, params: Json) -> None:
    params = {**params, "_meta": {f"{META}subscriptionId": subscription.id}}
    await subscription.channel.send(Reply({"jsonrpc": "2.0", "method": method, "params": params}))


async def _announce(state: ServerState, method: str, wanted_as: str, uri: str | None) -> None:
    params = {"uri": uri} if uri else {}
    for subscription in list(state.subscriptions):
        if (wanted := subscription.wanted.get(wanted_as)) and (uri is None or uri in wanted):
            await _publish(subscription, method, params)
    for session in list(state.sessions):
        # Only `initialize` gives a session a revision.
        if session.revision and (uri is None or uri in session.watched):
            await session.channel.send(Reply({"jsonrpc": "2.0", "method": method, "params": params}))
