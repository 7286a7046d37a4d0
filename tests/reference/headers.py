"""The `Mcp-*` headers of 2026-07-28, which mirror a request's body."""

import base64
import re

from reference.parts import Part

ANNOTATION = "x-mcp-header"
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
NAMED_BY |= dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")
TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
DATA_KEYWORDS = ("const", "default", "enum", "examples")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


def annotations(schema, path=()):
    """Yields (path, schema) for each annotation. The path is None unless only `properties` lead there."""
    if isinstance(schema, list):
        for each in schema:
            yield from annotations(each, None)
    if not isinstance(schema, dict):
        return
    if ANNOTATION in schema:
        yield path, schema
    for keyword, value in schema.items():
        if keyword in SCHEMA_MAPS and isinstance(value, dict):
            reachable = keyword == "properties" and path is not None
            for name, each in value.items():
                yield from annotations(each, (*path, name) if reachable else None)
        elif keyword not in DATA_KEYWORDS:
            yield from annotations(value, None)


class McpHeaders(Part):
    def for_message(self, message):
        method = message.get("method")
        headers = {"Mcp-Method": method} if method else {}
        if method in NAMED_BY:
            headers["Mcp-Name"] = self.name_value(message["params"][NAMED_BY[method]])
        return headers

    def name_value(self, name):
        return self.encode(name)

    def looks_wrapped(self, text):
        return text.startswith("=?base64?") and text.endswith("?=")

    def is_safe(self, text):
        return text.isascii() and text.isprintable() and text == text.strip() and not self.looks_wrapped(text)

    def encode(self, text):
        return text if self.is_safe(text) else f"=?base64?{base64.b64encode(text.encode()).decode()}?="

    def text_of(self, value):
        if isinstance(value, bool):
            return str(value).lower()
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    def value_at(self, arguments, path):
        for name in path:
            arguments = arguments.get(name) if isinstance(arguments, dict) else None
        return arguments

    def mirrors(self, value):
        return value is not None

    def for_arguments(self, tool, arguments):
        return {
            f"Mcp-Param-{schema[ANNOTATION]}": self.encode(self.text_of(value))
            for path, schema in annotations(tool.get("inputSchema"))
            if path and self.mirrors(value := self.value_at(arguments, path))
        }

    def is_valid_name(self, name):
        return isinstance(name, str) and TOKEN.fullmatch(name) is not None

    def is_valid_place(self, path, schema):
        declared = schema.get("type")
        types = [each for each in declared if each != "null"] if isinstance(declared, list) else [declared]
        return bool(path and types) and all(each in ("string", "integer", "boolean") for each in types)

    def accepts_tool(self, tool):
        found = list(annotations(tool.get("inputSchema")))
        names = [schema[ANNOTATION] for _, schema in found]
        return (
            all(self.is_valid_name(name) for name in names)
            and len({str(name).lower() for name in names}) == len(names)
            and all(self.is_valid_place(path, schema) for path, schema in found)
        )
