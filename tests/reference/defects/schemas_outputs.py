"""Clients that refuse or lose a result that its output schema allows."""

import json
import re

from reference.calls import Results
from reference.defects import defect
from reference.defects.common import nodes, refuse
from reference.schemas import Schemas

KEYWORDS = """
    tuples bounds fractional-bounds defaults literals no-type further-keys composition
    escaped-references indirect-references a-reference-as-root a-wrapper mutual-recursion
"""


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
    "narrow-output-types",
    proves=[f"schemas/takes-outputs-with-{kind}" for kind in ("odd-keywords", "encoded-data", "nothing")],
    on=Results,
)
class NarrowOutputTypes:
    def finish(self, tool, result):
        known = not any(node.get("items") is True or "format" in node for node in nodes(tool["outputSchema"]))
        return {**super().finish(tool, result), "typed": (known and result["structuredContent"]) or None}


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
