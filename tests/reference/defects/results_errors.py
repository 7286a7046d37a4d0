"""Clients that lose something of an error on its way to the caller or the model."""

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.defects.common import refuse
from reference.errors import ClientError, HttpError, RpcError
from reference.http import HttpTransport
from reference.session import Session


@defect("error-is-its-first-block", proves=["results/takes-legal-tool-errors"], on=Results)
class ErrorIsItsFirstBlock:
    def present(self, result):
        refuse(result.get("isError"), [*result["content"], {}][0].get("text", "the tool failed"))
        return super().present(result)


@defect("code-32000-means-closed", proves=["results/takes-legal-errors"], on=Call)
class Code32000MeansClosed:
    async def send(self, params):
        try:
            return await super().send(params)
        except RpcError as error:
            self.connection.closed = error.code == -32000
            raise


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


@defect("raises-the-first-text", proves=["results/tool-errors-come-alike"], on=Results)
class RaisesTheFirstText:
    def present(self, result):
        raise ClientError(result["content"][0]["text"])


@defect("every-protocol-error-is-raised", proves=["results/refused-arguments-reach-the-model"], on=Call)
class EveryProtocolErrorIsRaised:
    def is_for_the_model(self, error, arguments):
        return False


@defect("keeps-only-the-message", proves=["results/tells-errors-apart-by-code-and-data"], on=Call)
class KeepsOnlyTheMessage:
    async def send(self, params):
        try:
            return await super().send(params)
        except RpcError as error:
            failure = RpcError(error.code, "Failed")
        raise failure


@defect("failed-read-is-empty", proves=["results/keeps-the-error-message-for-*"], on=Catalogue)
class FailedReadIsEmpty:
    async def get_prompt(self, name, arguments=None):
        try:
            return await super().get_prompt(name, arguments)
        except RpcError:
            return {"messages": []}

    async def read_resource(self, uri):
        try:
            return await super().read_resource(uri)
        except RpcError:
            return {"contents": []}
