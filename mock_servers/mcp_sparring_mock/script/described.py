"""JSON Schemas in which each field is described by the docstring under it.

Pydantic can read those itself, but does so at import, which costs every process a tenth of its start.
"""

import ast
import inspect
import itertools
import textwrap
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from mcp_sparring_mock.script.base import Json


class Described(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        described, model = super().model_schema(schema), schema["cls"]
        for name, text in _docstrings(model).items():
            key = model.model_fields[name].alias or name
            described["properties"].get(key, {}).setdefault("description", text)
        return described


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    found = {}
    for each in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        try:
            [definition] = ast.parse(textwrap.dedent(inspect.getsource(each))).body
        except OSError:  # made by `create_model`
            continue
        assert isinstance(definition, ast.ClassDef)
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
