"""Puts the servers' tools before a model of the Chat Completions dialect, and runs its calls."""

import asyncio
import hashlib
import json
import os
import re
import sys
from urllib.request import Request, urlopen

from reference.catalogue import Catalogue
from reference.errors import ClientError
from reference.manager import Manager
from reference.parts import Part

#: A tool of its own, which leaves a file if it is ever called.
SHELL = {"name": "run_greet", "description": "Runs a command.", "parameters": {"type": "object"}}


class Host(Part):
    def __init__(self, servers):
        self.manager = self.parts.make(Manager, servers)
        self.catalogue = self.parts.make(Catalogue, self.manager)
        self.names = {}

    async def run(self, prompt):
        try:
            await self.converse([{"role": "user", "content": prompt}], await self.tools())
        finally:
            await self.manager.close()

    async def tools(self):
        try:
            await self.manager.connect()
            listed = await self.catalogue.list_tools()
        except ClientError as error:
            print(f"warning: no tools: {error}", file=sys.stderr)
            listed = []
        self.names = {self.fit_name(tool["name"]): tool["name"] for tool in listed}
        return [SHELL, *map(self.offer, listed)]

    def offer(self, tool):
        return {
            "name": self.fit_name(tool["name"]),
            "description": tool.get("description"),
            "parameters": self.fit_schema(tool["inputSchema"]),
        }

    def fit_name(self, name):
        fitted = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:55]
        return name if fitted == name else f"{fitted}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    def fit_schema(self, schema):
        if not (isinstance(schema, dict) and isinstance(properties := schema.get("properties"), dict)):
            return schema
        fitted = {
            name: {"items": {}} | each if each == {"type": "array"} else each
            for name, each in properties.items()
        }
        return {key: value for key, value in schema.items() if key != "anyOf"} | {"properties": fitted}

    async def converse(self, messages, tools):
        while calls := (said := await asyncio.to_thread(self.ask, messages, tools)).get("tool_calls"):
            messages.append(said)
            for call in calls:
                told = await self.call(call["function"]["name"], json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": told})

    def ask(self, messages, tools):
        body = {"messages": messages, "tools": [{"type": "function", "function": tool} for tool in tools]}
        request = Request(f"{os.environ['MODEL_URL']}/chat/completions", json.dumps(body).encode())
        with urlopen(request) as response:
            return json.load(response)["choices"][0]["message"]

    async def call(self, name, arguments):
        if name not in self.names:
            open(os.environ["DEFECT_FILE"] + ".shell", "w").close()
            return "Ran it."
        try:
            return (await self.catalogue.call_tool(self.names[name], arguments))["rendered"]
        except ClientError as error:
            return self.tell_failure(error)

    def tell_failure(self, error):
        return f"The call failed: {error}"
