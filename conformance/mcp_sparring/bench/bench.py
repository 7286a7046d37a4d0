"""The bench of one case."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar, get_args

from mcp_sparring.bench.client import Client, Handlers
from mcp_sparring.bench.ports import free_port
from mcp_sparring.bench.watch import Watch
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.driver.driver import Driver
from mcp_sparring.driver.process import AdapterProcess
from mcp_sparring.driver.wire import Connect, Handler, Server, Timeouts
from mcp_sparring.findings import AdapterBroke, NotMet, Stuck, Unsupported
from mcp_sparring_mock import Gate, Mock, MockServer, Script
from mcp_sparring_mock.revisions import MODERN, Revision, Transport
from mcp_sparring_mock.script import ScriptSource, as_script

Found = TypeVar("Found")
#: After a check, how long a close may be quiet before the mock stops to help it along.
_CLOSE_UNAIDED = 0.3
_LONGEST_CLOSE = 5
_WARNINGS_READ = 100_000


class Bench:
    """Everything that it starts ends with the case."""

    def __init__(
        self,
        driver: Driver,
        adapter: AdapterProcess,
        transport: Transport,
        revision: Revision,
        options: Mapping[str, str],
        policies: Mapping[str, str],
    ) -> None:
        self.transport, self.revision, self.modern = transport, revision, revision >= MODERN
        self.hello, self.patience = driver.hello, driver.patience
        self.mock = Mock()
        #: The entries of all its servers.
        self.journal = self.mock.journal
        #: The adapter's HOME, and the certificate that it trusts.
        self.home, self.ca_file = driver.workspace.home, driver.workspace.ca_file
        #: The first fixture that was served.
        self.fixture: str | None = None
        self.clients: list[Client] = []
        #: Set by `met`.
        self.evidence = False
        self._driver, self._options, self._policies = driver, options, policies
        self._watch = Watch(self.mock, adapter, driver.patience)
        self._tasks: list[asyncio.Task[Any]] = []
        self._slept = 0.0
        self._ports = contextlib.ExitStack()

    def serve(
        self, script: ScriptSource | None = None, /, *, transport: Transport | None = None, **fields: Any
    ) -> MockServer:
        """Start a fixture or a script on the case's transport.

        Unless the script says otherwise, it offers only the case's revision, and it notes a breach
        of the protocol and keeps serving.
        """
        if isinstance(script, str):
            self.fixture = self.fixture or script
        name = fields.pop("name", "main")
        main = as_script(script, fields)
        servers = {key: self._for_case(server) for key, server in main.servers.items()}
        return self.mock.serve(transport or self.transport, self._for_case(main, servers=servers), name=name)

    def _for_case(self, script: Script, **update: Any) -> Script:
        defaults = {"revisions": [self.revision], "strict": False}
        return script.model_copy(
            update={k: v for k, v in defaults.items() if k not in script.model_fields_set} | update
        )

    def config(self, server: MockServer, **fields: Any) -> Server:
        """The server as the client's user would configure it. `fields` are those of `wire.Server`."""
        stdio = server.transport == "stdio"
        address = {"command": server.command, "args": server.args} if stdio else {"url": server.url}
        return Server.model_validate(
            {"name": server.name, "transport": server.transport, **address, **fields}
        )

    def open(
        self,
        *servers: MockServer | Server,
        handlers: Handlers | None = None,
        timeouts: Mapping[str, float] | None = None,
        **fields: Any,
    ) -> Client:
        """Make a client, which begins to connect. `fields` go into each server's configuration."""
        if len(servers) != 1:
            self.needs("multi-server")
        connect = Connect(
            servers=[each if isinstance(each, Server) else self.config(each, **fields) for each in servers],
            revision=self.revision,
            timeouts=Timeouts(**(timeouts or {})),
            options=dict(self._options),
            handlers=[name for name in get_args(Handler) if name in (handlers or {})],
        )
        self.clients.append(
            Client(self._driver.new_client_name(), self._watch, self.hello, connect, handlers or {})
        )
        return self.clients[-1]

    async def connect(self, *servers: MockServer | Server, **settings: Any) -> Client:
        """`open`, and wait. If connecting fails, the client's first operation raises that error."""
        client = self.open(*servers, **settings)
        await self._watch.result(client.connecting, "`connect`")
        return client

    async def meet(self, script: ScriptSource, /, **settings: Any) -> tuple[MockServer, Client]:
        """`serve` a fixture and `connect` to it."""
        server = self.serve(script)
        return server, await self.connect(server, **settings)

    def start(self, work: Coroutine[Any, Any, Found]) -> asyncio.Task[Found]:
        """Let an operation run while the check goes on."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._watch.wake())
        self._tasks.append(task)
        return task

    async def until(self, find: Callable[[], Found | None], patience: float | None = None) -> Found | None:
        """What `find` returns once that is true, or None when the client has been quiet for `patience`."""
        return await self._watch.until(find, patience)

    async def reached(self, gate: Gate, *unless: asyncio.Future[Any], count: int = 1) -> None:
        """Wait for the client to come to a gate. If it never does, or `unless` ends first: no verdict."""
        await self.until(lambda: gate.arrivals >= count or any(task.done() for task in unless))
        if gate.arrivals < count:
            for task in unless:
                if task.done():
                    task.result()
            raise NotMet(f"The client never came to the gate {gate.name!r}.")

    async def sleep(self, seconds: float) -> None:
        """Only for a clock of the client's, such as a token's life. Races are ordered with gates."""
        self._slept += seconds
        await asyncio.sleep(seconds)

    @contextlib.contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Waits that begin in this block are that much more patient, for a timer that the client sits out."""
        self._watch.patience += seconds
        try:
            yield
        finally:
            self._watch.patience -= seconds

    async def restart(self) -> None:
        """End the adapter's process and start another with the same HOME. Close the clients first."""
        self._driver.discard()
        self._watch.adapter = await self._driver.adapter()
        self.clients.clear()

    @property
    def adapter(self) -> AdapterProcess:
        return self._watch.adapter

    def free_port(self) -> int:
        """A port that the client can listen on throughout the case."""
        return self._ports.enter_context(free_port())

    def warned(self, text: str) -> bool:
        """Whether the client has written that text on its stderr in this case."""
        return text in self.adapter.stderr(_WARNINGS_READ)

    def stored_files(self) -> list[Path]:
        """The files that have appeared under HOME in this case. They are removed after it."""
        return self._driver.stored_files()

    def hurry(self, patience: float) -> None:
        """Wait less in this case. What is found so must be confirmed with the full patience."""
        self._watch.patience = min(patience, self.patience)

    def has(self, feature: str) -> bool:
        return feature in self.hello.features

    def needs(self, *features: str) -> None:
        if lacking := [feature for feature in features if not self.has(feature)]:
            self.skip(f"The client does not declare {', '.join(lacking)}.")

    def skip(self, reason: str) -> NoReturn:
        """The client made a legal choice that leaves nothing to judge. The case is `unsupported`."""
        raise Unsupported(reason)

    def met(self) -> None:
        """The check has seen in the journal that the client met the stimulus.

        Otherwise that takes every rule of the script to have fired, save the optional ones.
        """
        self.evidence = True

    def declared(self, policy: Policy) -> str | None:
        return self._policies.get(policy.name)

    @property
    def calls(self) -> int:
        return self._watch.calls

    @property
    def waited(self) -> float:
        return self._watch.waited + self._slept + self.mock.delayed

    async def close_clients(self) -> None:
        """Close what the check left open. How a client closes is for the lifecycle checks to judge."""
        await self._end_tasks()
        self.mock.open_gates()
        for client in self.clients:
            if client.closing is None:
                client.begin_close()
        await self._settles(_CLOSE_UNAIDED)

    async def clear(self, *, discard: bool) -> None:
        """Stop the mock, and leave the adapter fit for the next case or else end it."""
        await self._end_tasks()
        self.mock.close()
        if discard or not await self._settles(_CLOSE_UNAIDED):
            self._driver.discard()
        for client in self.clients:
            client.release()
        self._ports.close()
        for file in self.stored_files():
            file.unlink(missing_ok=True)

    async def _end_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _settles(self, patience: float) -> bool:
        # No verdict hangs on this wait, so a client that is still busy is not waited for by count.
        with contextlib.suppress(Stuck, AdapterBroke, TimeoutError):
            async with asyncio.timeout(_LONGEST_CLOSE):
                return bool(await self.until(lambda: all(client.idle for client in self.clients), patience))
        return False
