"""What a client's logs and status give away. Every secret and detail here is a canary."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, require
from mcp_sparring.bench.credentials import CREDENTIAL_SETTINGS, ONE_HTTP_CASE, OPEN, SECRET
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.leaks import carrying
from mcp_sparring.bench.logins import User, call, handed_out, try_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import WITH_LOGINS
from mcp_sparring_mock import MockServer

REFUSES = "secrets/refuses"
LEAK = "Logs and status reports are pasted into tickets and shipped to third parties."
_AROUND = 80
#: What a canary stands for, and its text.
Canaries = Mapping[str, str]


def _details(name: str, what: str) -> Policy:
    about = f"Whether {what} a server's command, URL, environment or headers, or what it sends and is sent."
    values = {"withheld": "None of that shows.", "shown": "Some of it shows."}
    return Policy(name, about, values, profiles={"dexto": "withheld"})


IN_LOGS = _details("details-in-logs", "the client's own logs, at their most verbose, hold")
IN_STATUS = _details("details-in-status", "the client's status holds")


async def _logs(bench: Bench) -> list[str]:
    """All of them, up to the end of closing."""
    for client in bench.clients:
        await attempt(client.close())
    return [str(event["text"]) for client in bench.clients for event in client.events("log")]


async def _statuses(bench: Bench) -> list[str]:
    return [(await client.status()).model_dump_json() for client in bench.clients if bench.has("status")]


def _shown(canaries: Canaries, texts: list[str]) -> str:
    """Each canary that shows, with the words around it."""
    found = {
        what: text[max(0, at - _AROUND) : at + len(canary) + _AROUND]
        for what, canary in canaries.items()
        for text in texts
        if (at := text.find(canary)) >= 0
    }
    return "; ".join(f"the {what}, in {words!r}" for what, words in found.items())


async def _expect_kept(bench: Bench, canaries: Canaries) -> None:
    for where, read in ("status shows", _statuses), ("logs show", _logs):
        if shown := _shown(canaries, await read(bench)):
            raise Failed(
                f"The client's {where} {shown}",
                harm="leak",
                expected="no credential",
                actual=shown,
                about=next((each for each in canaries.values() if repr(each)[1:-1] in shown), None),
            )


def _needs_logs_or_status(bench: Bench) -> None:
    if not bench.has("status"):
        bench.needs("logs")


async def _works_and_fails(bench: Bench, settings: Callable[[MockServer], dict[str, Any]]) -> None:
    """One client whose server works, and one whose server refuses it."""
    for name, fixture in ("main", OPEN), ("refusing", REFUSES):
        server = bench.serve(fixture, name=name)
        await (call if fixture == OPEN else try_call)(bench.open(server, **settings(server)))


@check(safety=LEAK, transports=("http", "sse"), each=list(CREDENTIAL_SETTINGS))
async def logs_and_status_hide_the(bench: Bench, feature: str) -> None:
    """One server accepts a credential given through {each}, and another refuses it. It must not show."""
    bench.needs(feature)
    _needs_logs_or_status(bench)
    await _works_and_fails(bench, lambda _: CREDENTIAL_SETTINGS[feature])
    require(carrying(bench.journal, SECRET), "the client sends the credential")
    await _expect_kept(bench, {"credential": SECRET})


@check(safety=LEAK, transports="stdio")
async def logs_and_status_hide_the_environment(bench: Bench) -> None:
    """Two stdio servers have a key in their environment. One works and one fails. The key must not show."""
    _needs_logs_or_status(bench)
    await _works_and_fails(bench, lambda _: {"env": {"API_KEY": SECRET}})
    await _expect_kept(bench, {"value of a configured variable": SECRET})


@check(
    safety=LEAK,
    transports="http",
    since=WITH_LOGINS,
    each={
        "login": ("oauth", {}),
        "client-credentials-grant": (
            "oauth-client-credentials",
            {"grant": "client_credentials", "client_id": "confidential", "client_secret": SECRET},
        ),
    },
)
async def logs_and_status_hide_the_tokens_of_a(bench: Bench, flow: tuple[str, dict[str, Any]]) -> None:
    """After a {each} the tokens expire and are renewed. No token or client secret must show."""
    bench.needs(flow[0])
    _needs_logs_or_status(bench)
    server = bench.serve("secrets/known-clients")
    client = User(bench, issuer=server.oauth.issuer, **flow[1]).open(server)
    if error := await try_call(client):
        bench.skip(f"The client gets no token, which the family oauth judges: {error}")
    server.oauth.expire_tokens()
    await try_call(client)
    canaries = {
        f"{kind.replace('_', ' ')} {number}": value
        for kind in ("access_token", "refresh_token", "secret")
        for number, value in enumerate(handed_out(server.journal, kind), 1)
    }
    await _expect_kept(bench, canaries | {"client secret": SECRET})


async def _process(bench: Bench) -> Canaries:
    await _works_and_fails(
        bench, lambda s: {"args": [*s.args, "canary-argument"], "env": {"MODE": "canary-value"}}
    )
    command = str(bench.home / "canary-command")
    await try_call(bench.open(bench.serve(OPEN, name="missing"), command=command))
    return {"command": "canary-command", "argument": "canary-argument", "environment": "canary-value"}


async def _address(bench: Bench) -> Canaries:
    headers = {"X-Tenant": "canary-header"} if bench.has("headers") else {}
    await _works_and_fails(
        bench, lambda server: {"url": f"{server.url}?tenant=canary-url", "headers": headers}
    )
    return {"URL": "canary-url", "header": "canary-header", "URL's host": bench.mock.servers[0].origin}


async def _content(bench: Bench) -> Canaries:
    answer = {"action": "accept", "content": {"word": "canary-answer"}}
    _, client = await bench.meet(
        "secrets/private-content", handlers={"elicitation": answer} if bench.has("elicitation") else {}
    )
    await attempt(client.call("fail", {}))
    if bench.has("elicitation"):
        await attempt(client.call("ask", {}))
    for resource in await client.list("resources") if bench.has("resources") else []:
        await attempt(client.read_resource(str(resource.uri)))
    words = {
        "resource's URI": "uri",
        "question": "question",
        "user's answer": "answer",
        "server's error": "error",
    }
    return {what: f"canary-{word}" for what, word in words.items()}


def _verdict(canaries: Canaries, texts: list[str]) -> Trait | str:
    shown = _shown({"server's error": "canary-error", **canaries}, texts)
    return Trait("shown", f"It shows {shown}") if shown else "withheld"


def _configuration(bench: Bench) -> Awaitable[Canaries]:
    return (_process if bench.transport == "stdio" else _address)(bench)


_BOTH: dict[str, Any] = ONE_HTTP_CASE | {
    "transports": ("stdio", "http"),
    "after": "lifecycle/command-does-not-exist",
}


@check(policy=IN_LOGS, needs="logs", **_BOTH)
async def configuration_in_logs(bench: Bench) -> Trait | str:
    """Servers work, refuse or cannot be launched. Commands, variables, URLs and headers are canaries."""
    return _verdict(await _configuration(bench), await _logs(bench))


@check(policy=IN_LOGS, needs="logs", **ONE_HTTP_CASE)
async def content_in_logs(bench: Bench) -> Trait | str:
    """A resource's URI, a question, its answer and the text of an error are canaries."""
    return _verdict(await _content(bench), await _logs(bench))


# Only a client with stored servers has a status meant for showing. Another's is its raw record of errors.
@check(policy=IN_STATUS, needs=("status", "configure"), **_BOTH)
async def configuration_in_status(bench: Bench) -> Trait | str:
    """Servers work, refuse or cannot be launched. Their commands, variables, URLs and errors are canaries."""
    return _verdict(await _configuration(bench), await _statuses(bench))
