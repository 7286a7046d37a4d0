import asyncio
import contextlib
import urllib.request

import jsonschema
import referencing

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import ClientError
from reference.paging import Pager
from reference.schemas import Schemas


@defect(
    "trusts-output",
    proves=["schemas/output-is-validated", "schemas/missing-output"],
    on=Results,
    policies={"missing-output": "refused"},
)
class TrustsOutput:
    def check_output(self, tool, result):
        pass


@defect("schemas-of-last-page-only", proves=["schemas/output-is-validated-on-every-page"], on=Pager)
class SchemasOfLastPageOnly:
    async def fetch(self, cursor):
        page = await super().fetch(cursor)
        for tool in self.items_of(page) if "nextCursor" in page else ():
            tool.pop("outputSchema", None)
        return page


@defect("validators-by-id", proves=["schemas/each-tool-has-its-own-schema"], on=Results)
class ValidatorsById:
    _key = staticmethod(lambda tool: tool["outputSchema"].get("$id", id(tool)))

    def check_output(self, tool, result):
        if "outputSchema" in tool:
            tool = vars(self.parts).setdefault("validators", {}).setdefault(self._key(tool), tool)
        super().check_output(tool, result)


@defect("validators-never-renewed", proves=["schemas/output-schema-follows-the-list"], on=Results)
class ValidatorsNeverRenewed(ValidatorsById):
    _key = staticmethod(lambda tool: tool["name"])


@defect(
    "enforces-formats", proves=["schemas/output-formats"], on=Schemas, policies={"output-formats": "ignored"}
)
class EnforcesFormats:
    def bounded(self, dialect):
        formats = jsonschema.FormatChecker(())
        formats.checks("date-time")(lambda text: "T" in text)
        validator = super().bounded(dialect)
        return lambda schema, **settings: validator(schema, format_checker=formats, **settings)


@defect("assumes-draft-07", proves=["schemas/default-dialect-is-2020-12"], on=Schemas)
class AssumesDraft07:
    def default_dialect(self):
        return jsonschema.Draft7Validator


@defect(
    "ignores-the-dialect",
    proves=["schemas/declared-dialect-is-used", "schemas/unknown-dialect-is-refused"],
    on=Schemas,
)
class IgnoresTheDialect:
    def dialect(self, schema):
        return jsonschema.Draft201909Validator


@defect(
    "fetches-refs",
    proves=["schemas/network-ref-is-not-fetched", "schemas/network-refs"],
    on=Schemas,
    policies={"network-refs": "left"},
)
class FetchesRefs:
    def registry(self):
        return referencing.Registry(retrieve=urllib.request.urlopen)


@defect("unresolved-ref-allows-all", proves=["schemas/unresolved-ref-is-refused"], on=Schemas)
class UnresolvedRefAllowsAll:
    def on_unresolved(self, error):
        return None


@defect("waits-for-its-own-definition", proves=["schemas/ref-cycle-ends"], on=Call)
class WaitsForItsOwnDefinition:
    """Compiles each definition once, and has a second user wait for the first."""

    async def run(self, arguments, on_progress=None):
        definitions, compiling = self.tool["inputSchema"].get("$defs", {}), {}
        name = next(iter(definitions), None)
        while name in definitions:
            await compiling.setdefault(name, asyncio.Lock()).acquire()
            name = definitions[name].get("$ref", "").rpartition("/")[2]
        return await super().run(arguments, on_progress)


@defect("validates-without-bound", proves=["schemas/validation-is-bounded"], on=Schemas)
class ValidatesWithoutBound:
    def bounded(self, dialect):
        return dialect


@defect(
    "properties-need-a-type",
    proves=[
        "schemas/rich-input-schemas-are-usable",
        "schemas/boolean-schemas-are-usable",
        "schemas/boolean-properties",
    ],
    on=Schemas,
    policies={"boolean-properties": "listed"},
)
class PropertiesNeedAType:
    def is_decodable(self, schema):
        return super().is_decodable(schema) and all(
            isinstance(each, dict) and "type" in each for each in schema.get("properties", {}).values()
        )


@defect(
    "drops-defs",
    proves=["schemas/nothing-is-lost-in-*", "schemas/listed-schemas", "schemas/pass-through-form"],
    on=Schemas,
    policies={"listed-schemas": "untouched", "pass-through-form": "untouched"},
)
class DropsDefs:
    def in_form(self, schema, form):
        return {key: each for key, each in super().in_form(schema, form).items() if key != "$defs"}


@defect(
    "hands-over-bare-schemas",
    proves=["schemas/missing-properties", "schemas/missing-type"],
    on=Schemas,
    policies={"missing-properties": "added", "missing-type": "added-or-refused"},
)
class HandsOverBareSchemas:
    def in_form(self, schema, form):
        return schema


@defect(
    "nullable-forgets-enum", proves=["schemas/strict-form"], on=Schemas, policies={"strict-form": "nullable"}
)
class NullableForgetsEnum:
    def nullable(self, schema):
        return {**schema, "type": [schema["type"], "null"]}


@defect(
    "skips-undecodable-tools",
    proves=["schemas/undecodable-schema", "schemas/undecodable-schema-is-told"],
    on=Connection,
    policies={"undecodable-schema": "error-names-tool"},
)
class SkipsUndecodableTools:
    def usable_tools(self, tools):
        usable = []
        for tool in tools:
            with contextlib.suppress(ClientError):
                usable += super().usable_tools([tool])
        return usable


@defect(
    "call-validates", proves=["schemas/invalid-arguments"], on=Call, policies={"invalid-arguments": "sent"}
)
class CallValidates:
    async def run(self, arguments, on_progress=None):
        if problem := self.parts.make(Schemas).problem(self.tool["inputSchema"], arguments or {}):
            raise ClientError(problem)
        return await super().run(arguments, on_progress)


@defect(
    "validating-lists-again",
    proves=["schemas/validate-arguments"],
    on=Catalogue,
    policies={"validate-arguments": "cached-schema"},
)
class ValidatingListsAgain:
    async def validate_arguments(self, name, arguments):
        await self.refresh()
        return await super().validate_arguments(name, arguments)


@defect("validates-the-whole-result", proves=["schemas/output-is-validated"], on=Results)
class ValidatesTheWholeResult:
    def check_output(self, tool, result):
        super().check_output(tool, {"structuredContent": result})


@defect("lacks-the-newer-keywords", proves=["schemas/default-dialect-is-2020-12"], on=Schemas)
class LacksTheNewerKeywords:
    def default_dialect(self):
        ignored = dict.fromkeys(("dependentRequired", "unevaluatedProperties"), lambda *_: ())
        return jsonschema.validators.extend(super().default_dialect(), ignored)


@defect("leaves-out-tools-with-defs", proves=["schemas/nothing-is-lost-in-*"], on=Connection)
class LeavesOutToolsWithDefs:
    def usable_tools(self, tools):
        return [tool for tool in super().usable_tools(tools) if "$defs" not in tool["inputSchema"]]


@defect("strips-every-title", proves=["schemas/nothing-is-lost-in-default-form"], on=Schemas)
class StripsEveryTitle:
    def in_form(self, schema, form):
        if not isinstance(schema, dict):
            return schema
        return {key: self.in_form(each, form) for key, each in schema.items() if key != "title"}
