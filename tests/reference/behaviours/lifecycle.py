import asyncio

from reference.behaviours import behaves
from reference.connection import Connection
from reference.manager import Manager


@behaves("close-during-discovery=drains", on=Connection)
class DrainsTheFirstListing:
    _listing = None

    async def list(self, method):
        if self._listing:
            return await super().list(method)
        self._listing = asyncio.ensure_future(super().list(method))
        return await self._listing

    async def close(self):
        if self._listing:
            await asyncio.wait([self._listing])
        await super().close()


@behaves("close-during-call=drains", on=Connection)
class DrainsCalls:
    async def close(self):
        await self.idle()
        await super().close()


@behaves("close-during-handshake=aborts", on=Manager)
class AbortsAttempts:
    async def settle_attempts(self, attempts):
        for attempt in attempts:
            attempt.cancel()
        await super().settle_attempts(attempts)


@behaves("failed-start=lenient", on=Manager)
class LenientAmongSeveral:
    def is_strict(self, server):
        return server.start == "strict" or (server.start is None and len(self.first_servers) == 1)
