"""The stdio transport: one message a line."""

from reference.errors import ClientError, ConnectionLost
from reference.process import Process
from reference.transport import Transport


class Stdio(Transport):
    kind = "stdio"

    def __init__(self, session):
        super().__init__(session)
        self.buffer = bytearray()
        self.process = self.parts.make(Process, self)

    async def open(self):
        await self.process.start()

    def frame(self, message):
        return self.codec.encode(message) + b"\n"

    async def send(self, message, headers=None):
        self.process.write(self.frame(message))

    def on_stdout(self, chunk):
        if self.session.failure:
            return
        try:
            for line in self.lines(chunk):
                self.on_line(line)
        except ClientError as error:
            self.on_bad_input(error)

    def lines(self, chunk):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self.keep(end)
            line, self.buffer = bytes(self.buffer), bytearray()
            yield line
        self.keep(rest)

    def keep(self, piece):
        self.buffer += piece
        self.bound.check(len(self.buffer))

    def on_line(self, line):
        if line.strip():
            self.deliver(line)

    def on_bad_input(self, error):
        self.buffer.clear()
        self.session.lost(error)
        self.process.begin_stop()

    def on_stderr(self, chunk):
        """It is read so that the server never blocks, and means nothing."""

    def on_end(self):
        self.session.lost(ConnectionLost("the server's process has exited or closed its output"))

    async def close(self):
        await self.process.stop()
