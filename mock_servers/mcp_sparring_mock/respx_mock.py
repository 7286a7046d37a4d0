"""A mock whose servers answer at any URL, for clients of httpx and httpx2 in the same process.

respx decides which requests go on, and the connection of each is then diverted to the mock's loopback port.
So streams, time-outs and faults below HTTP behave as they do over a network. Only TLS is left out.

respx does not document `HTTPCoreMocker` or how its routers take turns. Only this module uses them, and
pyproject.toml bounds respx to the releases that tests/mock/test_respx.py has passed with.
"""

import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import httpx
from respx import MockRouter, Route, Router
from respx.mocks import HTTPCoreMocker
from respx.models import AllMockedAssertionError, PassThrough

from mcp_sparring_mock.mock import Mock
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.script import ScriptError, ScriptSource, as_script
from mcp_sparring_mock.script.model import Http, Script
from mcp_sparring_mock.script.problems import checked, nearest
from mcp_sparring_mock.server import MockServer

_CORES = [name for name in ("httpcore", "httpcore2") if find_spec(name)]
_POOLS = ("ConnectionPool", "AsyncConnectionPool")
_PROXIES = ("HTTPProxy", "AsyncHTTPProxy")


class _BothCores(HTTPCoreMocker):
    name = "mcp-sparring"
    targets = [f"{core}.{pool}" for core in _CORES for pool in _POOLS]
    # The usual mocker replaces these classes' inherited methods with its own.
    targets += [f"httpcore.{proxy}" for proxy in _PROXIES]

    @classmethod
    def mock(cls, spec: Any) -> Any:
        """respx would skip a method that its usual mocker has already replaced."""

        def handle_request(self: Any, request: Any) -> Any:
            return spec(self, request)

        async def handle_async_request(self: Any, request: Any) -> Any:
            return await spec(self, request)

        fresh = handle_async_request if inspect.iscoroutinefunction(spec) else handle_request
        return super().mock(fresh)  # type: ignore[no-untyped-call]


class _Through(Router):
    """First among the routers of respx's usual mocker, which gets only what `_Router` has let through."""

    def handler(self, request: httpx.Request) -> httpx.Response:
        raise PassThrough("It has been routed.", request=request, origin=Route())

    async def async_handler(self, request: httpx.Request) -> httpx.Response:
        return self.handler(request)


class _Router(MockRouter):
    """What it has no route for goes to the project's own routers, such as `respx_mock`."""

    def __init__(self, mock: "RespxMock") -> None:
        super().__init__(assert_all_called=False, assert_all_mocked=True, using=_BothCores.name)
        self._mock = mock

    def handler(self, request: httpx.Request) -> httpx.Response:
        for router in self._in_turn():
            with suppress(AllMockedAssertionError):
                return Router.handler(router, request)
        raise self._mock.escaped(f"{request.method} {request.url}")

    async def async_handler(self, request: httpx.Request) -> httpx.Response:
        for router in self._in_turn():
            with suppress(AllMockedAssertionError):
                return await Router.async_handler(router, request)
        raise self._mock.escaped(f"{request.method} {request.url}")

    def _in_turn(self) -> list[Router]:
        return [self, *(router for router in HTTPCoreMocker.routers if not isinstance(router, _Through))]


