import contextlib
import json

from reference.deadlines import Deadlines
from reference.defects import defect
from reference.defects.cancellation import CallsHaveNoLimit
from reference.defects.common import STAYS_DOWN
from reference.errors import (
    ClientError,
)
from reference.messages import Codec
from reference.process import Process
from reference.session import Session
from reference.stdio import Stdio

NOISE = ["banner", "log-lines", "empty-lines", "other-json", "invalid-utf8", "deep-nesting", "broken-framing"]
MALFORMED = ["result-is-*", "half-an-emoji"]


@defect("pretty-prints", proves=["stdio/one-message-a-line"], on=Stdio)
class PrettyPrints:
    def frame(self, message):
        return json.dumps(message, indent=1).encode() + b"\n"


@defect("content-length-header", proves=["stdio/only-messages-on-stdin"], on=Stdio)
class ContentLengthHeader:
    def frame(self, message):
        line = super().frame(message)
        return b"Content-Length: %d\r\n\r\n" % len(line) + line


@defect("line-must-be-an-object", proves=["stdio/reads-crlf", "stdio/reads-spaces"], on=Stdio)
class LineMustBeAnObject:
    def on_line(self, line):
        if not (line.startswith(b"{") and line.endswith(b"}")):
            raise ClientError("the line is no JSON object")
        super().on_line(line)


@defect("line-must-begin-alike", proves=["stdio/reads-reordered-keys"], on=Stdio)
class LineMustBeginAlike:
    def on_line(self, line):
        if line.startswith(b'{"jsonrpc"'):
            return super().on_line(line)
        raise ClientError("the line is not JSON-RPC")


@defect("decodes-each-read", proves=["stdio/reads-byte-by-byte", "stdio/reads-long-line"], on=Stdio)
class DecodesEachRead:
    def keep(self, piece):
        super().keep(piece.decode(errors="replace").encode())


@defect("one-read-one-message", proves=["stdio/reads-late-newline", "stdio/reads-one-write"], on=Stdio)
class OneReadOneMessage:
    def lines(self, chunk):
        if not chunk.endswith(b"\n") or chunk.count(b"\n") > 1:
            raise ClientError("what was read is not one message")
        return [chunk]


@defect("splits-at-any-line-break", proves=["stdio/reads-line-separators"], on=Stdio)
class SplitsAtAnyLineBreak:
    def on_line(self, line):
        if len(line.decode().splitlines()) > 1:
            raise ClientError("the line ends inside a string")
        super().on_line(line)


@defect("unescapes-too-early", proves=["stdio/reads-escapes"], on=Codec)
class UnescapesTooEarly:
    def text_of(self, data):
        return super().text_of(data).replace("\\\\n", "\\n")


@defect("noise-empties-results", proves=[f"stdio/survives-{noise}" for noise in NOISE], on=Stdio)
class NoiseEmptiesResults:
    _noise = False

    def on_line(self, line):
        messages = [message for message in self.codec.decode(line) if "jsonrpc" in message]
        self._noise = self._noise or not messages
        for message in messages:
            if self._noise and "content" in message.get("result", {}):
                message["result"] = {"content": []}
            self.session.receive(message)


@defect("noise-is-fatal", proves=["stdio/stdout-noise"], on=Codec, policies={"stdout-noise": "skipped"})
class NoiseIsFatal:
    def on_rubbish(self, data):
        raise ClientError("the server sent something that is not JSON")


@defect("stderr-is-fatal", proves=["stdio/stderr-is-no-failure"], on=Stdio)
class StderrIsFatal:
    def on_stderr(self, chunk):
        self.session.lost(ClientError(chunk.decode(errors="replace")))


@defect("never-reads-stderr", proves=["stdio/drains-stderr-*"], on=Process)
class NeverReadsStderr:
    async def start(self):
        await super().start()
        self.child.get_pipe_transport(2).pause_reading()


@defect("drops-invalid-replies", proves=[f"stdio/call-ends-when-{how}" for how in MALFORMED], on=Session)
class DropsInvalidReplies:
    def on_reply(self, reply):
        with contextlib.suppress(UnicodeEncodeError):
            json.dumps(reply, ensure_ascii=False).encode()
            if isinstance(reply.get("result", reply.get("error")), dict):
                super().on_reply(reply)


defect("waits-out-invalid-replies", on=Session)(DropsInvalidReplies)


@defect("drops-invalid-replies", on=Deadlines)
class AndWaitsWithNoLimit(CallsHaveNoLimit):
    pass


@defect(
    "replies-in-order",
    proves=["stdio/survives-reply-for-another-id", "stdio/matches-replies-by-id", "stdio/id-as-string"],
    on=Session,
    policies={"id-as-string": "ignored"},
)
class RepliesInOrder:
    def on_reply(self, reply):
        super().on_reply({**reply, "id": next(filter(self.awaits, self.pending), None)})


@defect(
    "reader-dies-of-strays",
    proves=["stdio/survives-error-with-null-id", "stdio/survives-doubled-reply"],
    on=Session,
)
class ReaderDiesOfStrays:
    def on_stray_reply(self, reply):
        self.receive = lambda message: None


@defect("waits-only-for-the-exit", proves=["stdio/call-ends-when-stdout-closes"], on=Process)
class WaitsOnlyForTheExit:
    def pipe_connection_lost(self, fd, exc):
        pass


@defect("ignores-a-broken-pipe", proves=["stdio/call-ends-when-stdin-is-closed"], on=Process)
class IgnoresABrokenPipe:
    def write(self, data):
        self.child.get_pipe_transport(0).write(data)


@defect("stops-reading-to-write", proves=["stdio/reads-while-its-write-blocks"], on=Process)
class StopsReadingToWrite:
    def write(self, data):
        super().write(data)
        if self.child.get_pipe_transport(0).get_write_buffer_size():
            self.child.get_pipe_transport(1).pause_reading()


@defect(
    "lone-surrogate-is-fatal", proves=["stdio/outlives-half-an-emoji-in-a-log"], on=Stdio, also=STAYS_DOWN
)
class LoneSurrogateIsFatal:
    def deliver(self, data):
        if b'\\ud83d"' in data:
            self.session.lost(ClientError("the server sent text that cannot be encoded"))
        super().deliver(data)


@defect("only-text-is-skipped", proves=["stdio/survives-invalid-utf8"], on=Codec, also=STAYS_DOWN)
class OnlyTextIsSkipped:
    def text_of(self, data):
        if "\ufffd" in (text := super().text_of(data)):
            raise ClientError("stdout is not UTF-8")
        return text


@defect("sending-drops-a-partial-line", proves=["stdio/reads-a-line-that-a-request-interrupts"], on=Stdio)
class SendingDropsAPartialLine:
    async def send(self, *message):
        self.buffer.clear()
        await super().send(*message)


@defect("cuts-long-lines", proves=["stdio/reads-while-its-write-blocks"], on=Stdio)
class CutsLongLines:
    def frame(self, message):
        line = super().frame(message)
        if len(line) > 2**20:
            self.session.fail(message["id"], ClientError("the write was cut short"))
        return line[: 2**20].rstrip() + b"\n"
