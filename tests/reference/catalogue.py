"""What all the servers offer, and which of them a name leads to."""

import copy

from reference.calls import Call
from reference.errors import ClientError
from reference.naming import Entry, Naming
from reference.parts import Part
from reference.schemas import Schemas


class Catalogue(Part):
    def __init__(self, manager):
        self.manager = manager
        self.naming = self.parts.make(Naming)
        self.schemas = self.parts.make(Schemas)

    async def listings(self, method, fresh):
        connections = self.manager.active()
        return [(each, await (each.list(method) if fresh else each.known(method))) for each in connections]

    async def tools(self, fresh):
        return self.naming.tools(await self.listings("tools/list", fresh))

    async def prompts(self, fresh):
        return self.naming.prompts(await self.listings("prompts/list", fresh))

    async def resources(self, fresh):
        return self.naming.resources(await self.listings("resources/list", fresh))

    def present_tool(self, entry, form):
        schema = self.schemas.in_form(entry.item.get("inputSchema"), form)
        mark = {"strict": self.schemas.can_be_strict(schema)} if form == "strict" else {}
        return {**entry.item, "name": entry.exposed, "inputSchema": self.for_the_caller(schema), **mark}

    def for_the_caller(self, schema):
        return copy.deepcopy(schema)

    def is_shown(self, tool):
        return "apps" not in self.caller.extensions or self.is_for_the_model(
            (tool.get("_meta") or {}).get("ui", {})
        )

    def is_for_the_model(self, ui):
        return "model" in ui.get("visibility", ["model"])

    async def list_tools(self, form=None):
        return [
            self.present_tool(entry, form)
            for entry in await self.tools(fresh=True)
            if self.is_shown(entry.item)
        ]

    async def list_prompts(self):
        return [{**entry.item, "name": entry.exposed} for entry in await self.prompts(fresh=True)]

    async def list_resources(self):
        return [{**entry.item, "uri": entry.exposed} for entry in await self.resources(fresh=True)]

    async def list_resource_templates(self):
        return [item for _, items in await self.listings("resources/templates/list", True) for item in items]

    async def refresh(self):
        for connection in self.manager.active():
            await connection.refresh()

    def unlisted(self, key, name):
        """A lone server gets to say for itself whether it knows the name."""
        connections = self.manager.active()
        if len(connections) != 1:
            raise ClientError(f"no connected server offers {name!r}")
        return Entry(connections[0], {key: name}, name)

    async def find_tool(self, name):
        return self.naming.find(await self.tools(fresh=False), name) or self.unlisted("name", name)

    async def find_direct(self, server, name):
        connection = self.manager.connection(server)
        tools = await connection.known("tools/list")
        return Entry(connection, next((each for each in tools if each["name"] == name), {"name": name}), name)

    async def find(self, kind, key, name):
        if len(self.manager.active()) == 1:
            return self.unlisted(key, name)
        return self.naming.find(await kind(fresh=False), name) or self.unlisted(key, name)

    async def call_tool(self, name, arguments=None, server=None, on_progress=None, meta=None):
        entry = await (self.find_tool(name) if server is None else self.find_direct(server, name))
        call = self.parts.make(Call, entry.connection, entry.item, self.naming.wire_name(entry), meta)
        return await call.run(arguments, on_progress)

    async def validate_arguments(self, name, arguments):
        problem = self.schemas.problem((await self.find_tool(name)).item.get("inputSchema", {}), arguments)
        return {"valid": problem is None, "message": problem or ""}

    async def get_prompt(self, name, arguments=None):
        entry = await self.find(self.prompts, "name", name)
        params = {"name": entry.item["name"], **({} if arguments is None else {"arguments": arguments})}
        return await entry.connection.request("prompts/get", params)

    async def read_resource(self, uri):
        entry = await self.find(self.resources, "uri", uri)
        return await entry.connection.request("resources/read", {"uri": entry.item["uri"]})
