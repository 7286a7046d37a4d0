"""JSON Schema: validation, and the forms that models take."""

import itertools

import jsonschema
import referencing
import referencing.exceptions

from reference.errors import ClientError
from reference.parts import Part


class Schemas(Part):
    most_steps = 5_000

    def check_tool(self, tool):
        """Raise if the caller could not use the tool."""
        if not isinstance(tool.get("name"), str):
            raise ClientError("the server lists a tool with no name")
        if not self.is_decodable(tool.get("inputSchema")):
            raise ClientError(f"the input schema of the tool {tool['name']} cannot be decoded")

    def is_decodable(self, schema):
        shapes = {"properties": dict, "required": list, "type": str | list}
        return isinstance(schema, dict) and all(
            isinstance(schema[keyword], shape) for keyword, shape in shapes.items() if keyword in schema
        )

    def default_dialect(self):
        return jsonschema.Draft202012Validator

    def dialect(self, schema):
        if not isinstance(schema, dict) or "$schema" not in schema:
            return self.default_dialect()
        if known := jsonschema.validators.validator_for(schema, default=None):
            return known
        raise ClientError(f"the schema dialect {schema['$schema']} is not supported")

    def registry(self):
        """It has no way to retrieve, so no `$ref` is fetched."""
        return referencing.Registry()

    def bounded(self, dialect):
        steps = itertools.count()

        def counted(keyword):
            def validate(*args):
                if next(steps) > self.most_steps:
                    raise ClientError("the schema takes too much work to validate")
                return keyword(*args)

            return validate

        branching = dialect.VALIDATORS.keys() & {"$ref", "allOf", "anyOf", "oneOf"}
        return jsonschema.validators.extend(
            dialect, {key: counted(dialect.VALIDATORS[key]) for key in branching}
        )

    def problem(self, schema, value):
        """Why the value does not fit, or None."""
        dialect = self.bounded(self.dialect(schema))
        if isinstance(schema, dict):
            # A `$ref` to a root that names its dialect would switch back to the unbounded validator.
            schema = {keyword: each for keyword, each in schema.items() if keyword != "$schema"}
        try:
            error = next(dialect(schema, registry=self.registry()).iter_errors(value), None)
        except referencing.exceptions.Unresolvable as unresolved:
            return self.on_unresolved(unresolved)
        except RecursionError:
            raise ClientError("the schema nests too deeply to validate") from None
        return error and f"{error.json_path}: {error.message}"

    def on_unresolved(self, error):
        raise ClientError(f"the schema has a reference that cannot be resolved: {error}")

    def in_form(self, schema, form):
        if form == "strict":
            schema = self.pass_through(schema)
            return self.strict(schema) if self.can_be_strict(schema) else schema
        return self.pass_through(schema) if form == "pass-through" else schema

    def can_be_strict(self, schema):
        return "$ref" not in schema and not self.is_open({"properties": {}, **schema})

    def pass_through(self, schema):
        return {"type": "object", **schema}

    def is_open(self, schema):
        """Whether some object takes keys that it does not name, so that closing it would refuse them."""
        if isinstance(schema, list):
            return any(map(self.is_open, schema))
        if not isinstance(schema, dict):
            return False
        named = [[*schema.get(keyword, {}).values()] for keyword in ("properties", "$defs", "definitions")]
        return (
            schema.get("additionalProperties", False) is not False
            or (schema.get("type") == "object" and "properties" not in schema)
            or len(schema.get("allOf", ())) > 1
            or schema.keys() >= {"$ref", "properties"}
            or self.is_open([*named, *map(schema.get, ("items", "prefixItems", "anyOf", "oneOf", "allOf"))])
        )

    def strict(self, schema):
        if isinstance(schema, list):
            return [self.strict(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        schema = dict(schema)
        for keyword in schema.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf"}:
            schema[keyword] = self.strict(schema[keyword])
        for keyword in schema.keys() & {"properties", "$defs", "definitions"}:
            schema[keyword] = {name: self.strict(each) for name, each in schema[keyword].items()}
        return (
            self.close_object(schema) if schema.get("type") == "object" or "properties" in schema else schema
        )

    def close_object(self, schema):
        required = schema.get("required", [])
        properties = {
            name: each if name in required else self.nullable(each)
            for name, each in schema.get("properties", {}).items()
        }
        return {**schema, "properties": properties, "required": [*properties], "additionalProperties": False}

    def nullable(self, schema):
        if not isinstance(schema, dict) or "type" not in schema or schema.keys() & {"enum", "const"}:
            return {"anyOf": [schema, {"type": "null"}]}
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return schema if "null" in types else {**schema, "type": [*types, "null"]}
