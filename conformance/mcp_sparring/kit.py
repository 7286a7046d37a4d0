"""The Python kit: turns a class with four async methods into an adapter.

It needs only the standard library, so it runs in any client's environment, as
`python kit.py module:Class` or `python kit.py path/to/file.py:Class`.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import gc
import importlib.util
import inspect
import itertools
import json
import logging
import os
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]

_LIST_KEYS = {f"list_{key}": key for key in ("tools", "prompts", "resources")}
_LIST_KEYS["list_resource_templates"] = "resourceTemplates"
_FEATURE_OF_METHOD = {
    "list_prompts": "prompts",
    "list_resources": "resources",
    "list_resource_templates": "resource-templates",
    "status": "status",
    "subscribe": "subscriptions",
    "validate_arguments": "validate",
}
_OPERATIONS = {*_LIST_KEYS, *_FEATURE_OF_METHOD, "call_tool", "get_prompt", "read_resource", "manage"}
_SLIPS = (AttributeError, ImportError, NameError, TypeError)
_PACKAGE = Path(__file__).resolve().parent
_LONGEST_LOG = 20_000
_Job = tuple[Callable[[], Awaitable[Any]], "asyncio.Future[Any]"]
_current: contextvars.ContextVar[Adapter] = contextvars.ContextVar("adapter")
_ask_numbers = itertools.count(1)


@dataclass
class Server:
    """One server to connect to: `command` and `args` for stdio, `url` for the others."""

    name: str
    transport: str
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    bearer: str | None = None
    api_key: Json | None = None
    oauth: Json | None = None
    prefix: str | None = None
    enabled: bool = True
    start: str | None = None

    @classmethod
    def parse(cls, data: Json) -> Server:
        return cls(**{known.name: data[known.name] for known in fields(cls) if known.name in data})


@dataclass
class Config:
    """The parameters of `connect`."""

    servers: list[Server]
    revision: str
    timeouts: dict[str, float]
    options: dict[str, str]
    handlers: list[str]

    @property
    def server(self) -> Server:
        """The only server, for a client without `multi-server`."""
        return self.servers[0]

    @property
    def timeout(self) -> float:
        """Seconds that the client should allow a request."""
        return self.timeouts["request"]


def choice(description: str, default: str, *others: str) -> Json:
    """An entry of `Adapter.options` with a fixed set of values."""
    return {"description": description, "default": default, "values": [default, *others]}


class Unsupported(Exception):
    """Raise it when the client has no way to do what the driver asks."""


class Refused(Exception):
    """`ask` raises it when the driver wants the client's callback to fail."""


class Adapter:
    """Subclass it and write `connect(config)`, `list_tools()`, `call_tool(name, arguments)` and `close()`.

    The kit makes one instance for each client. A method gets those of the operation's parameters
    that it names, and returns JSON values or pydantic models in the shapes of MCP.
    """

    name: str = ""
    version: str = "unknown"
    transports: Sequence[str] = ("stdio", "http")
    revisions: Sequence[str] = ("2025-11-25",)
    features: Sequence[str] = ()
    options: Mapping[str, Json] = {}
    policies: Mapping[str, str] = {}
    #: The client's own `logging` loggers. What they write becomes `log` events.
    loggers: Sequence[str] = ()

    #: For contexts that `connect` enters. The default `close` leaves them, in the same task.
    stack: contextlib.AsyncExitStack
    _host: _Host
    _client: str

    async def close(self) -> None:
        await self.stack.aclose()

    def emit(self, event: str, params: Any) -> None:
        """Tell the driver what the client told its caller. Any thread may call it."""
        if self._client in self._host.connections:
            self._host.write({"event": event, "client": self._client, "params": params})

    async def ask(self, event: str, params: Any) -> Json:
        """Let the driver answer a callback of the client. Any loop may await it."""
        number = next(_ask_numbers)
        answered = self._host.asks[number] = concurrent.futures.Future()
        self._host.write({"event": event, "client": self._client, "params": params, "ask": number})
        answer = await asyncio.wrap_future(answered)
        if "error" in answer:
            raise Refused(answer["error"])
        return dict(answer["result"])

    async def in_connect_task(self, job: Callable[[], Awaitable[Any]]) -> Any:
        """From an operation, run `job` in the task of `connect` and `close`, to enter or leave a context."""
        return await self._host.connections[self._client].run_as_owner(job)


class _LogEvents(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)[:_LONGEST_LOG]
        if adapter := _current.get(None):
            adapter.emit("log", {"text": text})
        # Having a handler ends logging's own printing, which a failure's report shows.
        if record.levelno >= logging.WARNING:
            print(text, file=sys.stderr)


