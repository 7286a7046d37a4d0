import contextlib
import json
import re

from reference.callbacks import Callbacks
from reference.calls import Arguments, Call, Results
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.defects.common import nodes, refuse
from reference.errors import (
    ClientError,
    RpcError,
)
from reference.handshake import Handshake
from reference.messages import Codec
from reference.paging import Pager
from reference.progress import Progress
from reference.rounds import Rounds
from reference.schemas import Schemas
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


@defect("drops-what-its-queue-cannot-hold", proves=["messages/takes-a-burst"], on=Session)
class DropsWhatItsQueueCannotHold:
    _room = 256

    def receive(self, message):
        self._room -= 1
        if self._room > 0:
            super().receive(message)


@defect("narrow-introduction", proves=["messages/takes-introduction-*"], on=Handshake)
class NarrowIntroduction:
    def adopt(self, revision, result):
        refuse(not re.fullmatch(r"\d[\w.]*", result["serverInfo"]["version"]), "the version is no number")
        refuse("extensions" in result["capabilities"], "unknown capability")
        super().adopt(revision, result)


@defect("hints-are-booleans", proves=["messages/takes-legal-tools"], on=Schemas)
class HintsAreBooleans:
    def check_tool(self, tool):
        refuse(not all(isinstance(hint, bool) for hint in tool.get("annotations", {}).values()), "bad hint")


@defect("narrow-notices", proves=["messages/takes-legal-logs", "messages/takes-legal-notices"], on=Session)
class NarrowNotices:
    def on_notice(self, method, params):
        if "_meta" in params or not isinstance(params.get("data", ""), str):
            self.fail_pending(ClientError(f"{method} does not fit its model"))
        super().on_notice(method, params)


@defect("progress-is-whole", proves=["messages/takes-legal-progress"], on=Progress)
class ProgressIsWhole:
    def on_progress(self, params):
        super().on_progress({**params, "progress": int(params["progress"])})


@defect("refuses-every-slip", proves=["messages/slip-*"], on=Session, policies={"server-slips": "tolerated"})
class RefusesEverySlip:
    def result_of(self, reply):
        result = reply.get("result", {})
        refuse(any(None in node.values() for node in nodes(result)), "a field is null")
        refuse("structuredContent" in result and "content" not in result, "there is no content")
        refuse(isinstance(result.get("structuredContent"), list), "structured content is an array")
        return super().result_of(reply)


@defect("missing-params-are-fatal", proves=["messages/survives-malformed-*"], on=Session)
class MissingParamsAreFatal:
    def receive(self, message):
        params = message.get("params") or {"params": None}
        if "method" in message and None in params.values():
            self.on_notification.__self__.closed = True
        super().receive(message)


@defect("empty-list-is-missing", proves=["messages/takes-empty-lists"], on=Pager)
class EmptyListIsMissing:
    def items_of(self, page):
        refuse(not super().items_of(page), "the result has no list")
        return super().items_of(page)


@defect(
    "lists-only-the-basics", proves=["messages/tool-details"], on=Catalogue, policies={"tool-details": "all"}
)
class ListsOnlyTheBasics:
    def present_tool(self, entry, form):
        tool = super().present_tool(entry, form)
        return {key: tool[key] for key in ("name", "description", "inputSchema")}


@defect("unknown-method-is-invalid-params", proves=["messages/unknown-method-gets-its-code"], on=Callbacks)
class UnknownMethodIsInvalidParams:
    def on_unknown(self, method):
        raise RpcError(-32602, "Invalid request parameters")


@defect("arguments-in-latin-1", proves=["messages/text-survives-both-ways"], on=Arguments)
class ArgumentsInLatin1:
    def prepare(self, tool, arguments):
        return {key: text.encode().decode("latin-1") for key, text in arguments.items()}


@defect("every-result-needs-a-type", proves=["messages/result-without-a-type-is-complete"], on=Call)
class EveryResultNeedsAType:
    async def send(self, params):
        if "resultType" not in (result := await super().send(params)):
            raise ClientError("the result has no type")
        return result


@defect("acknowledges-any-request", proves=["messages/unknown-method-gets-an-error"], on=Callbacks)
class AcknowledgesAnyRequest:
    def on_unknown(self, method):
        return {}
