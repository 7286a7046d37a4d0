import base64
import json

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.defects.common import nodes, refuse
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


@defect("decodes-what-starts-like-json", proves=["results/takes-legal-texts"], on=Results)
class DecodesWhatStartsLikeJson:
    def render_block(self, block):
        text = super().render_block(block)
        return str(json.loads(text)) if text.startswith(("[", "{")) else text


@defect(
    "optional-fields-are-required",
    proves=[f"results/takes-legal-{kind}" for kind in ("annotations", "embedded-resources", "links")],
    on=Results,
)
class OptionalFieldsAreRequired:
    def check_shape(self, result):
        for block in result["content"]:
            refuse("audience" not in block.get("annotations", ["audience"]), "annotations lack an audience")
            refuse(block["type"] != "text" and "mimeType" not in block.get("resource", block), "no MIME type")


@defect("one-image-a-result", proves=["results/takes-legal-images"], on=Results)
class OneImageAResult:
    def present(self, result):
        return super().present({**result, "content": [*{b["type"]: b for b in result["content"]}.values()]})


@defect(
    "expects-only-text",
    proves=[
        "results/takes-media-in-prompts",
        "results/takes-newer-blocks-in-prompts",
        "results/reads-legal-resources",
    ],
    on=Catalogue,
)
class ExpectsOnlyText:
    async def get_prompt(self, name, arguments=None):
        prompt = await super().get_prompt(name, arguments)
        refuse(any("text" not in each["content"] for each in prompt["messages"]), "a message has no text")
        return prompt

    async def read_resource(self, uri):
        read = await super().read_resource(uri)
        refuse(not all(each.get("text") for each in read["contents"]), "the resource has no text")
        return read


@defect("tidies-uris", proves=["results/reads-legal-uris", "results/takes-legal-templates"], on=Catalogue)
class TidiesUris:
    async def read_resource(self, uri):
        return await super().read_resource(uri.partition("#")[0])

    async def list_resource_templates(self):
        templates = await super().list_resource_templates()
        return [{**each, "uriTemplate": each["uriTemplate"].partition("#")[0]} for each in templates]


@defect("lowers-uris", proves=["results/reads-legal-uris-that-parsers-rewrite"], on=Catalogue)
class LowersUris:
    async def read_resource(self, uri):
        return await super().read_resource(uri.lower())


@defect("fears-object-keys", proves=["results/object-keys"], on=Results, policies={"object-keys": "kept"})
class FearsObjectKeys:
    def check_shape(self, result):
        refuse(any("__proto__" in node for node in nodes(result)), "a forbidden key")


@defect(
    "renders-as-python",
    proves=["results/rendering-of-*"],
    on=Results,
    policies={"other-block-rendering": "json"},
)
class RendersAsPython:
    def render_block(self, block):
        return block.get("text") or repr(block)


@defect("titles-are-unknown", proves=["results/keeps-every-field-of-*"], on=Connection)
class TitlesAreUnknown:
    async def list(self, method):
        return [{k: v for k, v in item.items() if k != "title"} for item in await super().list(method)]


@defect("guesses-media-types", proves=["results/takes-legal-audio", "results/takes-legal-images"], on=Results)
class GuessesMediaTypes:
    def present(self, result):
        usual = {"audio": {"mimeType": "audio/wav"}, "image": {"mimeType": "image/png"}}
        return super().present(
            {**result, "content": [b | usual.get(b["type"], {}) for b in result["content"]]}
        )


@defect("reads-blobs-as-text", proves=["results/reads-legal-resources"], on=Catalogue)
class ReadsBlobsAsText:
    async def read_resource(self, uri):
        read = await super().read_resource(uri)
        for part in (part for part in read["contents"] if part.get("mimeType") == "text/csv"):
            part["blob"] = "VHJvbXPvv70="
        return read


@defect("spreads-structured-content", proves=["results/takes-legal-structured-content"], on=Results)
class SpreadsStructuredContent:
    def present(self, result):
        flag = result["structuredContent"].get("isError", False)
        return super().present({**result, "isError": flag})


@defect("renders-only-blocks", proves=["results/lone-structured-content-reaches-the-model"], on=Results)
class RendersOnlyBlocks:
    def render(self, result):
        return super().render({"content": result["content"]})


@defect("media-are-artifacts", proves=["results/keeps-block-image"], on=Results)
class MediaAreArtifacts:
    def present(self, result):
        texts = [block for block in result["content"] if "text" in block]
        return super().present({**result, "content": texts, "artifact": result["content"]})


@defect("drops-empty-prompt-arguments", proves=["results/prompt-arguments-arrive"], on=Catalogue)
class DropsEmptyPromptArguments:
    async def get_prompt(self, name, arguments=None):
        return await super().get_prompt(name, {key: value for key, value in arguments.items() if value})


@defect("prompt-needs-a-message", proves=["results/takes-legal-prompts"], on=Catalogue)
class PromptNeedsAMessage:
    async def get_prompt(self, name, arguments=None):
        if not (prompt := await super().get_prompt(name, arguments))["messages"]:
            raise ClientError("the prompt is empty")
        return prompt


@defect("says-that-nothing-is-an-error", proves=["results/empty-result-is-a-success"], on=Results)
class SaysThatNothingIsAnError:
    def present(self, result):
        return {"rendered": self.render(result) or "Error running tool."}
