from reference.behaviours import behaves
from reference.schemas import Schemas


@behaves("missing-properties=added", on=Schemas)
class AddsProperties:
    def in_form(self, schema, form):
        return {"properties": {}, **super().in_form(schema, form)}
