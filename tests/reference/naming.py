"""The names under which the caller sees what several servers offer."""

from collections import Counter
from dataclasses import dataclass

from reference.errors import ClientError
from reference.parts import Part


@dataclass
class Entry:
    """A tool, prompt or resource as its server lists it, and the name that the caller sees."""

    connection: object
    item: dict
    exposed: str


class Naming(Part):
    separator = "--"

    def check_server_name(self, name, others):
        """Raise to refuse a server's name beside those in use."""

    def server_label(self, name):
        return name

    def prefixed(self, server, name):
        return f"{server.prefix}_{name}" if server.prefix else name

    def sanitise(self, name):
        return name

    def tool_name(self, server, tool):
        return self.sanitise(self.prefixed(server, tool["name"]))

    def qualified(self, entry):
        return f"{self.server_label(entry.connection.server.name)}{self.separator}{entry.exposed}"

    def tools(self, listings):
        """Entries for `listings`, which are (connection, items) pairs. So it is for the other kinds."""
        entries = []
        for connection, tools in listings:
            own = [Entry(connection, tool, self.tool_name(connection.server, tool)) for tool in tools]
            entries += self.within_server(own)
        return self.across_servers(entries)

    def prompts(self, listings):
        return self.separate(self.entries(listings, "name"))

    def resources(self, listings):
        return self.separate(self.entries(listings, "uri"))

    def entries(self, listings, key):
        return [Entry(connection, item, item.get(key)) for connection, items in listings for item in items]

    def shared(self, entries):
        counts = Counter(entry.exposed for entry in entries)
        return {name for name, count in counts.items() if count > 1}

    def refuse_collisions(self, entries):
        if shared := self.shared(entries):
            names = [f"{each.item['name']} as {each.exposed}" for each in entries if each.exposed in shared]
            raise ClientError(f"different tools have the same name: {', '.join(names)}")
        return entries

    def within_server(self, entries):
        return self.refuse_collisions(entries)

    def across_servers(self, entries):
        return self.refuse_collisions(self.separate(entries))

    def separate(self, entries):
        """Every holder of a name that several servers have gets its server's name in front."""
        holders = Counter(name for name, _ in {(entry.exposed, entry.connection) for entry in entries})
        return [
            Entry(entry.connection, entry.item, self.qualified(entry))
            if holders[entry.exposed] > 1
            else entry
            for entry in entries
        ]

    def find(self, entries, name):
        return next((entry for entry in entries if entry.exposed == name), None)

    def wire_name(self, entry):
        return entry.item["name"]
