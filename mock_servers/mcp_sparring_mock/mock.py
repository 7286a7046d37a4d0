"""The mock: it starts servers on a thread and loop of its own, so that a test that blocks cannot stall it."""

import asyncio
import shlex
import sys
import tempfile
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from pathlib import Path
from ssl import SSLContext
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar

from mcp_sparring_mock.backend import Backend
from mcp_sparring_mock.gates import Gate
from mcp_sparring_mock.history import History
from mcp_sparring_mock.journal import Journal
from mcp_sparring_mock.placeholders import Address
from mcp_sparring_mock.protocol.answers import ScriptBackend
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.script import ScriptSource, as_script
from mcp_sparring_mock.server import MockServer
from mcp_sparring_mock.shared import Shared
from mcp_sparring_mock.transports.ports import listen
from mcp_sparring_mock.transports.stdio import StdioServer

if TYPE_CHECKING:
    from mcp_sparring_mock.model.endpoint import MockModel, ModelSource
    from mcp_sparring_mock.oauth.guard import Guard
    from mcp_sparring_mock.transports.http_front import HttpFront
    from mcp_sparring_mock.transports.intake import Intake
    from mcp_sparring_mock.transports.listener import Connections, Listener
    from mcp_sparring_mock.upstream.target import Upstream

Done = TypeVar("Done")
#: How long `close` waits for a handler that blocks the mock's thread.
_STOP_TIMEOUT = 10


