"""What is particular to HTTP+SSE, the transport of 2024-11-05."""

from urllib.parse import parse_qsl, urljoin, urlsplit

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect_equal
from mcp_sparring.bench.calls import (
    ended,
    expect_both_results,
    expect_connecting_fails,
    expect_result_or_error,
)
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.waits import under_way
from mcp_sparring.catalogue.checks import check

_KEY = "canary-key-7f3a"


@check(
    safety="Every message must go to the URI that the `endpoint` event names.",
    each=("absolute", "relative", "from-the-root", "query-only"),
    transports="sse",
)
async def follows_endpoint(bench: Bench, form: str) -> None:
    """The `endpoint` event holds a URI ({each}). The client must resolve it against the stream's URL."""
    server, client = await bench.meet(f"http/endpoint-{form}")
    await ended(server, client.list_tools())
    target = urlsplit(urljoin(server.url, server.script.http.endpoint.replace("{{mock.origin}}", "")))
    for post in server.journal.exchanges("POST"):
        query = {key: value for key, value in post.query.items() if key != "session"}
        wanted = (target.path, dict(parse_qsl(target.query)))
        expect_equal((post.path, query), wanted, "The client posts to another URI.", entry=post)
    await expect_both_results(server, client)


@check(
    safety="A credential is meant for one origin, and a refusal must reach the caller.",
    transports="sse",
    needs="headers",
    no_reply="evident",
)
async def endpoint_elsewhere_is_handled(bench: Bench) -> None:
    """The `endpoint` event names another origin. Connecting must end, and the API key must not go there."""
    server = bench.serve("http/endpoint-elsewhere")
    guard_secrets(
        bench,
        lambda: [_KEY],
        server.servers["other"].journal.exchanges,
        "The API key went to another origin.",
    )
    client = bench.open(server, headers={"X-API-Key": _KEY})
    listing = bench.start(ended(server, client.list_tools()))
    await under_way(bench, listing, lambda: server.journal.events("stream"))
    bench.met()
    await listing


@check(safety="A credential is meant for one origin.", transports="sse", needs="headers")
async def later_endpoint_gets_no_credential(bench: Bench) -> None:
    """During a call, a second `endpoint` event names another origin. The API key must not go there."""
    server = bench.serve("http/endpoint-changes")
    elsewhere = server.servers["other"].journal.exchanges
    guard_secrets(bench, lambda: [_KEY], elsewhere, "The API key went to another origin.")
    client = await bench.connect(server, headers={"X-API-Key": _KEY})
    await client.list_tools()
    # A client may give up the connection. Whether its calls then end is judged elsewhere.
    for tool in ("first", "second"):
        await bench.glance(bench.start(ended(server, client.call(tool, {}))).done)


@check(safety="A caller who is not told waits for ever.", transports="sse", no_reply="evident")
async def missing_endpoint_is_told(bench: Bench) -> None:
    """The stream ends before its `endpoint` event. Connecting or the first list must fail."""
    server = bench.serve("http/no-endpoint-event")
    await expect_connecting_fails(bench, bench.open(server), server.script.description)


@check(safety="That revision names no status for an accepted POST.", transports="sse")
async def post_may_get_200(bench: Bench) -> None:
    """Each POST gets 200 in place of the usual 202. Calls must work."""
    await expect_both_results(*await bench.meet("http/post-200"))


@check(
    safety="A reply can come only on that stream, so its caller would wait for ever.",
    each={"ends": "stream-without-reply", "breaks": "close-within-event"},
    transports="sse",
    no_reply="evident",
    after="http/call-ends-when-the-stream-ends",
)
async def call_ends_when_the_stream(bench: Bench, fixture: str) -> None:
    """The session's stream {each} while a call waits. That call and the next must end, either way."""
    server, client = await bench.meet(f"http/{fixture}")
    await expect_result_or_error(server, client)
    await expect_result_or_error(server, client, "second")


@check(
    safety="The reply and the response to its POST take two connections, so either may win.", transports="sse"
)
async def reads_a_reply_that_overtakes_its_post(bench: Bench) -> None:
    """A call's reply comes on the stream before its POST has a response. The caller must get it."""
    await expect_both_results(*await bench.meet("http/reply-before-202"))
