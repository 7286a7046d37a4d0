from reference.behaviours import behaves
from reference.calls import Arguments


@behaves("nulls=drop-optional", on=Arguments)
class DropsOptionalNulls:
    def prepare(self, tool, arguments):
        required = tool.get("inputSchema", {}).get("required", [])
        return arguments and {
            key: value for key, value in arguments.items() if value is not None or key in required
        }
