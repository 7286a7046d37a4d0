"""The URL and the headers that the user has configured."""

from urllib.parse import parse_qsl, unquote, urlsplit

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect_equal, refused
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring_mock.revisions import BEFORE_MODERN

CONFIGURED = Policy(
    "configured-headers",
    "What becomes of a configured header that the client also sets itself.",
    {
        "sent": "The configured value goes out, alone or beside the client's.",
        "replaced": "It does not.",
        "refused": "The client gives an error, and sends nothing.",
    },
)
_OWN_HEADERS = {
    "user-agent": {"user-agent": "canary/1.0"},
    "accept": {"Accept": "application/json, text/event-stream, application/vnd.canary+json"},
}
_TARGETS = {
    "a-last-slash": "/team/mcp/",
    "odd-segments": "/v1/sse/a.b/user@host:1,2/Tools",
    "a-query": "/mcp?tenant=a%26b&tag=x&tag=y%2Bz&empty=",
}


@check(safety="Another URL is another server, or another tenant of it.", each=_TARGETS, transports=OVER_HTTP)
async def keeps_a_url_with(bench: Bench, target: str) -> None:
    """The server's URL has {each}. Each request to it must go to that very URL."""

    def parts(url: str) -> tuple[str, list[tuple[str, str]]]:
        split = urlsplit(url)
        return unquote(split.path), sorted(parse_qsl(split.query, keep_blank_values=True))

    server = bench.serve("http/plain", http={"path": urlsplit(target).path})
    client = await bench.connect(server, url=server.origin + target)
    await attempt(client.list_tools())
    for exchange in server.journal.exchanges("GET" if bench.transport == "sse" else None):
        if "/.well-known/" not in exchange.path:
            expect_equal(parts(exchange.url), parts(target), "The client changed the URL.", entry=exchange)
    await expect_result(server, client, "first")


@check(policy=CONFIGURED, each=_OWN_HEADERS, transports="http", revisions=BEFORE_MODERN, needs="headers")
async def configured(bench: Bench, headers: dict[str, str]) -> str:
    """The user configures a value for `{each}`, a header that the client also sets."""
    server, client = await bench.meet("http/plain", headers=headers)
    if refused(await attempt(client.list_tools())) and not server.journal.exchanges():
        # Only the header is to blame if the client works without it.
        control = bench.serve("http/plain", name="control")
        await expect_result(control, await bench.connect(control), "first")
        bench.met()
        return "refused"
    await expect_result(server, client, "first")
    [name], post = headers, server.journal.calls()[-1].exchange
    return "sent" if post and "canary" in str(post.headers.getlist(name)) else "replaced"
