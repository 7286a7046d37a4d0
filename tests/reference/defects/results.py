import base64
import json

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.errors import ClientError, RpcError
from reference.manager import Manager


@defect(
    "tool-error-becomes-a-fixed-text",
    proves=["results/tool-error-reaches-the-caller", "results/tool-errors"],
    on=Results,
    policies={"tool-errors": "flagged"},
)
class ToolErrorBecomesAFixedText:
    def present(self, result):
        if result.get("isError"):
            raise ClientError("the tool failed")
        return super().present(result)


@defect("validates-tool-errors", proves=["results/tool-error-needs-no-structured-content"], on=Results)
class ValidatesToolErrors:
    def check_output(self, tool, result):
        super().check_output(tool, {**result, "isError": False})


@defect(
    "keeps-only-content",
    proves=[
        "results/error-flag-is-true-to-the-server",
        "results/error-rendering",
        "results/keeps-lone-structured-content",
        "results/structured-content",
        "results/result-meta",
        "results/direct-result",
    ],
    on=Results,
    policies={
        "error-rendering": "prefixed",
        "structured-content": "both",
        "result-meta": "kept",
        "direct-result": "whole",
    },
)
class KeepsOnlyContent:
    def present(self, result):
        return super().present({"content": result["content"]})


@defect(
    "failed-call-is-empty",
    proves=["results/protocol-error-is-no-success", "results/transport-failure", "results/protocol-errors"],
    on=Call,
    policies={"transport-failure": "raised", "protocol-errors": "raised"},
)
class FailedCallIsEmpty:
    async def send(self, params):
        try:
            return await super().send(params)
        except ClientError:
            return {"content": []}


@defect(
    "one-error-for-all",
    proves=["results/connection-errors"],
    on=Manager,
    policies={"connection-errors": "distinct"},
)
class OneErrorForAll:
    async def connect(self):
        try:
            await super().connect()
        except ClientError as error:
            raise RpcError(-32603, str(error)) from error


@defect(
    "first-block-only",
    proves=["results/keeps-every-text", "results/keeps-block-*", "results/unknown-blocks"],
    on=Results,
    policies={"unknown-blocks": "kept"},
)
class FirstBlockOnly:
    def present(self, result):
        return super().present({**result, "content": result["content"][:1]})


@defect("needs-a-block", proves=["results/empty-result-is-a-success"], on=Results)
class NeedsABlock:
    def check_shape(self, result):
        if not result.get("content"):
            raise ClientError("the tool's result has no content")


@defect(
    "renders-loosely",
    proves=["results/text-rendering", "results/block-rendering"],
    on=Results,
    policies={"text-rendering": "newlines", "block-rendering": "compact-json"},
)
class RendersLoosely:
    def render_block(self, block):
        return block["text"] + "\n" if "text" in block else json.dumps(block)


@defect(
    "first-part-only", proves=["results/keeps-every-part-*", "results/keeps-every-message-*"], on=Catalogue
)
class FirstPartOnly:
    async def read_resource(self, uri):
        return {"contents": (await super().read_resource(uri))["contents"][:1]}

    async def get_prompt(self, name, arguments=None):
        return {"messages": (await super().get_prompt(name, arguments))["messages"][:1]}


@defect("falsy-output-is-missing", proves=["results/structured-content-may-be-any-value"], on=Results)
class FalsyOutputIsMissing:
    def check_output(self, tool, result):
        super().check_output(tool, {key: value for key, value in result.items() if value})


@defect("flag-by-its-presence", proves=["results/error-flag-is-true-to-the-server"], on=Results)
class FlagByItsPresence:
    def present(self, result):
        return super().present({**result, "isError": "isError" in result})


@defect("error-closes-the-connection", proves=["results/protocol-error-is-no-success"], on=Call)
class ErrorClosesTheConnection:
    async def send(self, params):
        try:
            return await super().send(params)
        except RpcError:
            self.connection.closed = True
            raise


@defect("encodes-data-twice", proves=["results/keeps-block-image", "results/keeps-block-audio"], on=Results)
class EncodesDataTwice:
    def present(self, result):
        for block in (block for block in result["content"] if "data" in block):
            block["data"] = base64.b64encode(block["data"].encode()).decode()
        return super().present(result)
