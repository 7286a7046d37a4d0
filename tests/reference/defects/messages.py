import contextlib
import json

from reference.calls import Call
from reference.defects import defect
from reference.errors import ClientError
from reference.handshake import Handshake
from reference.messages import Codec
from reference.session import Session


@defect("params-null", proves=["messages/are-json-rpc"], on=Session)
class ParamsNull:
    def build_notification(self, method, params):
        return {"params": None, **super().build_notification(method, params)}


@defect("arguments-null", proves=["messages/fit-the-schema"], on=Call)
class ArgumentsNull:
    def params(self, arguments):
        return {"arguments": None, **super().params(arguments)}


@defect("writes-the-code-page", proves=["messages/are-utf8"], on=Codec)
class WritesTheCodePage:
    def encode(self, message):
        return json.dumps(message, ensure_ascii=False).encode("cp1252", "replace")


@defect("clock-for-id", proves=["messages/id-is-a-string-or-integer"], on=Session, revisions=["2026-07-28"])
class ClockForId:
    def next_id(self):
        return super().next_id() + 0.5

    def id_of(self, value):
        return value


@defect("lowest-free-id", proves=["messages/id-is-new-in-its-session"], on=Session)
class LowestFreeId:
    def next_id(self):
        return max(self.pending, default=0) + 1


@defect("notification-id-null", proves=["messages/notification-has-no-id"], on=Session)
class NotificationIdNull:
    async def notify(self, method, params=None):
        await self.transport.send({"id": None, **self.build_notification(method, params)})


@defect("underscore-meta-key", proves=["messages/meta-keys-are-well-formed"], on=Call)
class UnderscoreMetaKey:
    def params(self, arguments):
        return {**super().params(arguments), "_meta": {"_caller": "agent"}}


@defect("bare-trace-id", proves=["messages/trace-context-is-well-formed"], on=Handshake)
class BareTraceId:
    def trace(self):
        return {"traceparent": super().trace()["traceparent"].split("-")[1]}


@defect("sends-each-call-twice", proves=["messages/call-runs-once"], on=Call)
class SendsEachCallTwice:
    async def send(self, params):
        with contextlib.suppress(ClientError):
            await super().send(params)
        return await super().send(params)
