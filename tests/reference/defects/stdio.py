import json

from reference.defects import defect
from reference.stdio import Stdio


@defect("pretty-prints", proves=["stdio/one-message-a-line"], on=Stdio)
class PrettyPrints:
    def frame(self, message):
        return json.dumps(message, indent=1).encode() + b"\n"


@defect("content-length-header", proves=["stdio/only-messages-on-stdin"], on=Stdio)
class ContentLengthHeader:
    def frame(self, message):
        line = super().frame(message)
        return b"Content-Length: %d\r\n\r\n" % len(line) + line
