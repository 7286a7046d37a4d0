"""The client under test, as a check sees it."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from mcp_sparring.bench.watch import Watch
from mcp_sparring.driver.process import first_problem
from mcp_sparring.driver.wire import (
    CallResult,
    Connect,
    Event,
    Hello,
    Item,
    Management,
    Response,
    Server,
    Status,
)
from mcp_sparring.findings import AdapterBroke, ClientError, Failed, Stuck, Unsupported, shown

Json = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)
#: For each event that waits for an answer: the answer, or a function from the parameters to it.
Handlers = Mapping[str, Json | Callable[[Json], Any]]

#: Closing may take this many times the patience: clients give a server seconds to exit.
CLOSING = 10 / 3
_MOST_PAGES = 200
_ITEMS = TypeAdapter(list[Item])
_LISTS = {"tools": "list_tools", "prompts": "list_prompts", "resources": "list_resources"}
_LISTS["resourceTemplates"] = "list_resource_templates"


class Client:
    """An operation raises `ClientError` if the client fails it, or had failed to connect.

    Some clients connect and list in their constructor, and others on first use. So a check that
    expects an error looks for it in the first operation.
    """

    def __init__(self, name: str, watch: Watch, hello: Hello, connect: Connect, handlers: Handlers) -> None:
        self._name, self._watch, self._hello, self._handlers = name, watch, hello, handlers
        self._adapter = watch.adapter
        self._adapter.listeners[name] = self._hear
        self._events: list[Event] = []
        self._answering: set[asyncio.Task[None]] = set()
        self._tools: list[Item] | None = None
        self._pending: dict[int, str] = {}
        #: Whether the client handed over a cursor, so that the driver did the paging.
        self.caller_paged = False
        #: The errors that its operations have ended with.
        self.errors: list[ClientError] = []
        self.closing: asyncio.Future[Response] | None = None
        self.connecting = self._send("connect", connect.model_dump(exclude_none=True))

    async def connected(self) -> None:
        await self._outcome("connect", self.connecting)

    async def request(self, op: str, /, **params: Any) -> Json:
        """Any operation of the adapter protocol."""
        await self.connected()
        return await self._outcome(op, self._send(op, params))

    async def request_now(self, op: str, /, **params: Any) -> Json:
        """The same, though `connect` is pending or has failed."""
        return await self._outcome(op, self._send(op, params))

    async def list(self, key: str, **params: Any) -> "Items":
        """`tools`, `prompts`, `resources` or `resourceTemplates`. Where the caller must page, this does."""
        op, items, cursors = _LISTS[key], [], set[str]()
        while True:
            page = await self.request(op, **params)
            try:
                items += _ITEMS.validate_python(page.get(key))
            except ValidationError as error:
                raise AdapterBroke(
                    f"`{key}` in the result of {op} is not valid: {first_problem(error)}"
                ) from None
            cursor = page.get("nextCursor")
            if cursor is None or (key == "tools" and "caller-pages" not in self._hello.features):
                return items
            self.caller_paged = True
            if str(cursor) in cursors or len(cursors) >= _MOST_PAGES:
                return items
            cursors.add(str(cursor))
            params["cursor"] = cursor

    async def list_tools(self, **params: Any) -> "Items":
        self._tools = await self.list("tools", **params)
        return self._tools

    async def call(self, name: str, arguments: Json | None = None, **params: Any) -> CallResult:
        """Call the server's tool of that name as a caller would: by what the client's list calls it."""
        listed = [tool.name for tool in (await self.list_tools() if self._tools is None else self._tools)]
        found = [name] if name in listed else [exposed for exposed in listed if exposed.endswith(name)]
        if not found:
            raise Failed(f"The client does not list the tool {name!r}.", actual=shown(listed))
        return await self.call_tool(min(found, key=len), arguments, **params)

    async def call_tool(self, name: str, arguments: Json | None = None, **params: Any) -> CallResult:
        """Hand the client this very name. `params` may hold `server` and `progress`."""
        given = params if arguments is None else {"arguments": arguments, **params}
        return _parsed(CallResult, "call_tool", await self.request("call_tool", name=name, **given))

    async def get_prompt(self, name: str, arguments: Json | None = None) -> Json:
        return await self.request(
            "get_prompt", name=name, **({} if arguments is None else {"arguments": arguments})
        )

    async def read_resource(self, uri: str) -> Json:
        return await self.request("read_resource", uri=uri)

    async def status(self) -> Status:
        return _parsed(Status, "status", await self.request_now("status"))

    async def manage(self, action: Management, server: str | Server | None = None) -> None:
        """`server` is a name or a configuration, as the action needs."""
        which = (
            {"config": server.model_dump(exclude_none=True)}
            if isinstance(server, Server)
            else {"server": server}
        )
        self._tools = None
        await self.request_now("manage", action=action, **({} if server is None else which))

    async def cancel(self, op: str = "call_tool") -> None:
        """Give up the pending operations of that kind, as their caller would."""
        for number in [number for number, pending in self._pending.items() if pending == op]:
            await self._outcome("cancel", self._adapter.send("cancel", params={"id": number})[1])

    async def close(self) -> None:
        """The client's final close. It need not wait for `connect`, and may come twice."""
        await self._outcome("close", self.begin_close(), CLOSING * self._watch.patience)

    def begin_close(self) -> asyncio.Future[Response]:
        self.closing = self._send("close", {})
        return self.closing

    def events(self, kind: str) -> "Events":
        """The parameters of each event of that kind so far."""
        return [event.params for event in self._events if event.event == kind]

    @property
    def idle(self) -> bool:
        return not self._pending

    def raise_crash(self) -> None:
        for crash in self.events("crash"):
            raise Stuck(f"The client crashed its process: {crash.get('type')}: {crash.get('message')}")

    def release(self) -> None:
        for task in self._answering:
            task.cancel()
        self._adapter.listeners.pop(self._name, None)
        self._adapter.send("release", self._name)

    def _send(self, op: str, params: Json) -> asyncio.Future[Response]:
        number, answer = self._adapter.send(op, self._name, params)
        self._pending[number] = op
        self._watch.calls += op == "call_tool"

        def ended(_: object) -> None:
            del self._pending[number]
            self._watch.wake()

        answer.add_done_callback(ended)
        return answer

    async def _outcome(
        self, op: str, answer: asyncio.Future[Response], patience: float | None = None
    ) -> Json:
        response = await self._watch.result(answer, f"`{op}`", patience)
        self.raise_crash()
        if (failure := response.error) is None:
            return response.result or {}
        if failure.kind == "unsupported":
            raise Unsupported(failure.message)
        if failure.kind == "adapter":
            raise AdapterBroke(f"The adapter broke in `{op}`: {failure.type}: {failure.message}")
        self.errors.append(ClientError(op, failure))
        raise self.errors[-1]

    def _hear(self, event: Event) -> None:
        self._events.append(event)
        self._watch.wake()
        if event.ask is not None:
            self._answering.add(asyncio.create_task(self._answer(event)))

    async def _answer(self, event: Event) -> None:
        answer: Json
        try:
            handler = self._handlers.get(event.event) or self._handlers[f"{event.event}-url"]
            result = handler(event.params) if callable(handler) else handler
            answer = {"result": await result if inspect.isawaitable(result) else result}
        except Exception as error:
            answer = {"error": str(error) or "The user declined."}
        self._adapter.send("answer", params={"ask": event.ask, **answer})


# `Client.list` hides the built-in inside the class.
Items = list[Item]
Events = list[Json]


def _parsed(model: type[Model], op: str, result: Json) -> Model:
    try:
        return model.model_validate(result)
    except ValidationError as error:
        raise AdapterBroke(f"The result of {op} is not valid: {first_problem(error)}") from None
