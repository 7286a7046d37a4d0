"""What all transports share."""

from reference.messages import Bound, Codec
from reference.parts import Part


class Transport(Part):
    kind = ""

    def __init__(self, session):
        self.session = session
        self.server = session.server
        self.codec = self.parts.make(Codec)
        self.bound = self.parts.make(Bound)

    async def open(self):
        """Get ready for the first message."""

    async def send(self, message, headers=None):
        """Send it. Whatever comes back goes to `deliver`."""
        raise NotImplementedError

    async def close(self):
        raise NotImplementedError

    def deliver(self, data):
        for message in self.codec.decode(data):
            self.session.receive(message)

    def on_initialized(self):
        """The legacy handshake is complete."""
