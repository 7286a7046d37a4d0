"""What holds for every line that the client writes."""

from collections.abc import Iterator

from mcp_sparring.bench.traffic import Traffic, is_rubbish
from mcp_sparring.catalogue.checks import Judged, traffic_rule
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring_mock import Message

#: A longer write to a pipe can be cut short when the client gives up or closes.
_ATOMIC_WRITE = 4096


def _lines(traffic: Traffic) -> Iterator[Message]:
    """Each launch's lines up to the first that is no message, after which their borders mean nothing."""
    for launch in traffic.sessions:
        for line in launch:
            if not (line.body is None and line is launch[-1] and line.size >= _ATOMIC_WRITE):
                yield line
            if is_rubbish(line):
                break


def _is_fragment(line: Message) -> bool:
    return line.body is None and is_rubbish(line) and line.raw.lstrip().startswith(b"{")


@traffic_rule(spec="stdio-newline", since=ALWAYS, transports="stdio")
def one_message_a_line(traffic: Traffic) -> Judged:
    """Each message must be on a line of its own, even when an argument holds line breaks."""
    problem = (
        "A line begins a message and is not JSON: the message holds a line break, or lacks one at its end."
    )
    for line in _lines(traffic):
        yield line, problem if _is_fragment(line) else None


@traffic_rule(spec="stdio-clean", since=ALWAYS, transports="stdio")
def only_messages_on_stdin(traffic: Traffic) -> Judged:
    """The client must write nothing but messages to the server's stdin: no headers, logs or empty lines."""
    for line in _lines(traffic):
        what = "a line that is no message" if line.raw.strip() else "an empty line"
        stray = is_rubbish(line) and not _is_fragment(line)
        yield line, f"The client wrote {what} to the server's stdin." if stray else None
