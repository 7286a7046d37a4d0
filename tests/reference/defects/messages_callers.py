"""Clients that work on the wire, and fail their caller."""

import asyncio
import json

from reference.calls import Call
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.deadlines import Deadlines
from reference.defects import defect
from reference.paging import Pager
from reference.progress import Progress
from reference.subscriptions import Subscriptions


@defect("joins-equal-calls", proves=["messages/calls-at-once-keep-apart"], on=Call)
class JoinsEqualCalls:
    async def send(self, params):
        running, key = vars(self.connection).setdefault("running", {}), json.dumps(params)
        if key not in running:
            running[key] = asyncio.ensure_future(super().send(params))
        return await running[key]


@defect("one-memory-of-cursors", proves=["messages/lists-at-once-are-whole"], on=Pager)
class OneMemoryOfCursors:
    def check_progress(self, cursor):
        self.cursors = vars(self.connection).setdefault("cursors", [])
        super().check_progress(cursor)


@defect("own-limit-on-silence", proves=["messages/slow-call-gets-its-time"], on=Deadlines)
class OwnLimitOnSilence:
    def silence_for(self, method):
        return 1


@defect("progress-token-replaces-meta", proves=["messages/callers-meta-stays-with-its-call"], on=Progress)
class ProgressTokenReplacesMeta:
    def with_token(self, params, token):
        return {**params, "_meta": {"progressToken": token}}


@defect("meta-is-kept-for-later-calls", proves=["messages/callers-meta-stays-with-its-call"], on=Call)
class MetaIsKeptForLaterCalls:
    async def run(self, *arguments):
        self.meta = self.connection.meta = self.meta or getattr(self.connection, "meta", None)
        return await super().run(*arguments)


@defect("any-json-is-arguments", proves=["messages/arguments-that-are-no-object-run-nothing"], on=Call)
class AnyJsonIsArguments:
    def check_arguments(self, arguments):
        pass


@defect("filter-matches-a-prefix", proves=["messages/offers-only-the-allowed-tools"], on=Connection)
class FilterMatchesAPrefix:
    def is_allowed(self, name):
        return name.startswith(tuple(self.server.tools))


@defect(
    "hands-out-its-cache",
    proves=["messages/caller-edits"],
    policies={"caller-edits": "isolated"},
    on=Catalogue,
)
class HandsOutItsCache:
    def for_the_caller(self, schema):
        return schema

    async def tools(self, fresh):
        return await super().tools(fresh=False)


@defect("tells-each-notification-twice", proves=["messages/notifications-reach-the-caller"], on=Subscriptions)
class TellsEachNotificationTwice:
    def tell(self, *notification):
        super().tell(*notification)
        super().tell(*notification)
