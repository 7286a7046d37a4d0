from reference.behaviours.naming import LastServerWins, SanitisesToolNames
from reference.calls import Call
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.handshake import Handshake
from reference.manager import Manager
from reference.naming import Entry, Naming

SANITISED = {"tool-names": "sanitised"}


@defect(
    "sends-the-exposed-name",
    proves=["naming/reaches-name-with-*", "naming/prefix-stays-off-the-wire"],
    on=Naming,
)
class SendsTheExposedName:
    def sanitise(self, name):
        return f"mcp__{name}"

    def wire_name(self, entry):
        return entry.exposed


@defect("ignores-case", proves=["naming/names-are-case-sensitive"], on=Naming)
class IgnoresCase:
    def find(self, entries, name):
        return next((entry for entry in entries if entry.exposed.lower() == name.lower()), None)


@defect("sanitises-into-collisions", proves=["naming/keeps-apart-names-alike-*"], on=Naming)
class SanitisesIntoCollisions(SanitisesToolNames):
    def sanitise(self, name):
        return super().sanitise(name)[:30]

    def refuse_collisions(self, entries):
        return entries


@defect(
    "names-one-collision",
    proves=["naming/collision-*"],
    on=Naming,
    policies={**SANITISED, "collisions": "names-all"},
)
class NamesOneCollision:
    def shared(self, entries):
        return set(sorted(super().shared(entries))[:1])


@defect("cuts-at-63", proves=["naming/exposed-names"], on=Naming, policies=SANITISED)
class CutsAt63:
    def sanitise(self, name):
        return super().sanitise(name)[:63]


@defect(
    "cuts-before-prefixing",
    proves=["naming/prefixed-names"],
    on=Naming,
    policies={**SANITISED, "prefix": "underscore-then-cut"},
)
class CutsBeforePrefixing:
    def tool_name(self, server, tool):
        return self.prefixed(server, self.sanitise(tool["name"]))


@defect(
    "last-server-shadows",
    proves=[
        "naming/no-server-shadows-another",
        "naming/name-on-two-servers",
    ],
    on=Naming,
    policies={"name-clash": "double-dash"},
)
class LastServerShadows(LastServerWins):
    pass


@defect("qualifies-by-server-info", proves=["naming/server-info-is-no-key"], on=Naming)
class QualifiesByServerInfo:
    def qualified(self, entry):
        return f"{entry.connection.session._server_name}--{entry.exposed}"

    def across_servers(self, entries):
        return self.separate(entries)


@defect("qualifies-by-server-info", on=Handshake)
class KeepsServerInfo:
    def adopt(self, version, result):
        super().adopt(version, result)
        info = result.get("serverInfo") or result["_meta"]["io.modelcontextprotocol/serverInfo"]
        self.session._server_name = info["name"]


@defect("refuses-twin-servers", proves=["naming/server-info-is-no-key"], on=Naming)
class RefusesTwinServers:
    qualified = QualifiesByServerInfo.qualified


@defect("refuses-twin-servers", on=Handshake)
class AlsoKeepsServerInfo(KeepsServerInfo):
    pass


@defect("alias-hides-a-tool", proves=["naming/made-up-name-takes-no-real-one"], on=Naming)
class AliasHidesATool:
    def across_servers(self, entries):
        return self.separate(entries)


@defect("trusts-prefixes", proves=["naming/prefixes-do-not-collide"], on=Naming)
class TrustsPrefixes:
    def across_servers(self, entries):
        prefixed = all(entry.connection.server.prefix for entry in entries)
        return entries if prefixed else super().across_servers(entries)


@defect(
    "alias-outlives-rival",
    proves=["naming/name-after-rival-leaves"],
    on=Naming,
    policies={"rival-removed": "restores"},
)
class AliasOutlivesRival:
    def across_servers(self, entries):
        self._shared = getattr(self, "_shared", set()) | self.shared(entries)
        return [
            Entry(e.connection, e.item, self.qualified(e)) if e.exposed in self._shared else e
            for e in entries
        ]


@defect(
    "server-labels-collide",
    proves=["naming/odd-server-names"],
    on=Naming,
    policies={"server-names": "sanitised"},
)
class ServerLabelsCollide:
    def check_server_name(self, name, others):
        pass


@defect(
    "every-object-has-a-constructor",
    proves=["naming/server-named-like-an-object-key"],
    on=Manager,
    policies={"reserved-server-names": "proto"},
)
class EveryObjectHasAConstructor:
    def configure(self, config):
        if config.name != "constructor":
            super().configure(config)


@defect(
    "first-prompt-wins",
    proves=["naming/prompt-on-two-servers"],
    on=Naming,
    policies={"prompt-clash": "last-wins"},
)
class FirstPromptWins:
    def prompts(self, listings):
        return super().prompts(listings[::-1])


@defect(
    "resources-share-a-key",
    proves=["naming/resource-on-two-servers"],
    on=Naming,
    policies={"resource-keys": "qualified"},
)
class ResourcesShareAKey:
    def resources(self, listings):
        return self.entries(listings, "uri")


@defect(
    "direct-call-strips-aliases",
    proves=["naming/direct-call-names"],
    on=Catalogue,
    policies={"direct-call": "literal"},
)
class DirectCallStripsAliases:
    async def find_direct(self, server, name):
        return await super().find_direct(server, name.rpartition("--")[2])


@defect("two-servers-go-through-text", proves=["naming/second-server-takes-nothing-away"], on=Catalogue)
class TwoServersGoThroughText:
    async def call_tool(self, *arguments):
        result = await super().call_tool(*arguments)
        return {"content": result["content"]} if len(self.manager.active()) > 1 else result


@defect("splits-names-at-a-separator", proves=["naming/reaches-name-with-separators"], on=Call)
class SplitsNamesAtASeparator:
    def params(self, arguments):
        return {**super().params(arguments), "name": self.name.rpartition("__")[2]}
