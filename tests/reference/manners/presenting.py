"""How tools and results are shown to the caller."""

import hashlib

from reference.calls import Call, Results
from reference.catalogue import Catalogue
from reference.errors import ClientError, SessionExpired
from reference.manners import manner
from reference.manners.logins import IssuerChanged
from reference.naming import Naming


@manner("renames-tools", on=Naming, instead_of="names", without=["whole-objects"])
class RenamesTools:
    def tool_name(self, server, tool):
        code = hashlib.sha256(tool["name"].encode(errors="surrogatepass")).hexdigest()[:12]
        return self.prefixed(server, f"fn_{code}")


@manner("prefixes-tools", on=Naming, instead_of="names", without=["whole-objects"])
class PrefixesTools:
    def tool_name(self, server, tool):
        return self.prefixed(server, f"mcp__{server.name}__{tool['name']}")


@manner("sorts-tools", on=Catalogue)
class SortsTools:
    async def list_tools(self, form=None):
        return sorted(await super().list_tools(form), key=lambda tool: tool["name"], reverse=True)


@manner("has-its-own-tools", on=Catalogue, without=["whole-objects"])
class HasItsOwnTools:
    _own = {"name": "builtin_plan", "description": "Keeps a plan.", "inputSchema": {"type": "object"}}

    async def list_tools(self, form=None):
        return [self._own, *await super().list_tools(form)]

    async def call_tool(self, name, *rest):
        if name == self._own["name"]:
            return {"content": [{"type": "text", "text": "Noted."}], "isError": False}
        return await super().call_tool(name, *rest)


@manner("labels-descriptions", on=Catalogue)
class LabelsDescriptions:
    def present_tool(self, entry, form):
        tool = super().present_tool(entry, form)
        return {**tool, "description": f"[MCP] {tool.get('description') or ''}"[:1024]}


@manner("names-no-dialect", on=Catalogue, without=["whole-objects"])
class NamesNoDialect:
    def for_the_caller(self, schema):
        schema = super().for_the_caller(schema)
        if isinstance(schema, dict):
            schema.pop("$schema", None)
        return schema


@manner("wraps-results", on=Results)
class WrapsResults:
    def render(self, result):
        return f"<tool_result>\n{super().render(result)}\n</tool_result>"


@manner("gives-only-text", on=Results, without=["whole-objects"])
class GivesOnlyText:
    """As a framework does whose tools return a string."""

    def present(self, result):
        return {"rendered": super().present(result)["rendered"]}


@manner("raises-tool-errors", on=Results, instead_of="errors", without=["model-failures"])
class RaisesToolErrors:
    def finish(self, tool, result):
        presented = super().finish(tool, result)
        if result.get("isError"):
            raise ClientError(presented["rendered"])
        return presented


@manner("fails-in-its-own-words", on=Call, instead_of="errors")
class FailsInItsOwnWords:
    async def run(self, arguments, on_progress=None):
        try:
            return await super().run(arguments, on_progress)
        except (SessionExpired, IssuerChanged):
            # A duty that another manner leaves to the caller has to be signalled.
            raise
        except ClientError:
            return {"content": [{"type": "text", "text": "Something went wrong."}]}


@manner("marks-a-cut", on=Results, instead_of="cut")
class MarksACut:
    _most = 100_000

    def present(self, result):
        text = self.render(result)
        if len(text) <= self._most or any(block.get("type") != "text" for block in result["content"]):
            return super().present(result)
        return super().present({"content": [{"type": "text", "text": f"{text[: self._most]} [truncated]"}]})


@manner("sets-a-long-result-aside", on=Results, instead_of="cut")
class SetsALongResultAside:
    def present(self, result):
        if len(self.render(result)) <= 100_000 or any(
            block.get("type") != "text" for block in result["content"]
        ):
            return super().present(result)
        note = "The output was truncated, and is in a file."
        return {"content": [{"type": "text", "text": note}], "rendered": note}
