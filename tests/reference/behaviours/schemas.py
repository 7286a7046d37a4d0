from reference.behaviours import behaves
from reference.schemas import Schemas
from reference.session import Session


@behaves("missing-properties=added", on=Schemas)
class AddsProperties:
    def in_form(self, schema, form):
        return {"properties": {}, **super().in_form(schema, form)}


@behaves("server-slips=tolerated", on=Session)
class ToleratesSlips:
    def result_of(self, reply):
        result = super().result_of(reply)
        for tool in result.get("tools", ()):
            if tool.get("outputSchema") is None:
                tool.pop("outputSchema", None)
        return {"content": [], **result} if "structuredContent" in result else result
