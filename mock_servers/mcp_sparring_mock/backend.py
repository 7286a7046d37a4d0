"""What answers all that a server's rules let through: its script, or a real server."""

import signal

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.reply import Reply


class Answering:
    """Carries out one message. What comes before the reply goes straight to the channel."""

    #: It may refuse the message at the level of HTTP, so that is not acknowledged beforehand.
    remote = False
    #: A rule supplies the result, so none is to be waited for.
    overruled = False
    #: The status and headers that a rule gives the response.
    head: Reply | None = None

    async def __call__(self) -> Reply:
        raise NotImplementedError


class Backend:
    def answer(self, session: Session, message: Message, channel: Channel) -> Answering:
        raise NotImplementedError

    def launch(self, session: Session) -> None:
        """A client has started the stdio server."""

    async def end_input(self, session: Session) -> None:
        """The client has closed stdin, and no rule objects."""
        await session.finish_replies()
        await session.channel.exit(0)

    def takes_signal(self, session: Session, number: signal.Signals) -> bool:
        """Otherwise the signal ends the stdio server."""
        return False

    def end(self, session: Session) -> None:
        """The session is over."""

    def stop(self) -> None:
        """The server is."""
