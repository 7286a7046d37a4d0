"""One tool call: its arguments on the way out and its result on the way back."""

import json

from reference.errors import ClientError, RpcError
from reference.follower import Follower
from reference.parts import Part
from reference.schemas import Schemas

HEADER_MISMATCH = -32020
INVALID_PARAMS = -32602


class Arguments(Part):
    def prepare(self, tool, arguments):
        """What goes on the wire. None leaves `arguments` out."""
        return arguments


class Results(Part):
    def __init__(self):
        self.schemas = self.parts.make(Schemas)

    def finish(self, tool, result):
        self.check_shape(result)
        self.check_output(tool, result)
        return self.present(result)

    def check_shape(self, result):
        content = result.get("content")
        if not (isinstance(content, list) and all(isinstance(block, dict) for block in content)):
            raise ClientError("the tool's result has no list of content blocks")

    def check_output(self, tool, result):
        if "outputSchema" not in tool or result.get("isError"):
            return
        if "structuredContent" not in result:
            raise ClientError(f"{tool['name']} has an output schema but gave no structured content")
        if problem := self.schemas.problem(tool["outputSchema"], result["structuredContent"]):
            raise ClientError(f"the result of {tool['name']} does not fit its output schema: {problem}")

    def present(self, result):
        return {"isError": False, **result, "rendered": self.render(result)}

    def render(self, result):
        text = self.join([self.render_block(block) for block in result["content"]])
        if not result["content"] and "structuredContent" in result:
            text = json.dumps(result["structuredContent"], ensure_ascii=False)
        return self.render_error(text) if result.get("isError") else text

    def render_block(self, block):
        if block.get("type") == "text":
            return str(block.get("text", ""))
        return json.dumps(block, separators=(",", ":"), ensure_ascii=False)

    def join(self, texts):
        return "\n".join(texts)

    def render_error(self, text):
        return f"Tool execution failed: {text}"


class Call(Part):
    def __init__(self, connection, tool, name, meta=None):
        self.connection, self.tool, self.name, self.meta = connection, tool, name, meta

    async def run(self, arguments, on_progress=None):
        self.check_arguments(arguments)
        params = self.params(self.parts.make(Arguments).prepare(self.tool, arguments))
        params |= {"_meta": self.meta} if self.meta else {}
        session = await self.connection.ready()
        if self.parts.make(Follower, session).asks_for_task(self.tool):
            params = {**params, "task": {}}
        with session.progress.watching(params, on_progress) as params:
            try:
                result = await self.send(params)
            except RpcError as error:
                if self.is_for_the_model(error, arguments):
                    refusal = {"isError": True, "content": [{"type": "text", "text": str(error)}]}
                    return self.parts.make(Results).finish(self.tool, refusal)
                if not self.lists_again(error):
                    raise
                await self.reload_tool()
                result = await self.send(params)
        return self.parts.make(Results).finish(self.tool, result)

    def check_arguments(self, arguments):
        if not isinstance(arguments, dict | None):
            raise ClientError("the arguments are no object")

    def params(self, arguments):
        return {"name": self.name, **({} if arguments is None else {"arguments": arguments})}

    async def send(self, params):
        connection = self.connection
        mirrored = connection.mirrors_headers()
        headers = connection.mcp_headers.for_arguments(self.tool, params.get("arguments")) if mirrored else {}
        return await connection.request("tools/call", params, headers)

    def is_for_the_model(self, error, arguments):
        """Older revisions refuse bad arguments with a protocol error."""
        old = error.code == INVALID_PARAMS and self.connection.session.revision < "2025-11-25"
        return old and self.parts.make(Schemas).problem(self.tool.get("inputSchema", {}), arguments or {})

    def lists_again(self, error):
        return error.code == HEADER_MISMATCH and self.connection.mirrors_headers()

    async def reload_tool(self):
        self.connection.cache.drop(["tools/list"])
        tools = await self.connection.list("tools/list")
        self.tool = next((tool for tool in tools if tool["name"] == self.tool["name"]), self.tool)
