"""The reference client's adapter: `reference.adapter:Reference`."""

import base64
import os

# The HTTP library would import this during the first request.
import anyio._backends._asyncio  # noqa: F401

from mcp_sparring.kit import Adapter, Unsupported
from reference.catalogue import Catalogue
from reference.handshake import LEGACY, MODERN
from reference.manager import Manager
from reference.parts import Caller, Parts
from reference.skills import Skills
from reference.variants import all_behaviours, all_defects, all_manners, overrides_for
from reference.web import new_pool

# Slow imports and the TLS context belong before `hello`.
new_pool()
all_behaviours()

#: They are no option, because they change what `hello` says.
MANNERS = [all_manners()[name] for name in os.environ.get("REFERENCE_MANNERS", "").split()]
WITHOUT = {word for manner in MANNERS for word in manner.without}
FEATURES = """
    cancel cancel-listing cancel-connect default-timeout
    timeout call-timeout stream-timeout concurrent-close reconnect headers bearer api-key
    auto-transport oauth oauth-preregistered oauth-metadata-document oauth-client-credentials
    oauth-given-token oauth-given-endpoints oauth-scopes oauth-login-timeout token-cache own-token-store
    token-cache-path token-cache-off multi-server prefix direct-call add-remove restart disconnect configure
    start-mode refresh rendered schema-forms progress notifications elicitation elicitation-url sampling
    roots roots-changed oauth-jwt oauth-enterprise oauth-workload oauth-dpop tasks tasks-2025-11-25
    skills apps model-failures any-arguments whole-objects call-meta tool-filter sampling-tools
    inbound-request
"""


class Reference(Adapter):
    name = "reference"
    version = "1.0"
    transports = ("stdio", "http", "sse")
    revisions = [revision for revision in (*reversed(LEGACY), *MODERN) if revision not in WITHOUT]
    features = [feature for feature in FEATURES.split() if feature not in WITHOUT]
    features_not_in = {key: value for manner in MANNERS for key, value in manner.features_not_in.items()}
    lacks = [basic for manner in MANNERS for basic in manner.lacks]
    duties = {duty: signal for manner in MANNERS for duty, signal in manner.duties.items()}
    default_timeout = 1
    loggers = ("reference",)
    options = {
        "defect": {"description": "The defect to switch on.", "default": "", "values": ["", *all_defects()]},
        "behave": {"description": "Legal variants, as policy=value with commas between.", "default": ""},
    }

    async def connect(self, config):
        timeouts = {**config.timeouts, "request": config.timeout or self.default_timeout}
        caller = Caller(timeouts, config.handlers, self.ask, self.emit, config.revision, config.extensions)
        parts = Parts(caller, overrides_for(config.options["defect"], config.options["behave"], MANNERS))
        self.manager = parts.make(Manager, config.servers)
        self.catalogue = parts.make(Catalogue, self.manager)
        self.skills = parts.make(Skills, self.manager)
        await self.manager.connect()

    async def close(self):
        await self.manager.close()

    async def list_tools(self, form=None):
        return await self.catalogue.list_tools(form)

    async def call_tool(self, name, arguments=None, server=None, progress=None, meta=None):
        def report(update):
            self.emit("progress", {**update, "call": progress})

        return await self.catalogue.call_tool(
            name, arguments, server, None if progress is None else report, meta
        )

    async def list_prompts(self):
        return await self.catalogue.list_prompts()

    async def list_resources(self):
        return await self.catalogue.list_resources()

    async def list_resource_templates(self):
        return await self.catalogue.list_resource_templates()

    async def get_prompt(self, name, arguments=None):
        return await self.catalogue.get_prompt(name, arguments)

    async def read_resource(self, uri):
        return await self.catalogue.read_resource(uri)

    async def list_skills(self):
        return await self.skills.list()

    async def read_skill(self, uri, path):
        return {"blob": base64.b64encode(await self.skills.read(uri, path)).decode()}

    async def validate_arguments(self, name, arguments):
        return await self.catalogue.validate_arguments(name, arguments)

    async def subscribe(self, subscription, notifications):
        for connection in self.manager.active():
            await connection.subscriptions.subscribe(subscription, notifications)

    async def status(self):
        return {"servers": self.manager.status()}

    async def manage(self, action, server=None, config=None):
        manager = self.manager
        match action:
            case "add":
                await manager.add(config)
            case "remove" | "restart" | "start":
                await getattr(manager, action)(server)
            case "disconnect":
                await manager.disconnect()
            case "reconnect":
                await manager.connect()
            case "configure":
                manager.configure(config)
            case "forget":
                manager.forget(server)
            case "refresh":
                await self.catalogue.refresh()
            case "roots-changed":
                for connection in manager.active():
                    await connection.roots_changed()
            case _:
                raise Unsupported(f"the reference client cannot {action}")
