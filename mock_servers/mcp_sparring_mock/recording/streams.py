"""What a real server did over HTTP beside its replies: its sessions, its GET stream, its answer to DELETE."""

import re

from mcp_sparring_mock.entries import Exchange, Json
from mcp_sparring_mock.recording.steps import Writer, delay, is_streamed
from mcp_sparring_mock.sse import EventReader


def http_settings(exchanges: list[Exchange], writer: Writer) -> Json:
    settings: Json = {"reply": "sse"} if writer.streams else {}
    posts = [each for each in exchanges if each.messages and each.messages[0].transport == "http"]
    opened = [each for each in posts if each.messages[0].method == "initialize" and each.status == 200]
    if opened and not any("mcp-session-id" in each.response_headers for each in opened):
        settings["session"] = False
    if {each.status for each in exchanges if each.verb == "GET"} == {405}:
        settings["get_stream"] = False
    events = [
        event for each in posts if is_streamed(each) for event in EventReader().feed(each.response_body)
    ]
    if any(event.id for event in events):
        settings["resumable"] = True
    if retries := [event.retry_ms for event in events if event.retry_ms is not None]:
        settings["retry_ms"] = retries[0]
    # Where redirects led.
    paths = dict.fromkeys(writer.secrets.text(each.path) for each in posts)
    if aliases := [path for path in list(paths)[1:] if re.fullmatch(r"/[^\s?#]*", path) and path != "/mcp"]:
        settings["aliases"] = aliases
    return settings


def http_rules(exchanges: list[Exchange], dropped: set[Exchange], writer: Writer) -> list[Json]:
    rules = []
    for verb, usual in {"GET": (200, 405), "DELETE": (200, 202, 204)}.items():
        asked = [each for each in exchanges if each.verb == verb]
        for number, exchange in enumerate(asked, 1):
            if (
                exchange.relayed
                and exchange.status
                and (exchange.status not in usual or _is_no_stream(exchange))
            ):
                turn = {"nth": number} if number < len(asked) else {"after": number - 1} if number > 1 else {}
                rules.append({"when": {"verb": verb, **turn}, "do": writer.refusal(exchange)})
    farewell = min((each.time for each in exchanges if each.verb == "DELETE"), default=float("inf"))
    streams = [each for each in exchanges if each.verb == "GET" and is_streamed(each)]
    # The end of a stream of HTTP+SSE is that of its session, and goes with the last message.
    is_old = any(message.transport == "sse" for each in exchanges for message in each.messages)
    for number, stream in enumerate(streams, 1):
        resumes = "last-event-id" in stream.headers
        if (
            not is_old
            and stream.ended_by == "server"
            and stream.ended
            and stream.ended < farewell
            and not resumes
        ):
            ending = {"close": "connection" if stream in dropped else "stream"}
            rules.append(
                {
                    "when": {"event": "stream", "nth": number},
                    "do": [*delay(stream.ended - stream.time), ending],
                }
            )
    return [rule | {"optional": True} for rule in rules]


def _is_no_stream(exchange: Exchange) -> bool:
    return (exchange.verb, exchange.status) == ("GET", 200) and not is_streamed(exchange)