class Mock:
    """Use it as a context manager, or call `close`.

    Each way to start a server takes a script, a fixture's name or a file, and fields of a script
    as keyword arguments, which replace its own.
    """

    def __init__(self, *, gates_open_after: float | None = None) -> None:
        self._shared = Shared(gates_open_after)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._authority: IO[bytes] | None = None
        self._intake: Intake | None = None
        self._connections: Connections = {}
        self._models: list[Listener] = []
        self.servers: list[MockServer] = []
        #: The entries of all its servers.
        self.journal = Journal(self._shared.record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()
        if kind is None:
            self.raise_errors()

    def stdio(self, script: ScriptSource | None = None, /, **fields: Any) -> MockServer:
        return self.serve("stdio", script, **fields)

    def http(self, script: ScriptSource | None = None, /, **fields: Any) -> MockServer:
        """Streamable HTTP."""
        return self.serve("http", script, **fields)

    def sse(self, script: ScriptSource | None = None, /, **fields: Any) -> MockServer:
        """HTTP+SSE, the transport of 2024-11-05."""
        return self.serve("sse", script, **fields)

    def serve(
        self,
        transport: Transport,
        script: ScriptSource | None = None,
        /,
        *,
        name: str = "main",
        host: str = "127.0.0.1",
        port: int = 0,
        upstream: "Upstream | str | Sequence[str] | None" = None,
        **fields: Any,
    ) -> MockServer:
        """Start a script's servers and return the first, which listens on `host` and `port`.

        An `upstream`, a URL or a command, is a real server that answers what the rules let through.
        """
        main = as_script(script, fields)
        if upstream is not None:
            from mcp_sparring_mock.upstream.target import Upstream

            upstream = upstream if isinstance(upstream, Upstream) else Upstream.named(upstream)
            main = upstream.fronted_by(main)
        parts = {"main": main, **main.servers}
        addresses = {key: Address() for key in parts}
        guards: dict[str, Guard] = {}
        servers = {}
        for key, part in parts.items():
            first = key == "main"
            carried_by = transport if first else part.transport or transport
            free_name = self.free_name(name if first else key)
            state = ServerState(free_name, part, carried_by, self._shared, key, addresses)
            servers[key] = self._start(state, guards, host, port if first else 0, upstream if first else None)
            self.servers.append(servers[key])
        for key, server in servers.items():
            server.servers = {other: servers[other] for other in servers if other != key}
        return servers["main"]

    def keep_history(self) -> History:
        """Note from now on what is needed to write its servers as scripts."""
        self._shared.history = History()
        return self._shared.history

    def model(self, script: "ModelSource" = (), /, *, port: int = 0) -> "MockModel":
        """Start a model's API, from a list of turns, a file, or a function that answers each request."""
        from mcp_sparring_mock.model.endpoint import start_model

        model, listener = self.submit(start_model(script, self._shared.errors, port)).result()
        self._models.append(listener)
        return model

    def gate(self, name: str) -> Gate:
        return self._shared.gate(name)

    def open_gates(self) -> None:
        for gate in list(self._shared.gates.values()):
            gate.open()

    @property
    def ca_file(self) -> str:
        """The certificate that a client must trust for `tls`. The file lasts until `close`."""
        if self._authority is None:
            from mcp_sparring_mock.transports.tls import authority_pem

            self._authority = tempfile.NamedTemporaryFile(prefix="mcp-sparring-", suffix=".pem")  # noqa: SIM115
            self._authority.write(authority_pem())
            self._authority.flush()
        return self._authority.name

    @property
    def browser(self) -> str:
        """A value for the `BROWSER` variable: a headless browser that completes a login."""
        return shlex.join([sys.executable, "-I", "-S", str(Path(__file__).parent / "oauth/browser.py"), "%s"])

    @property
    def holding(self) -> bool:
        """Whether a gate or a delay keeps a client waiting at the moment."""
        return bool(self._shared.delays) or any(gate.holding for gate in list(self._shared.gates.values()))

    @property
    def delayed(self) -> float:
        """The seconds that `delay` actions have taken."""
        return self._shared.delayed

    def raise_errors(self) -> None:
        """Raise the first exception that a handler has raised since the last call, if there is one."""
        if errors := self._shared.errors[:]:
            self._shared.errors.clear()
            raise errors[0]

    def assert_rules_fired(self) -> None:
        """Fail if a rule that is not `optional` has never fired, or could not act on its transport."""
        if unplayed := [f"{server.name}: {each}" for server in self.servers for each in server.unplayed()]:
            raise AssertionError("The script was not played in full:\n  " + "\n  ".join(unplayed))

    def close(self) -> None:
        """Drop every connection, which also ends every stdio process."""
        if self._authority:
            self._authority.close()
        if self._loop:
            loop, self._loop = self._loop, None
            loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join(_STOP_TIMEOUT)

    def submit(self, work: Coroutine[Any, Any, Done]) -> Future[Done]:
        """Run a coroutine on the mock's loop."""
        if self._loop is None:
            self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
            self._thread = threading.Thread(target=self._run, args=[self._loop], name="mcp-mock", daemon=True)
            self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def next_turn(self) -> Future[None]:
        """Done once the mock's loop has finished what it is at, and at once if it does not run."""
        if self._loop:
            return self.submit(asyncio.sleep(0))
        idle = Future[None]()
        idle.set_result(None)
        return idle

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        async def live() -> None:
            await self._stopping.wait()
            for server in self.servers:
                server.halt()
            for listener in self._models:
                listener.stop()
            await asyncio.sleep(0)

        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(live())

    def free_name(self, name: str) -> str:
        """What the next server that asks for this name is called: a name in use gets a number."""
        taken = {server.name for server in self.servers}
        names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(taken) + 2))
        return next(free for free in names if free not in taken)

    def _start(
        self,
        state: ServerState,
        guards: "dict[str, Guard]",
        address: str,
        port: int,
        upstream: "Upstream | None",
    ) -> MockServer:
        running: StdioServer | Listener
        state.backend = _backend(state, upstream)
        if state.transport == "stdio":
            running = StdioServer(state)
            server = MockServer(state, self.submit, stdio=running, upstream=upstream)
        else:
            # Not at the top, so that `serve --stdio` starts without uvicorn and the OAuth server.
            from mcp_sparring_mock.transports import hosts, http, intake, listener

            listening = listen(address, port)
            origin, tls = self._publish(state, address, listening.getsockname()[1])
            public = not hosts.is_loopback(listening.getsockname()[0])
            self._intake = self._intake or intake.Intake()
            app: HttpFront
            if upstream and upstream.url:
                from mcp_sparring_mock.upstream.proxy import HttpProxy

                app = state.backend = HttpProxy(state, origin, guards, self._intake, upstream, public=public)
            else:
                app = http.HttpServer(state, origin, guards, self._intake, public=public)
            running = listener.Listener(app, listening, tls, self._shared.record.touch, self._connections)
            server = MockServer(
                state, self.submit, oauth=app.guard.controls, listener=running, upstream=upstream
            )
        self.submit(running.start()).result()
        return server

    def _publish(self, state: ServerState, address: str, port: int) -> tuple[str, SSLContext | None]:
        """The origin that clients are told, and how the server speaks TLS if it does."""
        settings, tls = state.script.http, None
        named = settings.host if address == "127.0.0.1" else address
        if settings.tls:
            from mcp_sparring_mock.transports.tls import server_context

            tls = server_context(named, settings.certificate)
        return f"{'https' if tls else 'http'}://{f'[{named}]' if ':' in named else named}:{port}", tls


def _backend(state: ServerState, upstream: "Upstream | None") -> Backend:
    """Over HTTP, a real server that has a URL is served by `HttpProxy` alone."""
    if upstream and upstream.command:
        from mcp_sparring_mock.upstream.command import CommandBackend

        return CommandBackend(state, upstream)
    if upstream and state.transport == "stdio":
        from mcp_sparring_mock.upstream.bridge import UrlBackend

        return UrlBackend(state, upstream)
    return ScriptBackend(state)
