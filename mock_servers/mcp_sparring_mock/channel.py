"""The way back to the client. Each transport does what it can of this."""

from mcp_sparring_mock.reply import Reply, Run


class Channel:
    #: Whether statuses, headers and redirects mean anything here.
    is_http = False

    async def send(self, message: Reply) -> None:
        """Send a notification, a request or noise."""
        raise NotImplementedError

    async def reply(self, reply: Reply, *, dying: bool = False) -> None:
        """Send the reply. With `dying` the connection is about to drop, so the response stays unfinished."""
        if not reply.empty:
            await self.send(reply)

    async def acknowledge(self) -> None:
        """No action will change the HTTP response, so a transport that replies elsewhere can accept it."""

    async def open(self, reply: Reply) -> None:
        """Start an event stream with the reply's status and headers."""

    async def interrupt(self) -> None:
        """End the response, though more is to come."""

    async def hold(self) -> None:
        """Leave the response pending for as long as the client does."""

    async def stderr(self, runs: list[Run]) -> None:
        """Write to the server's log."""

    def set_reading(self, reads: bool) -> None:
        """Stop reading stdin, or go on."""

    async def close(self, what: str) -> None:
        raise NotImplementedError

    async def exit(self, status: int) -> None:
        raise NotImplementedError
