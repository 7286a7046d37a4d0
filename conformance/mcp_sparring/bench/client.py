"""The client under test, as a check sees it."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from mcp_sparring.bench.assertions import shown
from mcp_sparring.bench.endings import Crash, Exempt, Failed
from mcp_sparring.bench.scene import Scene
from mcp_sparring.bench.story import Act, Told
from mcp_sparring.bench.words import BAD_NEWS, is_failure_in_words
from mcp_sparring.catalogue.features import BASICS, Basic
from mcp_sparring.clients.errors import Broke, ClientError, Unsupported, first_problem
from mcp_sparring.clients.interface import Pending
from mcp_sparring.clients.messages import (
    CallResult,
    Connect,
    Failure,
    Item,
    Json,
    Management,
    Notice,
    Server,
    Status,
)

Model = TypeVar("Model", bound=BaseModel)
#: For each event that waits for an answer: the answer, or a function from the parameters to it.
Handlers = Mapping[str, Json | Callable[[Json], Any]]

#: Closing may take this many times the patience: clients give a server seconds to exit.
CLOSING = 10 / 3
_MOST_PAGES = 200
_OUTPUT_READ = 100_000
_ITEMS = TypeAdapter(list[Item])
_LISTS = {"tools": "list_tools", "prompts": "list_prompts", "resources": "list_resources"}
_LISTS["resourceTemplates"] = "list_resource_templates"
#: Every client has these, so one that turns them down has not been judged.
_REQUIRED = ("connect", "list_tools", "call_tool", "close")


@dataclass(frozen=True)
class Moment:
    """How much a client had said by then."""

    notices: int = 0
    output: int = 0


class Client:
    """An operation raises `ClientError` if the client fails it, or had failed to connect.

    Some clients connect and list in their constructor, and others on first use. So a check that
    expects an error looks for it in the first operation. A check that asks for a basic thing which
    the client lacks ends there, as `unsupported`.
    """

    def __init__(self, scene: Scene, settings: Connect, handlers: Handlers) -> None:
        self._scene, self._watch, self._declared = scene, scene.watch, scene.subject.declaration
        self.settings, self.handlers = settings, handlers
        self._notices: list[Notice] = []
        self._answering: set[asyncio.Task[None]] = set()
        self._tools: list[Item] | None = None
        self._pending: dict[Pending, str] = {}
        self._acts: dict[Pending, Act] = {}
        self._has_listed = self._connected_late = False
        #: Whether the client handed over a cursor, so that the suite did the paging.
        self.caller_paged = False
        #: The errors that its operations have ended with.
        self.errors: list[ClientError] = []
        self.closing: Pending | None = None
        act = scene.story.begin(settings, "connect", {})
        self._connection = scene.subject.open(settings, self._hear)
        self.connecting = self._follow(act, self._connection.connecting)

    async def connected(self) -> None:
        await self._outcome("connect", self.connecting)

    async def request(self, op: str, /, **params: Any) -> Json:
        """Any operation of the adapter protocol."""
        await self.connected()
        return await self.request_now(op, **params)

    async def request_now(self, op: str, /, **params: Any) -> Json:
        """The same, though `connect` is pending or has failed."""
        self._needs_to_be_free()
        return await self._outcome(op, self._begin(op, params))

    async def list(
        self, key: str, *, now: bool = False, most_pages: int = _MOST_PAGES, **params: Any
    ) -> "Items":
        """`tools`, `prompts`, `resources` or `resourceTemplates`. Where the caller must page, this does.

        With `now`, it asks though `connect` is pending or has failed.
        """
        items, cursors = [], set[str]()
        if key == "tools" and self._has_listed:
            self._needs("list-again")
        self._has_listed |= key == "tools"
        while True:
            page = await (self.request_now if now else self.request)(_LISTS[key], **params)
            try:
                items += _ITEMS.validate_python(page.get(key))
            except ValidationError as error:
                problem = first_problem(error)
                raise Broke(f"`{key}` in the result of {_LISTS[key]} is not valid: {problem}") from None
            cursor = page.get("nextCursor")
            if cursor is None or (key == "tools" and "caller-pages" not in self._declared.features):
                break
            self.caller_paged = True
            self._scene.left_to_caller.add("paging")
            if str(cursor) in cursors or len(cursors) + 1 >= most_pages:
                break
            cursors.add(str(cursor))
            params["cursor"] = cursor
        self._scene.markers.trace(items, key)
        self._scene.story.derive(items, page)
        served = {item.origin[0] for item in items if item.origin}
        if self._connected_late and len(served) >= len(self.settings.servers):
            # It has every server, so no timer fired. An agent's `connect` includes its own start.
            self._scene.timeouts_fired -= 1
            self._connected_late = False
        return items

    async def list_tools(self, **params: Any) -> "Items":
        self._tools = await self.list("tools", **params)
        return self._tools

    async def list_some_tools(self) -> "Items":
        """For servers that have tools. To list none of them, with a warning, counts as an error."""
        await self._raise_if_it_gave_up(listed := await self.list_tools())
        return listed

    async def _raise_if_it_gave_up(self, listed: "Items") -> None:
        if not any(tool.origin for tool in listed) and (said := await self.warnings()):
            # That is how a client which goes on without a server says that connecting has failed.
            message = f"It has none of the server's tools, and warns: {said[-1].strip():.300}"
            self.errors.append(ClientError("list_tools", Failure(kind="client", message=message)))
            raise self.errors[-1]

    async def tool(self, name: str) -> Item:
        """What the client lists for the server's tool of that name."""
        listed = await self.list_tools() if self._tools is None else self._tools
        # A tool that a rule has put on the wire by itself has no marker.
        unmarked = [] if self._scene.markers.knows(name) else [t for t in listed if t.name.endswith(name)]
        if found := find(listed, name) or min(unmarked, key=lambda tool: len(tool.name), default=None):
            return found
        await self._raise_if_it_gave_up(listed)
        raise Failed(
            f"The client does not list the tool {name!r}.",
            actual=shown([t.name for t in listed]),
            expected=f"a list that has {name!r}",
        )

    async def call(self, name: str, arguments: Json | None = None, **params: Any) -> CallResult:
        """Call the server's tool of that name as a caller would: by what the client's list calls it."""
        return await self.call_tool((await self.tool(name)).name, arguments, **params)

    async def call_tool(
        self, name: str, arguments: Json | None = None, *, now: bool = False, **params: Any
    ) -> CallResult:
        """Hand the client this very name. `params` may hold `server` and `progress`."""
        if "server" not in params and name not in [tool.name for tool in self._tools or ()]:
            self._needs("unlisted-calls")
        given = params if arguments is None else {"arguments": arguments, **params}
        answer = await (self.request_now if now else self.request)("call_tool", name=name, **given)
        result = _parsed(CallResult, "call_tool", answer)
        self._scene.story.derive(result, answer)
        if is_failure_in_words(result, self._scene.mock):
            result.take_for_failure()
        return result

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

    async def cancel(self, op: str = "call_tool", *, most: int | None = None) -> None:
        """Give up the pending operations of that kind, or the oldest `most`, as their caller would."""
        for pending in [pending for pending, its in self._pending.items() if its == op][:most]:
            if not pending.done():
                self._watch.prompt()
                self._scene.story.finish(self._scene.story.begin(self.settings, "cancel", {}), None)
                await self._outcome("cancel", self._connection.cancel(pending))

    async def close(self) -> None:
        """The client's final close. It need not wait for `connect`, and may come twice."""
        self._needs_to_be_free()
        await self._outcome("close", self.begin_close(), CLOSING * self._watch.patience)

    def begin_close(self) -> Pending:
        self.closing = self._begin("close", {})
        return self.closing

    def events(self, kind: str) -> "Events":
        """The parameters of each event of that kind so far."""
        return [notice.params for notice in self._notices if notice.event == kind]

    def moment(self) -> Moment:
        return Moment(len(self._notices), len(self._scene.subject.output(_OUTPUT_READ)))

    async def printed(self, since: Moment = Moment()) -> "Texts":
        """The lines of the client's output. Its events up to now have been heard too."""
        await self._watch.result(self._scene.subject.ping(), "a ping")
        return self._scene.subject.output(_OUTPUT_READ)[since.output :].splitlines()

    async def warnings(self, since: Moment = Moment(), *, about: str = "") -> "Texts":
        """What the client has warned its user of: in its log, by an event, in its status or in its output.

        With `about`, only the warnings that mention it.
        """
        lines = await self.printed(since)
        said = [
            str(notice.params.get("text"))
            for notice in self._notices[since.notices :]
            if notice.event == "warning" or (notice.event == "log" and _is_warning(notice.params))
        ]
        if "status" in self._declared.features:
            servers = (await self.status()).servers.values()
            said += [
                server.error or "failed" for server in servers if server.error or server.state == "failed"
            ]
        said += [line for line in lines if about or BAD_NEWS.search(line)]
        return [text for text in said if about.lower() in text.lower()]

    @property
    def idle(self) -> bool:
        return not self._pending

    def raise_crash(self) -> None:
        for crash in self.events("crash"):
            raise Crash(f"The client crashed its process: {crash.get('type')}: {crash.get('message')}")

    def release(self) -> None:
        for task in self._answering:
            task.cancel()
        self._connection.release()

    def _needs(self, basic: Basic) -> None:
        if basic in self._declared.lacks:
            raise Exempt(f"The client cannot {BASICS[basic]}.")

    def _needs_to_be_free(self) -> None:
        if not all(pending.done() for pending in self._pending):
            self._needs("parallel-operations")

    def _begin(self, op: str, params: Json) -> Pending:
        self._scene.calls += op == "call_tool"
        act = self._scene.story.begin(self.settings, op, params)
        return self._follow(act, self._connection.perform(op, params))

    def _follow(self, act: Act, pending: Pending) -> Pending:
        scene, op, began = self._scene, act.op, time.monotonic()
        self._acts[pending] = act

        def ended(_: object) -> None:
            del self._pending[pending]
            if not pending.cancelled() and not pending.exception():
                scene.story.finish(act, pending.result())
            is_late = op != "close" and time.monotonic() - began >= (scene.timeout or math.inf)
            scene.timeouts_fired += is_late
            self._connected_late |= is_late and op == "connect"
            self._watch.wake()

        self._pending[pending] = op
        self._watch.prompt()
        pending.add_done_callback(ended)
        return pending

    async def _outcome(self, op: str, pending: Pending, patience: float | None = None) -> Json:
        reply = await self._watch.result(pending, f"`{op}`", patience)
        self.raise_crash()
        handed = self._scene.story.finish(self._acts[pending], reply).handed if pending in self._acts else []
        if (failure := reply.error) is None:
            handed.append(result := reply.result or {})
            return result
        if failure.kind == "unsupported":
            raise (Unsupported if op in _REQUIRED else Exempt)(failure.message)
        if failure.kind == "adapter":
            raise Broke(f"The adapter broke in `{op}`: {failure.type}: {failure.message}")
        self.errors.append(ClientError(op, failure))
        handed.append(self.errors[-1])
        raise self.errors[-1]

    def _hear(self, notice: Notice) -> None:
        self._notices.append(notice)
        self._watch.wake()
        told = self._scene.story.hear(self.settings, notice)
        if notice.ask is not None:
            self._answering.add(asyncio.create_task(self._answer(notice, told)))

    async def _answer(self, notice: Notice, told: Told) -> None:
        answer: Json
        self._watch.questions += 1
        try:
            handler = self.handlers.get(notice.event) or self.handlers[f"{notice.event}-url"]
            result = handler(notice.params) if callable(handler) else handler
            answer = {"result": await result if inspect.isawaitable(result) else result}
        except Exception as error:
            answer = {"error": str(error) or "The user declined."}
        finally:
            self._watch.questions -= 1
        self._watch.prompt()
        told.answer, told.answered = answer, self._scene.mock.journal.now()
        self._connection.answer(notice, answer)


# `Client.list` hides the built-in inside the class.
Items = list[Item]
Events = list[Json]
Texts = list[str]


def find(items: list[Item], name: str) -> Item | None:
    """What a client lists for the server's item of that name."""
    return next((item for item in items if item.own_name == name), None)


def _is_warning(log: Json) -> bool:
    """A log without levels is read like output."""
    if "level" not in log:
        return bool(BAD_NEWS.search(str(log.get("text"))))
    return log["level"] not in ("debug", "info")


def _parsed(model: type[Model], op: str, result: Json) -> Model:
    try:
        return model.model_validate(result)
    except ValidationError as error:
        raise Broke(f"The result of {op} is not valid: {first_problem(error)}") from None
