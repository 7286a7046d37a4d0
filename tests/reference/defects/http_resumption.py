"""Faults with the GET stream, and in resuming a stream."""

import asyncio

from reference.defects import defect
from reference.defects.common import STAYS_DOWN
from reference.errors import (
    HttpError,
)
from reference.events import EventParser
from reference.http import StreamableHttp


@defect(
    "refused-get-is-fatal", proves=["http/calls-outlive-a-get-with-*"], on=StreamableHttp, also=STAYS_DOWN
)
class RefusedGetIsFatal:
    async def listen(self):
        try:
            await self.read_get(self.parts.make(EventParser))
        except HttpError as error:
            self.session.lost(error)


@defect("listens-again-only-with-an-id", proves=["http/listens-again-*"], on=StreamableHttp)
class ListensAgainOnlyWithAnId:
    async def reconnect(self, parser, wanted, silence=None):
        if parser.last_id:
            await super().reconnect(parser, wanted, silence)


@defect("counts-every-resumption", proves=["http/resumes-as-long-as-events-come"], on=StreamableHttp)
class CountsEveryResumption:
    async def reconnect(self, parser, wanted, silence=None):
        attempts = iter(range(1, 5))
        await super().reconnect(parser, lambda: wanted() and next(attempts, 0), silence)


@defect(
    "polls-in-a-task-of-its-own",
    proves=["http/stops-resuming-at-a-close", "http/polling-after-a-cancel"],
    on=StreamableHttp,
    policies={"polling-after-a-cancel": "stops"},
)
class PollsInATaskOfItsOwn:
    async def reconnect(self, parser, wanted, silence=None):
        self._polling = asyncio.create_task(super().reconnect(parser, lambda: True))
        await asyncio.shield(self._polling)


@defect(
    "one-last-event-id",
    proves=["http/resumes-two-streams-at-once", "http/every-expired-session-is-replaced"],
    on=StreamableHttp,
)
class OneLastEventId:
    _last_id = None

    def on_chunk(self, parser, chunk):
        before = parser.last_id
        super().on_chunk(parser, chunk)
        if parser.last_id != before:
            self._last_id = parser.last_id

    def get_headers(self, parser):
        return super().get_headers(parser) | ({"Last-Event-ID": self._last_id} if self._last_id else {})


@defect("resumes-every-stream", proves=["http/resumes-no-stream-after-its-*"], on=StreamableHttp)
class ResumesEveryStream:
    async def read_stream(self, request, response):
        parser = self.parts.make(EventParser)
        await self.read_events(response, parser)
        await self.read_get(parser)
