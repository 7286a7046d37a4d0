"""Runs a class of the Python kit as an adapter: it speaks the protocol, and owns each client's task."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import gc
import importlib.util
import inspect
import json
import logging
import os
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, BinaryIO

from mcp_sparring.kit import Adapter, Config, Json, Server, Unsupported, forking, traces

_LIST_KEYS = {f"list_{key}": key for key in ("tools", "prompts", "resources", "skills")}
_LIST_KEYS["list_resource_templates"] = "resourceTemplates"
_FEATURE_OF_METHOD = {
    "list_prompts": "prompts",
    "list_resources": "resources",
    "list_resource_templates": "resource-templates",
    "status": "status",
    "subscribe": "subscriptions",
    "validate_arguments": "validate",
}
#: Each operation that is a method, with the parameters that the method may name.
OPERATIONS = {
    **dict.fromkeys(_LIST_KEYS, ("cursor",)),
    "list_tools": ("cursor", "form"),
    "call_tool": ("name", "arguments", "server", "progress", "meta"),
    "get_prompt": ("name", "arguments"),
    "read_resource": ("uri",),
    "list_skills": (),
    "read_skill": ("uri", "path"),
    "validate_arguments": ("name", "arguments"),
    "subscribe": ("subscription", "notifications"),
    "status": (),
    "manage": ("action", "server", "config"),
}
_SLIPS = (AttributeError, ImportError, NameError, TypeError)
_PACKAGE = Path(__file__).resolve().parents[1]
_LONGEST_LOG = 20_000
_Job = tuple[Callable[[], Awaitable[Any]], "asyncio.Future[Any]"]
_current: contextvars.ContextVar[Adapter] = contextvars.ContextVar("adapter")


class _LogEvents(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)[:_LONGEST_LOG]
        if adapter := _current.get(None):
            adapter.emit("log", {"text": text, "level": record.levelname.lower()})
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


def _print_slip(error: BaseException) -> None:
    """The traceback, from where it enters the adapter."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__", "").startswith((__name__, "importlib")):
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace)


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
        _print_slip(error)
    message = str(error) or repr(error)
    if error.__cause__ and str(error.__cause__) not in message:
        message += f" (caused by {error.__cause__!r})"
    codes = [getattr(getattr(each, "error", each), "code", None) for each in (error, error.__cause__)]
    code = next((code for code in codes if isinstance(code, int)), None)
    named = {"type": type(error).__name__, "causes": [type(cause).__name__ for cause in _causes(error)]}
    details = traces.details_of([error, *_causes(error)])
    return {"kind": kind, **named, "message": message, "code": code, "details": details}


def _causes(error: BaseException) -> list[BaseException]:
    found: list[BaseException] = []
    while error.__cause__ and error.__cause__ not in found:
        found.append(error := error.__cause__)
    return found


class _Connection:
    """One client. It opens and closes in one task, as anyio's cancel scopes demand."""

    def __init__(self, adapter: Adapter, config: Config) -> None:
        self.adapter = adapter
        self.opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.operations: set[asyncio.Task[Any]] = set()
        self.collapse: BaseException | None = None
        self._jobs: asyncio.Queue[_Job | None] = asyncio.Queue()
        self._closing = self._closed = False
        self.earlier_tasks = asyncio.all_tasks()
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
            self._closed |= not again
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
        if params.get("edit"):
            own, result = result, json.loads(json.dumps(result, default=_plain))
            traces.edit(own)
        return {_LIST_KEYS[op]: result} if isinstance(result, list) and op in _LIST_KEYS else result


class Host:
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
        elif op == "leftovers":
            return {op: traces.names_of(asyncio.all_tasks() - self.connections[client].earlier_tasks)}
        elif op in OPERATIONS:
            return await self.connections[client].operate(op, params)
        elif op != "ping":
            raise Unsupported(f"the adapter has no {op}")
        return None


def _config(adapter: Adapter, params: Json) -> Config:
    servers = [Server.parse(server) for server in params["servers"]]
    options = {name: option.get("default", "") for name, option in adapter.options.items()}
    options.update(params.get("options", {}))
    switched_on = params.get("handlers", []), params.get("extensions", [])
    return Config(servers, params["revision"], params["timeouts"], options, *switched_on)


def _hello(adapter: Any) -> Json:
    features = {feature for method, feature in _FEATURE_OF_METHOD.items() if hasattr(adapter, method)}
    if "cursor" in inspect.signature(adapter.list_tools).parameters:
        features.add("caller-pages")
    features.update(adapter.features, ["caller-edits", "leftovers"], ["logs"] if adapter.loggers else [])
    keys = ["version", "transports", "revisions", "features_not_in", "lacks", "duties"]
    keys += ["default_timeout", "options", "policies"]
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
    for method in ("connect", "close", *OPERATIONS):
        function = getattr(adapter, method, None)
        if not (function or method in ("connect", "list_tools", "call_tool")):
            continue
        if not inspect.iscoroutinefunction(function):
            sys.exit(f"{name} needs `async def {method}`")
        # It would get None, and the client would be blamed for what comes of that.
        for its in list(inspect.signature(function).parameters.values())[1:]:
            if its.default is its.empty and its.name not in (known := OPERATIONS.get(method, [its.name])):
                choice = ", ".join(known) or "none"
                sys.exit(
                    f"{name}.{method} has the parameter `{its.name}`. The kit passes, by name: {choice}."
                )
    return adapter


def _take_streams() -> tuple[int, int]:
    """Clients print, and their children inherit descriptors: the protocol gets private ones."""
    private = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return private


def serve(target: str, *, forks: bool = False) -> None:
    """Be the adapter `module:Class` or `file.py:Class` until stdin ends.

    With `forks`, stdin is the socket of a fork server, and each copy is that adapter.
    """
    inlet, outlet = _take_streams()
    gc.disable()
    try:
        adapter = _load(target)
    except Exception as error:
        _print_slip(error)
        sys.exit(1)
    for logger in map(logging.getLogger, adapter.loggers):
        logger.setLevel(logging.DEBUG)
        logger.handlers, logger.propagate = [_LogEvents()], False
    # A full collection over a framework's imports stalls a case for a good part of a second.
    gc.freeze()
    if forks:
        forking.serve_forks(socket.socket(fileno=inlet), outlet)
        inlet, outlet = _take_streams()
        tempfile.tempdir = None
    gc.enable()
    requests = os.fdopen(inlet, "rb")
    host, loop = Host(adapter, os.fdopen(outlet, "wb")), asyncio.new_event_loop()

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
