import re

from reference.behaviours import behaves
from reference.errors import ClientError
from reference.manager import Manager
from reference.naming import Naming


def plain(name):
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


@behaves("tool-names=sanitised", on=Naming)
class SanitisesToolNames:
    def sanitise(self, name):
        return plain(name)[:64]


@behaves("name-clash=last-wins", on=Naming)
class LastServerWins:
    def across_servers(self, entries):
        return list({entry.exposed: entry for entry in entries}.values())


@behaves("prompt-clash=last-wins", on=Naming)
class LastPromptWins:
    def prompts(self, listings):
        return list({entry.exposed: entry for entry in self.entries(listings, "name")}.values())


@behaves("server-names=sanitised", on=Naming)
class SanitisesServerNames:
    def server_label(self, name):
        return plain(name)

    def check_server_name(self, name, others):
        if any(other != name and plain(other) == plain(name) for other in others):
            raise ClientError(f"the server name {name} collides with another")


@behaves("reserved-server-names=proto", on=Manager)
class RefusesProto:
    def configure(self, config):
        if config.name == "__proto__":
            raise ClientError("a server cannot be named __proto__")
        super().configure(config)
