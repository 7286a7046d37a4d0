"""What a client must not carry over from a response: a session id that is none, or a stream that is over."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.calls import ended
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, LEGACY

_NO_SESSION = "Only the answer to `initialize` assigns a session. A server refuses any other id."


def _expect_stray_id_unused(server: MockServer) -> None:
    for request in server.journal.exchanges():
        used = request.headers.get("Mcp-Session-Id") == "never-began"
        expect(
            not used,
            "The client took a session id from another response than that to `initialize`.",
            entry=request,
            expected="the session id from `initialize`, or none",
        )


@check(safety=_NO_SESSION, transports="http", revisions=LEGACY)
async def takes_no_session_from_a_refused_probe(bench: Bench) -> None:
    """An older server's refusal of `server/discover` has a session id. The client must not send it."""
    server, client = await bench.meet("http/session-id-on-a-refused-probe")
    await attempt(client.list_tools())
    if not server.journal.received("server/discover"):
        bench.skip("The client does not probe.")
    await attempt((await bench.connect(server)).list_tools())
    _expect_stray_id_unused(server)


@check(safety=_NO_SESSION, transports="http", revisions=BEFORE_MODERN, after="http/survives-status-500")
async def takes_no_session_from_an_error(bench: Bench) -> None:
    """A call gets HTTP 400 with another session id. The client must not send it."""
    server, client = await bench.meet("http/session-id-on-an-error")
    for tool in ("first", "second"):
        await ended(server, client.call(tool, {}))
    _expect_stray_id_unused(server)


@check(
    safety="Each call would leave a stream or a timer behind.",
    each=("result", "error"),
    transports="http",
    revisions=BEFORE_MODERN,
)
async def resumes_no_stream_after_its(bench: Bench, reply: str) -> None:
    """A call's stream has event ids, brings its {each} and ends. The client must not resume it."""
    server, client = await bench.meet("http/answered-streams")
    await attempt(client.call(reply, {}))
    post = require(require(server.journal.calls(), "the call reaches the server")[0].exchange, "it is HTTP")

    def resumptions() -> list[str]:
        named = [get.headers.get("Last-Event-ID") for get in server.journal.exchanges("GET")]
        return [name for name in named if name and f"id: {name}\n".encode() in post.response_body]

    again = await bench.glance(resumptions)
    expect(
        not again,
        "The client resumed a stream that had brought its reply.",
        actual=again,
        entry=post,
        expected="no GET that resumes it",
    )
