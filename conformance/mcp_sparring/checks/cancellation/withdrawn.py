"""Questions that the server takes back."""

import asyncio
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.cancelling import CANCELLED
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.waits import under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ELICITATION

#: The usual one is asked first, so that its answer is no later than the others'.
_IDS = [7, 0, ""]
_FORM = {
    "message": "Go on?",
    "requestedSchema": {"type": "object", "properties": {"sure": {"type": "boolean"}}},
}


@check(
    spec="cancel-honour",
    since=ELICITATION,
    transports="stdio",
    needs="elicitation",
    after="cancellation/withdrawn-question-gets-no-response",
)
async def withdrawal_works_for_any_id(bench: Bench) -> None:
    """The server asks three questions, with the ids 7, 0 and "", and cancels them all.

    A client that heeds that for the id 7 should heed it for the others. A server's first id is often 0.
    """
    may_answer = asyncio.Event()

    async def user(_: object) -> dict[str, Any]:
        await may_answer.wait()
        return YES

    server = bench.serve("lifecycle/plain")
    asks = [
        {"request": {"id": i, "method": "elicitation/create", "params": _FORM, "wait": False}} for i in _IDS
    ]
    cancels = [{"notify": {"method": CANCELLED, "params": {"requestId": each}}} for each in _IDS]
    # The reply to the ping shows that the client has read the cancellations.
    ping = {"request": {"id": "last", "method": "ping"}}
    server.on("tools/call", do=[*asks, {"gate": "asked"}, *cancels, ping, {"gate": "withdrawn"}])
    client = await bench.connect(server, handlers={"elicitation": user})
    work = bench.start(client.call("work", {}))
    await under_way(bench, work, lambda: client.events("elicitation"))
    if not await bench.glance(lambda: len(client.events("elicitation")) == len(_IDS)):
        may_answer.set()
        bench.skip("The client takes one question at a time.")
    server.gate("asked").open()
    await bench.reached(server.gate("withdrawn"), work)
    may_answer.set()
    await bench.glance(lambda: len(server.journal.responses()) > 1, 1 / 4)
    server.gate("withdrawn").open()
    await work
    late = [response for response in server.journal.responses() if response.id != "last"]
    if not late:
        return
    if await bench.glance(lambda: any(each.id == _IDS[0] for each in server.journal.responses())):
        bench.skip("The client takes no notice of a cancellation, as it may.")
    message = f"The client heeds a cancellation of the id 7, and not one of the id {late[0].id!r}."
    raise Failed(message, entry=late[0], expected="no response")
