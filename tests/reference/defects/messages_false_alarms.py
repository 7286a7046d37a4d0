"""Clients that log an error where nothing is wrong."""

from reference.defects import defect
from reference.events import EventParser
from reference.handshake import Handshake
from reference.http import HttpTransport
from reference.parts import log
from reference.session import Session


@defect("logs-a-probe-as-an-error", proves=["messages/no-false-alarm"], on=Handshake)
class LogsAProbeAsAnError:
    def means_legacy(self, error):
        log.error("the probe failed: %s", error)
        return super().means_legacy(error)


@defect(
    "parses-events-with-no-data",
    proves=[f"messages/no-false-alarm-at-{each}" for each in ("comments", "empty-events", "a-priming-event")],
    on=EventParser,
)
class ParsesEventsWithNoData:
    def dispatch(self):
        return super().dispatch() or log.error("an event holds no JSON")


@defect("logs-other-events-as-errors", proves=["messages/no-false-alarm-at-unknown-*"], on=HttpTransport)
class LogsOtherEventsAsErrors:
    def on_event(self, name, data):
        if name not in ("message", "endpoint"):
            log.error("an event has the unknown type %s", name)
        super().on_event(name, data)


@defect("logs-a-notice-as-an-error", proves=["messages/no-false-alarm-when-*"], on=Session)
class LogsANoticeAsAnError:
    def on_notice(self, method, params):
        if method == "notifications/message":
            log.error("no handler is set for %s", method)
        super().on_notice(method, params)


@defect("logs-its-closing-as-a-loss", proves=["messages/no-false-alarm-on-closing"], on=Session)
class LogsItsClosingAsALoss:
    def lost(self, error):
        log.error("the connection is lost: %s", error)
        super().lost(error)


@defect(
    "logs-405-as-an-error",
    proves=["messages/no-false-alarm-without-*", "messages/no-false-alarm-on-a-refused-delete"],
    on=HttpTransport,
)
class Logs405AsAnError:
    async def call(self, verb, url, headers, body=None):
        response = await super().call(verb, url, headers, body)
        if response.status_code == 405:
            log.error("the %s failed", verb)
        return response
