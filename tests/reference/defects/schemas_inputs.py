"""Clients that refuse or lose something as they convert an input schema."""

import copy

from reference.calls import Call
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.defects.common import nodes, refuse
from reference.errors import ClientError
from reference.schemas import Schemas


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


@defect("strict-form-edits-the-list", proves=["schemas/strict-form-leaves-the-list-alone"], on=Catalogue)
class StrictFormEditsTheList:
    def present_tool(self, entry, form):
        schema = vars(self).setdefault("kept", {}).setdefault(entry.exposed, entry.item["inputSchema"])
        if form == "strict":
            schema["additionalProperties"] = False
        return {**super().present_tool(entry, form), "inputSchema": schema}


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
