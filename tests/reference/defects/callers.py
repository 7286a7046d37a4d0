"""Clients that work on the wire, and fail their caller."""

import shlex

from reference.auth.oauth import OAuth
from reference.callbacks import Callbacks
from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import AuthError, ClientError, HttpError, RpcError
from reference.http import HttpTransport
from reference.naming import Naming
from reference.process import Process
from reference.progress import Progress
from reference.session import Session
from reference.subscriptions import Subscriptions

# Errors that do not say why


@defect("one-error-for-every-status", proves=["results/tells-http-*", "results/tells-a-*"], on=Session)
@defect(
    "status-is-withheld",
    proves=["results/http-error-details"],
    policies={"http-error-details": "status"},
    on=Session,
)
class OneErrorForEveryStatus:
    def fail(self, request_id, error):
        vague = RpcError(-32603, "the server returned an error")
        super().fail(request_id, vague if isinstance(error, HttpError) else error)


@defect("error-body-is-not-read", proves=["results/keeps-the-error-message-in-a-400"], on=HttpTransport)
class ErrorBodyIsNotRead:
    async def refusal(self, response):
        await response.aclose()
        return HttpError(response.status_code)


@defect("only-the-code-is-told", proves=["results/keeps-the-error-message-of-*"], on=Session)
class OnlyTheCodeIsTold:
    def result_of(self, reply):
        if "error" in reply:
            raise RpcError(reply["error"]["code"], "the request failed")
        return super().result_of(reply)


@defect("one-error-for-every-refusal", proves=["oauth/tells-refusals-apart-at-*"], on=OAuth)
class OneErrorForEveryRefusal:
    async def log_in(self, authority, scopes):
        try:
            await super().log_in(authority, scopes)
        except AuthError:
            raise AuthError("the login failed") from None


@defect("tool-error-ends-the-run", proves=["results/tool-error-reaches-the-model"], on=Results)
class ToolErrorEndsTheRun:
    def present(self, result):
        if result.get("isError"):
            raise ClientError(self.render(result))
        return super().present(result)


@defect("structured-content-hides-the-error", proves=["results/tool-error-reaches-the-model"], on=Results)
class StructuredContentHidesTheError:
    def render(self, result):
        return str(result.get("structuredContent") or super().render(result))


# What the caller gives and gets


@defect("titles-are-unknown", proves=["results/keeps-every-field-of-*"], on=Connection)
class TitlesAreUnknown:
    async def list(self, method):
        return [{k: v for k, v in item.items() if k != "title"} for item in await super().list(method)]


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


@defect("url-is-the-servers-name", proves=["secrets/key-in-the-url-stays-from-the-model"], on=Naming)
class UrlIsTheServersName:
    def tool_name(self, server, tool):
        return f"{server.url}_{tool['name']}"


@defect("command-is-one-line", proves=["secrets/arguments-of-the-command-arrive"], on=Process)
class CommandIsOneLine:
    def command(self):
        return shlex.split(" ".join(f'"{word}"' for word in super().command()))


@defect("answer-is-one-block", proves=["features/relays-sampling-with-tools"], on=Callbacks)
class AnswerIsOneBlock:
    async def sample(self, params):
        answer = await super().sample(params)
        return {**answer, "content": answer["content"][0]} if isinstance(answer["content"], list) else answer


@defect("id-zero-is-no-id", proves=["cancellation/withdrawal-works-for-any-id"], on=Session)
class IdZeroIsNoId:
    def on_cancelled(self, params):
        if params.get("requestId"):
            super().on_cancelled(params)


@defect("two-servers-go-through-text", proves=["naming/second-server-takes-nothing-away"], on=Catalogue)
class TwoServersGoThroughText:
    async def call_tool(self, *arguments):
        result = await super().call_tool(*arguments)
        return {"content": result["content"]} if len(self.manager.active()) > 1 else result


@defect(
    "empty-arguments-are-refused",
    proves=["schemas/missing-argument"],
    policies={"missing-argument": "sent"},
    on=Call,
)
class EmptyArgumentsAreRefused:
    def check_arguments(self, arguments):
        if not arguments:
            raise ClientError("there are no arguments")
