"""What a server may ask of the client: elicitation, sampling and roots."""

from reference.errors import RpcError
from reference.handshake import MODERN
from reference.parts import Part
from reference.schemas import Schemas

INVALID_PARAMS = -32602


class Callbacks(Part):
    def modes(self):
        handlers = self.caller.handlers
        return ["form", "url"] if "elicitation-url" in handlers else ["form"] * ("elicitation" in handlers)

    def capabilities(self, revision):
        declared = {}
        if self.modes():
            declared["elicitation"] = {mode: {} for mode in self.modes()}
        if "sampling" in self.caller.handlers:
            declared["sampling"] = {"tools": {}} if "sampling-tools" in self.caller.handlers else {}
        if "roots" in self.caller.handlers:
            declared["roots"] = {} if revision in MODERN else {"listChanged": True}
        return declared

    async def answer(self, method, params):
        if method == "elicitation/create":
            return await self.elicit(params)
        if method == "sampling/createMessage" and "sampling" in self.caller.handlers:
            return await self.sample(params)
        if method == "roots/list" and "roots" in self.caller.handlers:
            return await self.roots(params)
        return self.on_unknown(method)

    def on_unknown(self, method):
        raise RpcError(-32601, f"Method not found: {method}")

    async def ask(self, event, params):
        try:
            return await self.caller.ask(event, params)
        except Exception as error:
            raise RpcError(self.refusal_code(event), f"The user refused: {error}") from error

    def refusal_code(self, event):
        return -1 if event == "sampling" else -32603

    def mode_of(self, params):
        return params.get("mode", "form")

    def check_mode(self, mode):
        if not self.modes():
            self.on_unknown("elicitation/create")
        if mode not in self.modes():
            raise RpcError(INVALID_PARAMS, f"The elicitation mode {mode} was not declared")

    async def elicit(self, params):
        mode = self.mode_of(params)
        self.check_mode(mode)
        answer = await self.ask("elicitation", params)
        if mode != "form" or answer.get("action") != "accept":
            return answer
        schema = params.get("requestedSchema", {})
        content = {**self.defaults(schema), **(answer.get("content") or {})}
        self.check_form(schema, content)
        return {**answer, "content": content}

    def defaults(self, schema):
        return {
            name: each["default"] for name, each in schema.get("properties", {}).items() if "default" in each
        }

    def check_form(self, schema, content):
        if problem := self.parts.make(Schemas).problem(schema, content):
            raise RpcError(INVALID_PARAMS, f"The answer does not fit the form: {problem}")

    async def sample(self, params):
        self.check_sampling_tools(params)
        self.check_tool_results(params.get("messages", []))
        return await self.ask("sampling", params)

    def check_sampling_tools(self, params):
        if params.keys() & {"tools", "toolChoice"} and "sampling-tools" not in self.caller.handlers:
            raise RpcError(INVALID_PARAMS, "Sampling with tools was not declared")

    def check_tool_results(self, messages):
        owed = set()
        for message in [*messages, {"content": []}]:
            blocks = message["content"] if isinstance(message["content"], list) else [message["content"]]
            results = [block.get("toolUseId") for block in blocks if block.get("type") == "tool_result"]
            if set(results) != owed or (results and len(results) != len(blocks)):
                raise RpcError(INVALID_PARAMS, "Tool results are missing, or mixed with other content")
            owed = {block.get("id") for block in blocks if block.get("type") == "tool_use"}

    async def roots(self, params):
        answer = await self.ask("roots", params)
        return {**answer, "roots": [root for root in answer.get("roots", []) if self.is_valid_root(root)]}

    def is_valid_root(self, root):
        return root["uri"].startswith("file://")