def _plain(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        raise TypeError(f"the adapter returned a {type(value).__name__}, which is not JSON")
    # A caller sees a field's default, such as `isError`, but None stands for null only where it was set.
    nulls = {name for name in value.model_fields_set if getattr(value, name, "") is None}
    dump = value.model_dump
    return {**dump(mode="json", by_alias=True, exclude_none=True), **dump(by_alias=True, include=nulls)}


def _failure(error: BaseException, adapter_file: str) -> Json:
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    ours = files and (files[-1] == adapter_file or Path(files[-1]).is_relative_to(_PACKAGE))
    kind = "client"
    if isinstance(error, Unsupported):
        kind = "unsupported"
    elif isinstance(error, _SLIPS) and ours:
        kind = "adapter"
        traceback.print_exception(error)
    message = str(error) or repr(error)
    if error.__cause__ and str(error.__cause__) not in message:
        message += f" (caused by {error.__cause__!r})"
    codes = [getattr(getattr(each, "error", each), "code", None) for each in (error, error.__cause__)]
    code = next((code for code in codes if isinstance(code, int)), None)
    return {"kind": kind, "type": type(error).__name__, "message": message, "code": code}


class _Connection:
    """One client. It opens and closes in one task, as anyio's cancel scopes demand."""

    def __init__(self, adapter: Adapter, config: Config) -> None:
        self.adapter = adapter
        self.opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.operations: set[asyncio.Task[Any]] = set()
        self.collapse: BaseException | None = None
        self._jobs: asyncio.Queue[_Job | None] = asyncio.Queue()
        self._closing = self._closed = False
        self._owner = asyncio.create_task(self._live(config))

    async def _live(self, config: Config) -> BaseException | None:
        _current.set(self.adapter)
        try:
            await self.adapter.connect(config)  # type: ignore[attr-defined]
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError):
                # A task group that fails cancels its host, and tells why only when it is left.
                error = await self._shut() or error
            self.opened.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
        else:
            self.opened.set_result(None)
        try:
            while queued := await self._jobs.get():
                job, done = queued
                try:
                    done.set_result(await job())
                except Exception as error:
                    done.set_exception(error)
        except asyncio.CancelledError as error:
            # The client's caller would be inside its context, and so would get the same error.
            self.collapse = await self._shut() or error
            for operation in self.operations:
                operation.cancel()
        return await self._shut()

    async def _shut(self) -> BaseException | None:
        try:
            if not self._closed:
                self._closed = True
                await self.adapter.close()
        except BaseException as error:
            return error
        return None

    def give_up_opening(self) -> None:
        # A task that is cancelled before its first step never runs, and `connect` would get no response.
        self._owner.get_loop().call_soon(lambda: self.opened.done() or self._owner.cancel())

    async def run_as_owner(self, job: Callable[[], Awaitable[Any]]) -> Any:
        if self._closing:
            return await job()
        done = self._owner.get_loop().create_future()
        self._jobs.put_nowait((job, done))
        return await asyncio.shield(done)

    async def close(self) -> None:
        again, self._closing = self._closing, True
        self._jobs.put_nowait(None)
        if "concurrent-close" in self.adapter.features and (again or not self.opened.done()):
            self._closed = True
            await asyncio.sleep(0)  # so that `connect` has begun
            await self.adapter.close()
        elif again:
            await asyncio.shield(self._owner)
            await self.adapter.close()
        else:
            self.give_up_opening()
            if error := await asyncio.shield(self._owner):
                raise error

    async def operate(self, op: str, params: Json) -> Any:
        if not (method := getattr(self.adapter, op, None)):
            raise Unsupported(f"the adapter has no {op}")
        if self.collapse:
            raise self.collapse
        if "config" in params:
            params = {**params, "config": Server.parse(params["config"])}
        named = inspect.signature(method).parameters
        wanted = [name for name, its in named.items() if name in params or its.default is its.empty]
        task: Any = asyncio.current_task()
        self.operations.add(task)
        _current.set(self.adapter)
        try:
            result = await method(**{name: params.get(name) for name in wanted})
        except asyncio.CancelledError:
            if self.collapse:
                raise self.collapse from None
            raise
        finally:
            self.operations.discard(task)
        return {_LIST_KEYS[op]: result} if isinstance(result, list) and op in _LIST_KEYS else result


