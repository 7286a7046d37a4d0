"""Reads what a client says in words of its own: a failure without a flag, or a warning."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import Mock

#: Output has no level, so only its words can show that it is a warning and no chatter.
BAD_NEWS = re.compile(
    r"warn|\berror|error:|exception|fail|cannot|can't|could not|couldn't|unable|unreachable|refused|invalid"
    r"|incomplete|partial|ignor|skipp|dropp|not (valid|match|fit|conform)"
    r"|\bissues?\b|problem|unavailable|denied|timed out",
    re.IGNORECASE,
)
_CUT = re.compile(r"truncat|omitted|shortened|\bcut\b", re.IGNORECASE)
#: How a client that shortens a result for a model says so.
CUT_MARK = re.compile(rf"{_CUT.pattern}|too (large|long)|exceed|…|\.\.\.", re.IGNORECASE)
#: The bytes of a reply that no client has cause to cut.
_SHORT = 10_000
_TEXT = re.compile(rb'"text"\s*:\s*("(?:[^"\\]|\\.){1,40})')
_ENVELOPE = re.compile(r'jsonrpc\\*":')
#: So much of a text shows whose it is, even if the client has cut it.
_TELLING = 20
#: A client puts only a few lines of its own before a result.
_MOST_STARTS = 20


def is_failure_in_words(result: CallResult, mock: Mock) -> bool:
    """A client with no error flag says that a call failed with a text that no server has sent.

    Where the server's result has no text or a long one, such a text may be a placeholder for it.
    """
    if result.is_error is not None or not result.text:
        return False
    call = [None, *mock.journal.calls()][-1]
    sent = call.reply.result if call and call.reply else {}
    # An error may quote the response that the client could not read, and with it the server's text.
    if _ENVELOPE.search(result.text) and BAD_NEWS.search(result.text) and "jsonrpc" not in str(sent):
        return True
    if sent.get("structuredContent") is not None and _quotes(result.text, sent["structuredContent"]):
        return False
    if call and call.reply and call.reply.size > _SHORT and _tells_of_a_cut(result.text):
        return False
    blocks = sent.get("content")
    if isinstance(blocks, list) and not any(isinstance(each, dict) and each.get("text") for each in blocks):
        return False
    return not any(shows(result.text, text[:_TELLING]) for text in _texts_sent(mock))


def shows(told: str, text: str) -> bool:
    """Whether a client's text holds the server's: as it is, or quoted within JSON."""
    spellings = (text, *(json.dumps(text, ensure_ascii=plain)[1:-1] for plain in (False, True)))
    return any(spelling in told for spelling in spellings)


def reads_alike(one: CallResult, other: CallResult) -> bool:
    """Whether two results differ at most in their numbers, such as how long each call took."""
    first, second = (re.sub(r"\d+", "0", result.model_dump_json()) for result in (one, other))
    return first == second


def _tells_of_a_cut(told: str) -> bool:
    return bool(_CUT.search(told)) and not BAD_NEWS.search(told)


def _quotes(told: str, value: Any) -> bool:
    """Whether the text holds that value as JSON, in any spacing and order."""
    for start in itertools.islice(re.finditer(r"(?m)^|[{\[]", told), _MOST_STARTS):
        with contextlib.suppress(ValueError, RecursionError):
            if json.JSONDecoder().raw_decode(told, start.start())[0] == value:
                return True
    return False


def _texts_sent(mock: Mock) -> Iterator[str]:
    """The start of each, also where a script wrote the bytes itself."""
    written = [message.raw for message in mock.journal.sent()]
    written += [exchange.response_body for exchange in mock.journal.exchanges()]
    actions = (action for server in mock.servers for rule in server.script.rules for action in rule.do)
    written += [piece.text.encode() for action in actions for piece in action.raw_http or ()]
    for start in (start for data in reversed(written) for start in _TEXT.findall(data)):
        whole = re.sub(rb"\\u[0-9a-fA-F]{0,3}$", b"", start).decode(errors="ignore")
        yield from filter(None, [json.loads(f'{whole}"', strict=False)])
