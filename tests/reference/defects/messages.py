import contextlib
import json

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import ClientError, RpcError
from reference.handshake import Handshake
from reference.messages import Codec
from reference.rounds import Rounds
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


@defect("reads-latin-1", proves=["messages/text-survives-both-ways"], on=Codec)
class ReadsLatin1:
    def text_of(self, data):
        return data.decode("latin-1")


@defect("forbids-unknown-fields", proves=["messages/ignores-unknown-fields"], on=Results)
class ForbidsUnknownFields:
    def check_shape(self, result):
        if unknown := result.keys() - {"content", "structuredContent", "isError", "resultType", "_meta"}:
            raise ClientError(f"unknown fields {unknown}")


@defect("method-for-id", proves=["messages/ids-in-flight-differ"], on=Session)
class MethodForId:
    def build_request(self, method, params):
        return {**super().build_request(method, params), "id": method}


@defect(
    "untyped-is-incomplete",
    proves=["messages/result-without-a-type-is-complete", "messages/no-result-type"],
    on=Rounds,
    policies={"no-result-type": "complete"},
)
class UntypedIsIncomplete:
    def is_complete(self, result):
        return not self.session.modern or result.get("resultType") == "complete"


@defect("any-result-type-completes", proves=["messages/unknown-result-type-is-invalid"], on=Rounds)
class AnyResultTypeCompletes:
    def is_complete(self, result):
        return self.type_of(result) != "input_required"


@defect("knows-the-draft-code", proves=["messages/old-error-code-means-nothing"], on=Session)
class KnowsTheDraftCode:
    async def request(self, method, params=None, headers=None):
        try:
            return await super().request(method, params, headers)
        except RpcError as error:
            if error.code == -32004:
                await self.handshake.initialize()
            raise


class ResourceNotFound(ClientError):
    pass


@defect("knows-only-the-new-code", proves=["messages/old-not-found-code-is-understood"], on=Catalogue)
class KnowsOnlyTheNewCode:
    async def read_resource(self, uri):
        try:
            return await super().read_resource(uri)
        except RpcError as error:
            raise (ResourceNotFound(uri) if error.code == -32602 else error) from None


@defect("unknown-notification-is-fatal", proves=["messages/ignores-unknown-notifications"], on=Session)
class UnknownNotificationIsFatal:
    def on_notice(self, method, params):
        if "example" in method:
            self.lost(ClientError(f"unknown notification {method}"))
        super().on_notice(method, params)


@defect("answers-notifications", proves=["messages/notification-gets-no-reply"], on=Session)
class AnswersNotifications:
    def on_notice(self, method, params):
        self.tasks.spawn(self.serve({"id": None, "method": method}))


@defect("acknowledges-replies", proves=["messages/sends-no-responses"], on=Session)
class AcknowledgesReplies:
    def on_reply(self, reply):
        self.tasks.spawn(self.transport.send(self.build_reply(reply, {"result": {}})))
        super().on_reply(reply)


@defect("error-code-in-words", proves=["messages/reply-is-well-formed"], on=Session)
class ErrorCodeInWords:
    def build_reply(self, request, outcome):
        if "error" in outcome:
            outcome["error"]["code"] = "METHOD_NOT_FOUND"
        return super().build_reply(request, outcome)


@defect("falsy-id-is-no-id", proves=["messages/echoes-any-id"], on=Session)
class FalsyIdIsNoId:
    def on_request(self, request):
        if request["id"]:
            super().on_request(request)


@defect("drops-unknown-requests", proves=["messages/unknown-method-gets-an-error"], on=Session)
class DropsUnknownRequests:
    def on_request(self, request):
        if request["method"] == "ping":
            super().on_request(request)


@defect("no-batches", proves=["messages/reads-a-batch"], on=Codec)
class NoBatches:
    def unbatch(self, value):
        return [value]


@defect("needs-a-description", proves=["messages/tool-needs-no-description"], on=Connection)
class NeedsADescription:
    def usable_tools(self, tools):
        return super().usable_tools([tool for tool in tools if tool.get("description")])
