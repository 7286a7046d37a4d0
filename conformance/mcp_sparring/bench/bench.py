"""The bench of one case."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar, get_args

from mcp_sparring.bench.client import Client, Handlers
from mcp_sparring.bench.endings import Exempt, Unprovoked
from mcp_sparring.bench.ports import free_port
from mcp_sparring.bench.scene import Scene
from mcp_sparring.bench.story import Served
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.clients.messages import Connect, Handler, Server, Timeouts
from mcp_sparring_mock import Gate, MockServer, Script
from mcp_sparring_mock.revisions import MODERN, Revision, Transport
from mcp_sparring_mock.script import ScriptSource, as_script
from mcp_sparring_mock.script.offers import Offers

Found = TypeVar("Found")
#: A glance is this part of the patience, and no shorter than a client needs to react at once.
_GLANCE, _SHORTEST_GLANCE = 1 / 15, 0.2


class Bench:
    """Everything that it starts ends with the case."""

    def __init__(self, scene: Scene) -> None:
        #: For the steps of the bench. A check has no use for it.
        self.scene = scene
        self.transport, self.revision = scene.conditions.transport, scene.conditions.revision
        self.modern, self.patience = self.revision >= MODERN, scene.conditions.patience
        self.declaration = scene.subject.declaration
        self.mock = scene.mock
        #: The entries of all its servers.
        self.journal = self.mock.journal
        #: The client's HOME, and the certificate that it trusts.
        self.home, self.ca_file = scene.subject.workspace.home, scene.subject.workspace.ca_file
        self.clients: list[Client] = []

    def serve(
        self,
        script: ScriptSource | None = None,
        /,
        *,
        transport: Transport | None = None,
        name: str = "main",
        knows_client: bool = True,
        **fields: Any,
    ) -> MockServer:
        """Start a fixture or a script on the case's transport.

        Unless the script says otherwise, it offers only the case's revision, and it notes a breach
        of the protocol and keeps serving. A client that never registers is known to its issuers
        beforehand, unless `knows_client` is false.
        """
        main = self.scene.conditions.login.fit(as_script(script, fields), known=knows_client)
        name = self.mock.free_name(name)
        servers = {key: self._for_case(each, self.mock.free_name(key)) for key, each in main.servers.items()}
        whole = self._for_case(main, name).model_copy(update={"servers": servers})
        server = self.mock.serve(transport or self.transport, whole, name=name)
        fixture = script if isinstance(script, str) else self.scene.fixture
        self.scene.story.served.append(Served(server, main, fixture))
        return server

    def _for_case(self, script: Script, name: str) -> Script:
        defaults = {"revisions": [self.revision], "strict": False}
        unset = {key: value for key, value in defaults.items() if key not in script.model_fields_set}
        return self.scene.markers.mark(script.model_copy(update=unset), name)

    async def change(self, server: MockServer, *, announce: bool = True, **lists: Any) -> None:
        """Give a server other tools, prompts or resources now."""
        offers = self.scene.markers.mark_offers(Offers(**lists), server.name)
        change = {field: getattr(offers, field) for field in offers.model_fields_set}
        await asyncio.wrap_future(server.do({"change": {**change, "announce": announce}}))

    def config(self, server: MockServer, **fields: Any) -> Server:
        """The server as the client's user would configure it. `fields` are those of `messages.Server`."""
        return Server.of(server, **fields)

    def open(
        self,
        *servers: MockServer | Server,
        handlers: Handlers | None = None,
        timeouts: Mapping[str, float | None] | None = None,
        revision: Revision | None = None,
        **fields: Any,
    ) -> Client:
        """Make a client, which begins to connect. `fields` go into each server's configuration."""
        if len(servers) != 1:
            self.needs("multi-server")
        conditions = self.scene.conditions
        short = dict.fromkeys(("request", "call"), self.short_timeout()) if conditions.timed else {}
        connect = Connect(
            servers=[each if isinstance(each, Server) else self.config(each, **fields) for each in servers],
            revision=revision or self.revision,
            timeouts=Timeouts.model_validate({**short, **(timeouts or {})}),
            options=dict(conditions.options),
            handlers=[name for name in get_args(Handler) if name in (handlers or {})],
            extensions=[conditions.extension] if conditions.extension else [],
        )
        self.clients.append(Client(self.scene, connect, handlers or {}))
        return self.clients[-1]

    async def connect(self, *servers: MockServer | Server, **settings: Any) -> Client:
        """`open`, and wait. If connecting fails, the client's first operation raises that error."""
        client = self.open(*servers, **settings)
        await self.scene.watch.result(client.connecting, "`connect`")
        return client

    async def meet(self, script: ScriptSource, /, **settings: Any) -> tuple[MockServer, Client]:
        """`serve` a fixture and `connect` to it."""
        server = self.serve(script)
        return server, await self.connect(server, **settings)

    def start(self, work: Coroutine[Any, Any, Found]) -> asyncio.Task[Found]:
        """Let an operation run while the check goes on."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self.scene.watch.wake())
        self.scene.tasks.append(task)
        return task

    async def until(self, find: Callable[[], Found | None], patience: float | None = None) -> Found | None:
        """What `find` returns once that is true, or None when the client has been quiet for `patience`."""
        return await self.scene.watch.until(find, patience)

    async def glance(self, find: Callable[[], Found | None], length: float = 1) -> Found | None:
        """A short `until`, for what a client does at once or not at all. None must never accuse a client."""
        return await self.until(find, length * max(_SHORTEST_GLANCE, _GLANCE * self.patience))

    async def reached(self, gate: Gate, *unless: asyncio.Future[Any], count: int = 1) -> None:
        """Wait for the client to come to a gate. If it never does, or `unless` ends first: no verdict."""
        await self.until(lambda: gate.arrivals >= count or any(task.done() for task in unless))
        if gate.arrivals < count:
            for task in unless:
                if task.done():
                    task.result()
            raise Unprovoked(f"The client never came to the gate {gate.name!r}.")

    async def sleep(self, seconds: float) -> None:
        """Only for a clock of the client's, such as a token's life. Races are ordered with gates."""
        self.scene.slept += seconds
        await asyncio.sleep(seconds)

    @contextlib.contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Waits that begin in this block are that much more patient, for a timer that the client sits out."""
        self.scene.watch.patience += seconds
        try:
            yield
        finally:
            self.scene.watch.patience -= seconds

    def short_timeout(self) -> float:
        """Seconds for a time-out that the check waits for. If it fires early, the case gets a longer one."""
        return self.scene.shorten_timeout()

    async def restart(self) -> None:
        """End the client's program and start it again with the same HOME. Close the clients first."""
        self.scene.subject.discard()
        await self.scene.subject.ready()
        self.clients.clear()

    def cpu_seconds(self) -> float:
        """The processor time that the client and the processes under it have used."""
        return self.scene.subject.load().seconds

    def free_port(self) -> int:
        """A port that the client can listen on throughout the case."""
        return self.scene.resources.enter_context(free_port())

    def stored_files(self) -> list[Path]:
        """The files that have appeared under HOME in this case. They are removed after it."""
        return self.scene.subject.workspace.stored_files()

    def guard(self, expect_no_leak: Callable[[], None]) -> None:
        """Assertions that nothing has leaked. They run last, so that no hang or error can hide a leak."""
        self.scene.leak_checks.append(expect_no_leak)

    def has(self, feature: str) -> bool:
        return feature in self.declaration.features_in(self.revision)

    def needs(self, *features: str) -> None:
        self.scene.needed.update(features)
        if lacking := [feature for feature in features if not self.has(feature)]:
            self.skip(f"The client does not declare {', '.join(lacking)}.")

    def skip(self, reason: str) -> NoReturn:
        """The client made a legal choice that leaves nothing to judge. The case is `unsupported`."""
        raise Exempt(reason)

    def met(self) -> None:
        """The check has seen in the journal that the client was provoked.

        Otherwise that takes every rule of the script to have fired, save the optional ones.
        """
        self.scene.confirmed = True

    def left_to_caller(self, duty: str) -> None:
        """The suite has done in the client's place what a caller of it would. The result says so."""
        self.scene.left_to_caller.add(duty)

    def declared(self, policy: Policy | str) -> str | None:
        return self.scene.conditions.policies.get(policy if isinstance(policy, str) else policy.name)
