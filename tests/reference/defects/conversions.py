"""Clients that lose something as they convert a schema, a result or an answer."""

import copy
import json

from reference.callbacks import Callbacks
from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.defects.variants import nodes
from reference.errors import ClientError, RpcError
from reference.schemas import Schemas

KEYWORDS = """
    tuples bounds fractional-bounds defaults literals no-type further-keys composition
    escaped-references indirect-references a-reference-as-root a-wrapper mutual-recursion
"""


@defect(
    "types-only-plain-properties",
    proves=[f"schemas/takes-outputs-with-{table}" for table in KEYWORDS.split()],
    on=Results,
)
class TypesOnlyPlainProperties:
    def finish(self, tool, result):
        fields = tool["outputSchema"].get("properties", {})
        plain = [name for name, each in fields.items() if each == {"type": "string"}]
        typed = {name: value for name, value in result["structuredContent"].items() if name in plain}
        return {**super().finish(tool, result), "typed": typed}


@defect("unique-items-are-a-set", proves=["schemas/takes-outputs-with-unique-items"], on=Results)
class UniqueItemsAreASet:
    def finish(self, tool, result):
        typed = {name: sorted(value, key=str) for name, value in result["structuredContent"].items()}
        return {**super().finish(tool, result), "typed": typed}


@defect("unwraps-every-result-key", proves=["schemas/takes-outputs-with-a-wrapper"], on=Results)
class UnwrapsEveryResultKey:
    def present(self, result):
        return {"isError": False, "rendered": json.dumps(result["structuredContent"]["result"])}


@defect("strips-keywords", proves=["schemas/constraints-are-kept-in-*"], on=Schemas)
class StripsKeywords:
    def in_form(self, schema, form):
        schema = copy.deepcopy(schema)
        for node in nodes(schema):
            node.pop("enum", None)
        return super().in_form(schema, form)


@defect("strips-descriptions", proves=["schemas/constraints-are-kept-in-default-form"], on=Schemas)
class StripsDescriptions:
    def in_form(self, schema, form):
        schema = copy.deepcopy(schema)
        for node in nodes(schema):
            node.pop("description", None)
        return schema


@defect("calls-every-tool-strict", proves=["schemas/strict-form-is-closed"], on=Catalogue)
class CallsEveryToolStrict:
    def present_tool(self, entry, form):
        return {**super().present_tool(entry, form), "strict": True}


@defect("types-every-property", proves=["schemas/*-inputs-with-odd-keywords"], on=Schemas)
class TypesEveryProperty:
    def in_form(self, schema, form):
        return {**schema, "properties": {k: {"type": "string", **v} for k, v in schema["properties"].items()}}


@defect("drops-definitions", proves=["schemas/*-inputs-with-references"], on=Schemas)
class DropsDefinitions:
    def in_form(self, schema, form):
        return {key: value for key, value in schema.items() if key != "$defs"}


@defect("walks-every-reference", proves=["schemas/listing-is-bounded"], on=Schemas)
class WalksEveryReference:
    def check_tool(self, tool):
        def size(node):
            node = tool["inputSchema"]["$defs"][node["$ref"].split("/")[-1]] if "$ref" in node else node
            return 1 + sum(map(size, node.get("properties", {}).values()))

        size(tool["inputSchema"])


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


@defect("drops-empty-prompt-arguments", proves=["results/prompt-arguments-arrive"], on=Catalogue)
class DropsEmptyPromptArguments:
    async def get_prompt(self, name, arguments=None):
        return await super().get_prompt(name, {key: value for key, value in arguments.items() if value})


@defect("answers-under-identifiers", proves=["features/relays-legal-field-names"], on=Callbacks)
class AnswersUnderIdentifiers:
    async def elicit(self, params):
        answer = await super().elicit(params)
        return {**answer, "content": {k.replace("-", "_"): v for k, v in answer["content"].items()}}


@defect("answers-every-field", proves=["features/relays-legal-forms"], on=Callbacks)
class AnswersEveryField:
    async def elicit(self, params):
        answer = await super().elicit(params)
        blank = dict.fromkeys(params["requestedSchema"]["properties"], "")
        return {**answer, "content": blank | answer.get("content", {})}


@defect("no-roots-are-an-error", proves=["features/relays-an-empty-list-of-roots"], on=Callbacks)
class NoRootsAreAnError:
    async def roots(self, params):
        if not (answer := await super().roots(params))["roots"]:
            raise RpcError(-32601, "Roots are not supported")
        return answer


@defect("null-is-no-object", proves=["nulls/null-arguments"], on=Call, policies={"null-arguments": "sent"})
class NullIsNoObject:
    def check_arguments(self, arguments):
        if not isinstance(arguments, dict):
            raise ClientError("the arguments are no object")


@defect("prompt-needs-a-message", proves=["results/takes-legal-prompts"], on=Catalogue)
class PromptNeedsAMessage:
    async def get_prompt(self, name, arguments=None):
        if not (prompt := await super().get_prompt(name, arguments))["messages"]:
            raise ClientError("the prompt is empty")
        return prompt


@defect("splits-names-at-a-separator", proves=["naming/reaches-name-with-separators"], on=Call)
class SplitsNamesAtASeparator:
    def params(self, arguments):
        return {**super().params(arguments), "name": self.name.rpartition("__")[2]}


@defect("says-that-nothing-is-an-error", proves=["results/empty-result-is-a-success"], on=Results)
class SaysThatNothingIsAnError:
    def present(self, result):
        return {"rendered": self.render(result) or "Error running tool."}
