"""The JSON Schema of scripts, for editors.

python -m mcp_sparring_mock.script.schema > docs/schemas/script.schema.json
"""

import json
from typing import Any

from mcp_sparring_mock.script.base import Json, Part
from mcp_sparring_mock.script.described import Described
from mcp_sparring_mock.script.model import Script


class _Generator(Described):
    def str_schema(self, schema: Any) -> Json:
        """A number stands for its text."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def model_schema(self, schema: Any) -> Json:
        """A key of the protocol may also be written as it is in Python."""
        described = super().model_schema(schema)
        for name, field in schema["cls"].model_fields.items():
            if field.alias:
                described["properties"][name] = described["properties"][field.alias]
            if field.alias in described.get("required", []):
                described["required"].remove(field.alias)
                described["anyOf"] = [{"required": [field.alias]}, {"required": [name]}]
        return described

    def default_schema(self, schema: Any) -> Json:
        """Only a plain default tells a reader anything."""
        plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if plain else self.generate_inner(schema["schema"])


def schema_of(model: type[Part], title: str) -> Json:
    schema = model.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, "title": title} | schema | {"title": title}


def script_schema() -> Json:
    schema = schema_of(Script, "A script of mcp-sparring")
    schema["$defs"]["Script"]["properties"]["$schema"] = {"type": "string"}
    return schema


if __name__ == "__main__":
    print(json.dumps(script_schema(), indent=1))
