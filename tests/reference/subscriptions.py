"""Listening for a server's notifications, in either era."""

import asyncio
import contextlib

from reference.errors import ConnectionLost
from reference.handshake import META
from reference.parts import Part, Tasks


class Subscriptions(Part):
    most_attempts = 3

    def __init__(self, connection):
        self.connection = connection
        self.streams = {}
        self.tasks = Tasks()

    async def subscribe(self, label, wanted):
        session = await self.connection.ready()
        if not session.modern:
            for uri in wanted.get("resourceSubscriptions", []):
                await self.connection.request("resources/subscribe", {"uri": uri})
            return
        acknowledged = asyncio.get_running_loop().create_future()
        listening = self.tasks.spawn(self.keep_listening(label, wanted, acknowledged))
        try:
            async with session.deadlines.limit("subscribing"):
                await asyncio.wait([listening, acknowledged], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not acknowledged.done():
                listening.cancel()
        if not acknowledged.done():
            listening.result()

    async def keep_listening(self, label, wanted, acknowledged):
        for _ in range(self.most_attempts - 1):
            with contextlib.suppress(ConnectionLost):
                return await self.listen(label, wanted, acknowledged)
        return await self.listen(label, wanted, acknowledged)

    async def listen(self, label, wanted, acknowledged):
        session = await self.connection.ready()
        request = session.build_request("subscriptions/listen", {"notifications": wanted})
        stream = self.streams[request["id"]] = (label, acknowledged)
        try:
            await session.exchange(request)
        finally:
            if self.streams.get(request["id"]) is stream:
                del self.streams[request["id"]]

    def stream_of(self, params):
        meta = params.get("_meta")
        named = meta.get(META + "subscriptionId") if isinstance(meta, dict) else None
        return self.streams.get(self.connection.session.id_of(named), (None, None))

    def on_notification(self, method, params):
        label, acknowledged = self.stream_of(params)
        if method != "notifications/subscriptions/acknowledged":
            self.tell(method, params, label)
        elif acknowledged and not acknowledged.done():
            self.on_acknowledged(acknowledged, params)

    def on_acknowledged(self, acknowledged, params):
        acknowledged.set_result(None)

    def tell(self, method, params, label):
        through = {} if label is None else {"subscription": label}
        self.caller.emit("notification", {"method": method, "params": params, **through})

    async def close(self):
        await self.tasks.cancel()
