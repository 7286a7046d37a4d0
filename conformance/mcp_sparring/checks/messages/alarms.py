"""Errors that a client reports beside its results, when nothing is wrong."""

import re

from mcp_sparring.bench import Bench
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


async def _alarms(bench: Bench, fixture: str) -> list[str]:
    server, client = await bench.meet(fixture)
    await expect_both_results(server, client)
    printed = [line for line in await client.warnings(about=" ") if _STRAY.search(line)]
    told = [*client.events("log"), *client.events("warning")]
    return [str(each.get("text")) for each in told if each.get("level") in ("error", "critical")] + printed


async def _expect_no_alarm(bench: Bench, fixture: str) -> None:
    if bench.has("model"):
        bench.skip("What a finished program reports need not be about its server.")
    alarms = await _alarms(bench, fixture)
    if alarms and fixture != _PLAIN:
        # What the client reports of any server is one fault, and must not hide this one.
        usual = {_NUMBER.sub("", alarm) for alarm in await _alarms(bench, _PLAIN)}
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


@check(safety=_WHY, transports="http", revisions=LEGACY, after="http/skips-the-priming-event")
async def no_false_alarm_at_a_priming_event(bench: Bench) -> None:
    """Each stream begins with an event that has an id and no data. The client must report no error."""
    await _expect_no_alarm(bench, "http/priming-event")


@check(safety=_WHY, transports="http", revisions=BEFORE_MODERN, after="http/works-when-get-405")
async def no_false_alarm_without_a_get_stream(bench: Bench) -> None:
    """The server offers no GET stream, and says so with 405. The client must report no error."""
    await _expect_no_alarm(bench, "http/get-405")