class RespxMock(Mock):
    """Until it is closed, a request that neither a server nor a route of `router` takes is refused.

    The refusal also counts as a handler's error, so it fails the test even if the client swallows it.
    """

    def __init__(self, *, gates_open_after: float | None = None) -> None:
        super().__init__(gates_open_after=gates_open_after)
        #: For routes of your own, and the history of calls.
        self.router: MockRouter = _Router(self)
        self._urls: dict[str, httpx.URL] = {}
        self._ports: dict[tuple[str, int], int] = {}
        self._patches = ExitStack()
        # The usual mocker starts first and stops last, whenever the project's routers come and go.
        HTTPCoreMocker.routers.insert(0, through := _Through())
        HTTPCoreMocker.start()
        self._patches.callback(HTTPCoreMocker.stop)
        self._patches.callback(HTTPCoreMocker.unregister, through)
        self._patches.enter_context(self.router)
        self._patches.enter_context(patch.dict(os.environ, no_proxy="*", NO_PROXY="*"))
        for core in _CORES:
            self._divert(core)

    def serve(
        self,
        transport: Transport,
        script: ScriptSource | None = None,
        /,
        *,
        url: str | None = None,
        urls: Mapping[str, str] | None = None,
        name: str = "main",
        host: str = "127.0.0.1",
        port: int = 0,
        upstream: Any = None,
        **fields: Any,
    ) -> MockServer:
        """Serve the first server at `url`, and those of `servers` at `urls`, by default `https://NAME.example`."""
        if upstream is not None:
            raise ScriptError(
                "`mcp_respx` lets no request leave the test. For an `upstream`, use `mcp_mock`."
            )
        main = as_script(script, fields)
        given = {**(urls or {}), **({"main": url} if url else {})}
        parts = {"main": main, **main.servers}
        for key in given.keys() - parts.keys():
            raise ScriptError(
                f"`urls` names {key!r}, which is no server of the script. {nearest(key, parts)}"
            )
        self._urls = {key: _parsed(text) for key, text in given.items()}
        parts = {key: _at(part, self._urls.get(key)) for key, part in parts.items()}
        main = parts.pop("main").changed(servers=parts)
        return super().serve(transport, main, name=name, port=port)

    def close(self) -> None:
        super().close()
        self._patches.close()

    def escaped(self, what: str) -> AssertionError:
        served = ", ".join(server.origin for server in self.servers if server.origin) or "nothing"
        error = AssertionError(f"{what} would have left the test. The mock serves {served}.")
        self._shared.errors.append(error)
        return error

    def _publish(self, state: ServerState, address: str, port: int) -> tuple[str, None]:
        url = self._urls.get(state.key) or httpx.URL(f"https://{state.name.replace('_', '-')}.example")
        place = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        origin = f"{url.scheme}://{url.netloc.decode()}"
        if place in self._ports:
            raise ScriptError(f"Two servers are at {origin}. Give one of them another host, scheme or port.")
        self._ports[place] = port
        self.router.route(scheme=url.scheme, host=url.host, port=place[1]).pass_through()
        return origin, None

    def _divert(self, core: str) -> None:
        module = import_module(core)
        for name in _PROXIES:
            self._patches.enter_context(
                patch.object(getattr(module, name), "create_connection", self._proxied)
            )
        for name in ("SyncBackend", "AnyIOBackend", "TrioBackend"):
            backend = getattr(module, name)
            # Without its library, a backend is an empty class.
            if connect := getattr(backend, "connect_tcp", None):
                divert = self._diverted if name == "SyncBackend" else self._diverted_async
                self._patches.enter_context(patch.object(backend, "connect_tcp", divert(connect)))

    def _proxied(self, origin: Any) -> None:
        raise self.escaped(f"A connection to {origin} through a proxy")

    def _loopback(self, host: str, port: int) -> tuple[str, int]:
        if (host, port) not in self._ports:
            raise self.escaped(f"A connection to {host} port {port}")
        return "127.0.0.1", self._ports[host, port]

    def _diverted(self, connect_tcp: Callable[..., Any]) -> Callable[..., Any]:
        def connect(backend: Any, host: str, port: int, timeout: float | None = None, **_: Any) -> Any:
            stream = connect_tcp(backend, *self._loopback(host, port), timeout)
            stream.start_tls = lambda *_, **__: stream
            return stream

        return connect

    def _diverted_async(self, connect_tcp: Callable[..., Any]) -> Callable[..., Any]:
        async def connect(backend: Any, host: str, port: int, timeout: float | None = None, **_: Any) -> Any:
            async def start_tls(*_: Any, **__: Any) -> Any:
                return stream

            stream = await connect_tcp(backend, *self._loopback(host, port), timeout)
            stream.start_tls = start_tls
            return stream

        return connect


def _parsed(text: str) -> httpx.URL:
    url = httpx.URL(text)
    if url.scheme not in ("http", "https") or not url.host or url.query or url.userinfo:
        raise ScriptError(
            f"A server needs a URL such as https://example.com/mcp, with no query, not {text!r}."
        )
    return url


def _at(script: Script, url: httpx.URL | None) -> Script:
    """A URL with no path leaves the script's own."""
    if url is None or not str(url).partition(url.netloc.decode())[2]:
        return script
    return script.changed(http=checked(Http, script.http.model_dump(exclude_unset=True) | {"path": url.path}))
