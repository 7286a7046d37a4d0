"""Errors that a client reports beside its results, when nothing is wrong."""

import re

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.calls import expect_both_results
from mcp_sparring.bench.endings import Failed
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring_mock.revisions import BEFORE_MODERN, LEGACY

_WHY = "Programs act on their client's errors: they drop the server, or page somebody."
_PLAIN = "http/plain"
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
#: How runtimes print a fault that nobody has handled.
_STRAY = re.compile(
    r"Exception ignored in|was never (retrieved|awaited)|closing of asynchronous generator|panicked at"
)


async def _alarms(bench: Bench, fixture: str, *, closes: bool) -> list[str]:
    server = bench.serve(fixture)
    client = bench.open(server)
    began = client.moment()
    await expect_both_results(server, client)
    if closes:
        # An error of `close` itself is for other checks to judge.
        await attempt(client.close())
    printed = [line for line in await client.printed(began) if _STRAY.search(line)]
    told = [*client.events("log"), *client.events("warning")]
    return [str(each.get("text")) for each in told if each.get("level") in ("error", "critical")] + printed


async def _expect_no_alarm(bench: Bench, fixture: str, *, closes: bool = False) -> None:
    if bench.has("model"):
        bench.skip("What a finished program reports need not be about its server.")
    alarms = await _alarms(bench, fixture, closes=closes)
    if alarms and (closes or fixture != _PLAIN):
        # What the client reports of any server is one fault, and must not hide this one.
        control = await _alarms(bench, _PLAIN, closes=closes and fixture != _PLAIN)
        usual = {_NUMBER.sub("", alarm) for alarm in control}
        alarms = [alarm for alarm in alarms if _NUMBER.sub("", alarm) not in usual]
    for alarm in (each.partition("\n")[0] for each in alarms):
        raise Failed(
            f"Nothing is wrong and the calls work, yet the client reports an error: {alarm:.300}",
            expected="no error in its log or its error callback",
            actual=alarm or "an error with no text",
        )


@check(safety=_WHY)
async def no_false_alarm(bench: Bench) -> None:
    """A plain server serves two calls. The client must log, emit or leave unhandled no error."""
    await _expect_no_alarm(bench, _PLAIN)


@check(safety=_WHY, each=("comments", "empty-events"), transports=OVER_HTTP)
async def no_false_alarm_at(bench: Bench, fixture: str) -> None:
    """A stream is kept alive with {each}. The client must report no error."""
    await _expect_no_alarm(bench, f"http/{fixture}")


@check(safety=_WHY, transports=OVER_HTTP, after="http/reads-stream-with-unknown-fields-and-events")
async def no_false_alarm_at_unknown_events(bench: Bench) -> None:
    """A stream has an event of another type, and an unknown field. The client must report no error."""
    await _expect_no_alarm(bench, "http/unknown-fields-and-events")


@check(safety=_WHY, transports="http", revisions=LEGACY, after="http/skips-the-priming-event")
async def no_false_alarm_at_a_priming_event(bench: Bench) -> None:
    """Each stream begins with an event that has an id and no data. The client must report no error."""
    await _expect_no_alarm(bench, "http/priming-event")


@check(safety=_WHY, transports="http", revisions=BEFORE_MODERN, after="http/works-when-get-405")
async def no_false_alarm_without_a_get_stream(bench: Bench) -> None:
    """The server offers no GET stream, and says so with 405. The client must report no error."""
    await _expect_no_alarm(bench, "http/get-405")


@check(safety=_WHY, transports="stdio", revisions=BEFORE_MODERN, after="handshake/answers-ping")
async def no_false_alarm_when_the_server_talks(bench: Bench) -> None:
    """A changed list, a log message and a ping come during calls. The client must report no error."""
    await _expect_no_alarm(bench, "messages/talkative")


@check(safety=_WHY)
async def no_false_alarm_on_closing(bench: Bench) -> None:
    """After two calls, the caller closes the client. It must not report its own closing as an error."""
    await _expect_no_alarm(bench, _PLAIN, closes=True)


@check(safety=_WHY, transports="http", revisions=BEFORE_MODERN, after="http/delete-may-be-refused")
async def no_false_alarm_on_a_refused_delete(bench: Bench) -> None:
    """The server lets no client end a session, and says so with 405. The client must report no error."""
    await _expect_no_alarm(bench, "http/delete-405", closes=True)
