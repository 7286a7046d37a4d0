"""Clients that work with a mild server, and not with one of the legal variants."""

import asyncio
import json
import re

from reference.callbacks import Callbacks
from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.deadlines import Deadlines
from reference.defects import defect
from reference.errors import ClientError, RpcError
from reference.handshake import Handshake
from reference.paging import Pager
from reference.progress import Progress
from reference.schemas import Schemas
from reference.session import Session


def refuse(condition, reason):
    if condition:
        raise ClientError(reason)


def nodes(value):
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(each)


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


@defect(
    "refs-only-into-defs",
    proves=[f"schemas/takes-{side}-of-zod" for side in ("inputs", "outputs")]
    + ["schemas/takes-inputs-of-openapi"],
    on=Schemas,
)
class RefsOnlyIntoDefs:
    def check_tool(self, tool):
        for ref in (node["$ref"] for node in nodes(tool) if isinstance(node.get("$ref"), str)):
            refuse(not re.fullmatch(r"#/\$defs/\w+", ref), f"cannot resolve {ref}")


@defect(
    "refuses-unknown-keywords",
    proves=[
        "schemas/takes-inputs-of-pydantic",
        "schemas/takes-outputs-of-pydantic",
        "schemas/takes-outputs-of-openapi",
    ],
    on=Schemas,
)
class RefusesUnknownKeywords:
    def check_tool(self, tool):
        refuse(any(node.keys() & {"discriminator", "example"} for node in nodes(tool)), "unknown keyword")


@defect(
    "closes-every-object",
    proves=[f"schemas/strict-form-keeps-inputs-with-{kind}" for kind in ("*-objects", "an-open-root")],
    on=Schemas,
)
class ClosesEveryObject:
    def is_open(self, schema):
        return False


@defect(
    "strict-form-by-default",
    proves=[f"schemas/takes-inputs-with-{kind}" for kind in ("*-objects", "an-open-root")],
    on=Schemas,
)
class StrictFormByDefault:
    def in_form(self, schema, form):
        return self.strict(schema)


@defect("strict-form-is-flat", proves=["schemas/strict-form-keeps-inputs-of-*"], on=Schemas)
class StrictFormIsFlat:
    def in_form(self, schema, form):
        flat = {name: {"type": "string"} for name in schema.get("properties", {})}
        return {"type": "object", "properties": flat} if form == "strict" else schema


@defect("typed-value-is-shallow", proves=["schemas/takes-outputs-with-recursion"], on=Results)
class TypedValueIsShallow:
    def finish(self, tool, result):
        typed = None if "$defs" in tool["outputSchema"] else result["structuredContent"]
        return {**super().finish(tool, result), "typed": typed}


@defect("keeps-only-named-output", proves=["schemas/takes-outputs-with-open-objects"], on=Results)
class KeepsOnlyNamedOutput:
    def finish(self, tool, result):
        named = tool["outputSchema"].get("properties", {})
        kept = {key: value for key, value in result["structuredContent"].items() if key in named}
        return super().finish(tool, {**result, "structuredContent": kept})


@defect("anchors-patterns", proves=["schemas/takes-outputs-with-patterns"], on=Schemas)
class AnchorsPatterns:
    def problem(self, schema, value):
        for node in (node for node in nodes(schema) if "pattern" in node):
            node["pattern"] = f"^(?:{node['pattern']})$"
        return super().problem(schema, value)


@defect(
    "forms-lose-their-choices",
    proves=["features/relays-legal-forms", "features/relays-legal-choices"],
    on=Callbacks,
)
class FormsLoseTheirChoices:
    async def ask(self, event, params):
        for node in nodes(params):
            node.pop("enumNames", None)
            node.pop("oneOf", None)
        return await super().ask(event, params)


@defect("stop-reasons-are-closed", proves=["features/relays-legal-sampling"], on=Callbacks)
class StopReasonsAreClosed:
    async def sample(self, params):
        answer = await super().sample(params)
        refuse(answer.get("stopReason") not in (None, "endTurn", "maxTokens"), "unknown stop reason")
        return answer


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


@defect("one-open-question", proves=["features/questions-at-once-keep-apart"], on=Callbacks)
class OneOpenQuestion:
    async def ask(self, event, params):
        self._open = asking = asyncio.ensure_future(super().ask(event, params))
        await asking
        return await self._open


@defect("lowers-uris", proves=["results/reads-legal-uris-that-parsers-rewrite"], on=Catalogue)
class LowersUris:
    async def read_resource(self, uri):
        return await super().read_resource(uri.lower())


@defect(
    "narrow-output-types",
    proves=[f"schemas/takes-outputs-with-{kind}" for kind in ("odd-keywords", "encoded-data", "nothing")],
    on=Results,
)
class NarrowOutputTypes:
    def finish(self, tool, result):
        known = not any(node.get("items") is True or "format" in node for node in nodes(tool["outputSchema"]))
        return {**super().finish(tool, result), "typed": (known and result["structuredContent"]) or None}


@defect("strict-form-edits-the-list", proves=["schemas/strict-form-leaves-the-list-alone"], on=Catalogue)
class StrictFormEditsTheList:
    def present_tool(self, entry, form):
        schema = vars(self).setdefault("kept", {}).setdefault(entry.exposed, entry.item["inputSchema"])
        if form == "strict":
            schema["additionalProperties"] = False
        return {**super().present_tool(entry, form), "inputSchema": schema}


@defect("missing-params-are-fatal", proves=["messages/survives-malformed-*"], on=Session)
class MissingParamsAreFatal:
    def receive(self, message):
        params = message.get("params") or {"params": None}
        if "method" in message and None in params.values():
            self.on_notification.__self__.closed = True
        super().receive(message)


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


@defect(
    "declares-everything",
    proves=["features/declared-with-*"],
    on=Callbacks,
    policies={"unasked-capabilities": "none"},
)
class DeclaresEverything:
    def capabilities(self, revision):
        return {"sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}}


@defect(
    "reads-schemas-without-logic",
    proves=["schemas/takes-outputs-with-unions", "schemas/takes-outputs-with-conditions"],
    on=Schemas,
)
class ReadsSchemasWithoutLogic:
    def problem(self, schema, value):
        for node in [*nodes(schema)]:
            for keyword in node.keys() & {"anyOf", "oneOf"}:
                node.update(node.pop(keyword)[0])
        return super().problem(schema, value)


@defect("definitions-by-name", proves=["schemas/takes-outputs-with-shared-names"], on=Schemas)
class DefinitionsByName:
    def problem(self, schema, value):
        known = vars(self.parts).setdefault("definitions", {})
        for name, each in schema.get("$defs", {}).items():
            known.setdefault(name, {**each, "additionalProperties": False})
        return super().problem({**schema, "$defs": known}, value)


@defect(
    "skips-patterns", proves=["schemas/output-patterns"], on=Schemas, policies={"output-patterns": "refused"}
)
class SkipsPatterns:
    def problem(self, schema, value):
        for node in nodes(schema):
            node.pop("pattern", None)
        return super().problem(schema, value)


@defect("samples-no-audio", proves=["features/relays-audio-in-sampling"], on=Callbacks)
class SamplesNoAudio:
    def check_tool_results(self, messages):
        refuse(any(each["content"]["type"] == "audio" for each in messages), "unknown kind of content")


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
