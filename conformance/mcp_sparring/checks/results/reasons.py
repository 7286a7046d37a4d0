"""A failure must tell its caller why."""

from http import HTTPStatus

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require, shown
from mcp_sparring.bench.credentials import SECRET
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.reasons import expect_told_apart, failure_of, needs_details, reason_in
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

_WHY = "Nobody can mend a fault, or choose between waiting and giving up, who is not told what it is."
_REASON = "The licence has expired"
_STEPS = {"a-call": "tools/call", "the-handshake": "*"}

HTTP_ERRORS = Policy(
    "http-error-details",
    "What a caller can learn of an HTTP error that ends a call.",
    {
        "status+body": "Its status and its body.",
        "status": "Its status.",
        "body": "Its body.",
        "neither": "Neither.",
    },
)


def _refuse(server: MockServer, method: str, status: HTTPStatus, body: str) -> None:
    refusal = [{"status": status.value}, {"headers": {"content-type": "text/plain"}, "raw": body}]
    # Over HTTP+SSE, the first request that a gateway sees is the GET of the stream.
    if server.transport == "sse" and method == "*":
        server.on(verb="GET", do=refusal)
    else:
        server.on(method, do=refusal)


async def _expect_apart(bench: Bench, method: str, *statuses: int, **settings: str) -> None:
    server, failures = bench.serve("http/plain"), {}
    for status in map(HTTPStatus, statuses):
        _refuse(server, method, status, status.phrase)
        client = await bench.connect(server, **settings)
        failures[f"HTTP {status.value}"] = await failure_of(bench, client, "first")
        await attempt(client.close())
    expect_told_apart(bench, failures)


@check(safety=_WHY, transports=OVER_HTTP, after="http/survives-status-500-over-sse")
async def tells_http_errors_apart_in_a_call(bench: Bench) -> None:
    """A gateway refuses a call with 403, with 429 and with 503. The caller's three errors must differ."""
    await _expect_apart(bench, "tools/call", 403, 429, 503)


@check(safety=_WHY, transports=OVER_HTTP, after="http/failed-connect-is-told-always-503")
async def tells_http_errors_apart_in_the_handshake(bench: Bench) -> None:
    """A gateway refuses the handshake with 403, with 429 and with 503. The three errors must differ."""
    await _expect_apart(bench, "*", 403, 429, 503)


@check(safety=_WHY, transports="http", after="results/tells-http-errors-apart-in-the-handshake")
async def tells_a_wrong_url_from_an_outage(bench: Bench) -> None:
    """Every request gets 404, and later 503. The caller's two errors must differ."""
    await _expect_apart(bench, "*", 404, 503)


@check(safety=_WHY, transports="http", needs="bearer", after="results/tells-http-errors-apart-in-a-call")
async def tells_a_wrong_token_from_an_outage(bench: Bench) -> None:
    """The user has given a token. A call gets 401, and later 503. The caller's two errors must differ."""
    await _expect_apart(bench, "tools/call", 401, 503, bearer=SECRET)


@check(policy=HTTP_ERRORS, transports="http", revisions=BEFORE_MODERN)
async def http_error_details(bench: Bench) -> str:
    """A gateway refuses a call with HTTP 451 and a sentence."""
    server = bench.serve("http/plain")
    _refuse(server, "tools/call", HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS, _REASON)
    reason = reason_in(await failure_of(bench, bench.open(server), "first")).replace(server.origin, "")
    signs = {"status": (" 451", "'451", "[451", "Legal Reasons"), "body": (_REASON,)}
    return "+".join(part for part, words in signs.items() if any(w in reason for w in words)) or "neither"


async def _expect_reason(bench: Bench, method: str, *more: object) -> None:
    server = bench.serve("http/plain")
    server.on(method, do=[{"error": {"code": -32602, "message": _REASON}}, *more])
    failure = await failure_of(bench, bench.open(server), "first")
    if bench.modern and more and server.journal.received("initialize"):
        bench.skip("The client takes the refusal for that of an older server.")
    if lost := _REASON not in reason_in(failure):
        needs_details(bench, failure)
    expect(not lost, "The caller cannot get at the server's message.", expected=_REASON, actual=failure)


@check(safety=_WHY, each=_STEPS | {"a-listing": "tools/list"}, transports="stdio")
async def keeps_the_error_message_of(bench: Bench, method: str) -> None:
    """The server answers {each} with a JSON-RPC error. Its message must be in the error, or in a cause."""
    await _expect_reason(bench, method)


@check(safety=_WHY, transports="http", after="results/keeps-the-error-message-of-a-call")
async def keeps_the_error_message_in_a_400(bench: Bench) -> None:
    """A call's JSON-RPC error comes with HTTP 400. Its message must be in the error, or in a cause."""
    await _expect_reason(bench, "tools/call", {"status": 400})


@check(safety=_WHY, each={"a-prompt": "prompts", "a-resource": "resources"}, transports="stdio")
async def keeps_the_error_message_for(bench: Bench, key: str) -> None:
    """The request for {each} gets a JSON-RPC error. It must fail, with that message or with it in a cause."""
    bench.needs(key)
    _, client = await bench.meet("results/refused-reads")
    outcome: object = await attempt(client.list(key))
    # A client may read each resource as it lists it.
    if isinstance(outcome, list):
        item = require(offered_only(outcome), f"the client lists the {key}")[0]
        use = client.get_prompt(item.name) if key == "prompts" else client.read_resource(str(item.uri))
        outcome = await attempt(use)
    reason = reason_in(outcome) if isinstance(outcome, ClientError) else shown(outcome)
    if _REASON not in reason and isinstance(outcome, ClientError):
        needs_details(bench, outcome)
    expect(
        _REASON in reason, "The caller cannot get at the server's message.", expected=_REASON, actual=outcome
    )


@check(safety=_WHY, transports="stdio", after="results/keeps-the-error-message-of-a-call")
async def tells_errors_apart_by_code_and_data(bench: Bench) -> None:
    """Three JSON-RPC errors have one message, and differ in `code` or `data`. The caller's must differ."""
    server, failures = bench.serve("http/plain"), {}
    client = await bench.connect(server)
    for code, data in ((-32603, "disk"), (-32603, "licence"), (-32602, "licence")):
        server.on("tools/call", do={"error": {"code": code, "message": "Failed", "data": {"lacks": data}}})
        failure = await failure_of(bench, client, "first")
        if not isinstance(failure, ClientError):
            bench.skip("The client hands the error to a model.")
        failures[f"the code {code} with `{data}` in its data"] = failure
    expect_told_apart(bench, failures)