class _Host:
    """Speaks the adapter protocol for one adapter class."""

    def __init__(self, adapter: type[Adapter], output: BinaryIO) -> None:
        self._adapter = adapter
        self._file = inspect.getfile(adapter)
        self._output = output
        self._writing = threading.Lock()
        self.connections: dict[str, _Connection] = {}
        self._running: dict[int, Callable[[], object]] = {}
        self._cancelled: set[int] = set()
        self.asks: dict[int, concurrent.futures.Future[Json]] = {}

    def write(self, message: Json) -> None:
        line = json.dumps(message, default=_plain).encode() + b"\n"
        with self._writing:
            self._output.write(line)
            self._output.flush()

    def accept(self, request: Json) -> None:
        self._running[request["id"]] = asyncio.create_task(self._respond(request)).cancel

    async def _respond(self, request: Json) -> None:
        number = request["id"]
        try:
            response: Json = {"result": await self._perform(request) or {}}
        except BaseException as error:
            response = {"error": _failure(error, self._file)}
            if number in self._cancelled:
                response["error"]["kind"] = "cancelled"
        del self._running[number]
        try:
            self.write({"id": number, **response})
        except Exception as error:
            self.write({"id": number, "error": {**_failure(error, self._file), "kind": "adapter"}})

    async def _perform(self, request: Json) -> Any:
        op, client, params = request["op"], request.get("client", ""), request.get("params", {})
        if op == "hello":
            return _hello(self._adapter)
        if op == "cancel":
            if give_up := self._running.get(params["id"]):
                self._cancelled.add(params["id"])
                give_up()
        elif op == "answer":
            if (waiting := self.asks.pop(params["ask"], None)) and waiting.set_running_or_notify_cancel():
                waiting.set_result(params)
        elif op == "connect":
            adapter = self._adapter()
            adapter.stack, adapter._host, adapter._client = contextlib.AsyncExitStack(), self, client
            connection = self.connections[client] = _Connection(adapter, _config(adapter, params))
            self._running[request["id"]] = connection.give_up_opening
            await connection.opened
        elif op == "release":
            self.connections.pop(client, None)
        elif op == "close":
            await self.connections[client].close()
        elif op in _OPERATIONS:
            return await self.connections[client].operate(op, params)
        elif op != "ping":
            raise Unsupported(f"the adapter has no {op}")
        return None


def _config(adapter: Adapter, params: Json) -> Config:
    servers = [Server.parse(server) for server in params["servers"]]
    options = {name: option.get("default", "") for name, option in adapter.options.items()}
    options.update(params.get("options", {}))
    return Config(servers, params["revision"], params["timeouts"], options, params.get("handlers", []))


def _hello(adapter: Any) -> Json:
    features = {feature for method, feature in _FEATURE_OF_METHOD.items() if hasattr(adapter, method)}
    if "cursor" in inspect.signature(adapter.list_tools).parameters:
        features.add("caller-pages")
    features.update(adapter.features, ["logs"] if adapter.loggers else [])
    keys = ("version", "transports", "revisions", "options", "policies")
    declared = {key: getattr(adapter, key) for key in keys}
    return {"protocol": 1, "name": adapter.name or adapter.__name__, "features": sorted(features), **declared}


def _import(name: str, path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load(target: str) -> type[Adapter]:
    place, _, name = target.rpartition(":")
    if place.endswith(".py"):
        sys.path.append(str(Path(place).parent))
        module = _import("sparring_adapter", Path(place))
    else:
        module = importlib.import_module(place)
    adapter = getattr(module, name, None)
    if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
        sys.exit(f"{place} has no class {name} that extends mcp_sparring.kit.Adapter")
    for method in ("connect", "list_tools", "call_tool", "close"):
        if not inspect.iscoroutinefunction(getattr(adapter, method, None)):
            sys.exit(f"{name} needs `async def {method}`")
    return adapter


def serve(target: str) -> None:
    """Be the adapter `module:Class` or `file.py:Class` until stdin ends."""
    # Clients print, and their children inherit descriptors: the protocol gets private ones.
    requests, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    adapter = _load(target)
    for logger in map(logging.getLogger, adapter.loggers):
        logger.setLevel(logging.DEBUG)
        logger.handlers, logger.propagate = [_LogEvents()], False
    # A full collection over a framework's imports stalls a case for a good part of a second.
    gc.freeze()
    host, loop = _Host(adapter, output), asyncio.new_event_loop()

    def read() -> None:
        try:
            for line in filter(bytes.strip, requests):
                loop.call_soon_threadsafe(host.accept, json.loads(line))
        except ValueError as error:
            print(f"A request is not JSON: {error}", file=sys.stderr)
            os._exit(2)
        os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    asyncio.set_event_loop(loop)
    loop.run_forever()


if __name__ == "__main__":
    # The client's environment need not hold mcp-sparring, and must not see its modules as top-level ones.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _PACKAGE]
    _import("mcp_sparring", _PACKAGE / "__init__.py")
    importlib.import_module("mcp_sparring.kit").serve(sys.argv[1])
