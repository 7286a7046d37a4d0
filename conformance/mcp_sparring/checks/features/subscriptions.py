"""`subscriptions/listen`."""

import asyncio
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require
from mcp_sparring.catalogue.checks import check
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import META, MODERN

LISTEN = "subscriptions/listen"
TOOLS, PROMPTS = "notifications/tools/list_changed", "notifications/prompts/list_changed"
BOTH = {"toolsListChanged": True, "promptsListChanged": True}


async def _subscribe(server: MockServer, client: Client, label: str) -> Message:
    await client.request("subscribe", subscription=label, notifications=BOTH)
    return require(_listens(server), "the client subscribes")[-1]


def _listens(server: MockServer) -> list[Message]:
    """Without those that a client opens for its own cache, which ask for something else."""
    requests = server.journal.requests(LISTEN)
    return [each for each in requests if (each.params.get("notifications") or {}).get("promptsListChanged")]


def _heard(client: Client) -> list[list[Any]]:
    events = client.events("notification")
    return sorted(
        [event["subscription"], event["method"]]
        for event in events
        if event.get("subscription") and event.get("method") in (TOOLS, PROMPTS)
    )


async def _expect_usable(client: Client, after: str) -> None:
    outcome = await attempt(client.call("plain", {}))
    expect(
        not refused(outcome), f"A call failed after {after}.", actual=outcome, expected="the tool's result"
    )


@check(spec="sub-correlate", transports="stdio", needs="subscriptions")
async def notification_finds_its_subscription(bench: Bench) -> None:
    """Two subscriptions have the same filter, and each gets one notification. It must reach only that one."""
    server, client = await bench.meet("features/changing-lists")
    first, second = [await _subscribe(server, client, label) for label in ("first", "second")]
    if first is second:
        bench.skip("The client serves both of its caller's subscriptions from one.")
    for listen, method in ((second, TOOLS), (first, PROMPTS)):
        notification = {"method": method, "params": {"_meta": {f"{META}subscriptionId": listen.id}}}
        await asyncio.wrap_future(server.do({"notify": notification}))
    await bench.until(lambda: len(_heard(client)) >= 2)
    await attempt(client.call("plain", {}))
    expected = [["first", PROMPTS], ["second", TOOLS]]
    expect_equal(_heard(client), expected, "The client did not go by each notification's subscriptionId.")


@check(spec="sub-ack", needs="subscriptions")
async def narrower_acknowledgment_is_handled(bench: Bench) -> None:
    """The client subscribes to tools and prompts, and only tools are acknowledged.

    It should listen for those or tell its caller, and the connection should go on working.
    """
    server, client = await bench.meet("features/only-tools-change")
    outcome = await attempt(client.request("subscribe", subscription="lists", notifications=BOTH))
    if not _listens(server):
        bench.skip("The client asks only for what the server has declared.")
    if not isinstance(outcome, ClientError):
        await bench.change(server, tools=["plain", "new"])
        heard = await bench.until(lambda: ["lists", TOOLS] in _heard(client))
        expect(
            heard,
            "The subscription seemed to work, but the acknowledged notification never came through.",
            missing="the notification, handed to the caller",
        )
    await _expect_usable(client, "the acknowledgment")


@check(spec="sub-resend", transports="stdio", needs="subscriptions")
async def listens_again_after_a_restart(bench: Bench) -> None:
    """The server exits under a subscription. A client that starts it again must subscribe again."""
    server, client = await bench.meet("features/changing-lists")
    first = await _subscribe(server, client, "lists")
    server.on("tools/call", nth=1, do="exit")
    await attempt(client.call("plain", {}))
    await attempt(client.call("plain", {}))
    if not any(
        each.index > first.index and each.session != first.session for each in server.journal.requests()
    ):
        bench.skip("The client does not start a server again.")
    again = await bench.until(lambda: _listens(server)[-1].session != first.session)
    expect(
        again,
        f"The client started the server again, but sent it no {LISTEN}.",
        missing=f"`{LISTEN}` to the new process",
    )


@check(safety="One subscription's end must not cost the connection.", revisions=MODERN, needs="subscriptions")
async def outlives_a_subscription(bench: Bench) -> None:
    """The server ends a subscription with its final result. The next call must work."""
    server, client = await bench.meet("features/changing-lists")
    listen = await _subscribe(server, client, "lists")
    await asyncio.wrap_future(server.do("end_session"))
    require(await bench.until(lambda: listen.reply), "the subscription ends")
    for _ in range(2):
        await _expect_usable(client, "the server had ended a subscription")
