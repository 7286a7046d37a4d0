"""The HTTP side of a mock model."""

import inspect
import itertools
import json
import os
import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.model import anthropic, gemini, openai_chat, openai_responses
from mcp_sparring_mock.model.script import ModelScript, ToolCall, Turn
from mcp_sparring_mock.model.talk import (
    Answer,
    Call,
    Dialect,
    DialectName,
    OfferedTool,
    StreamEvent,
    ToolResult,
)
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.script.base import Json
from mcp_sparring_mock.script.loading import load_as
from mcp_sparring_mock.script.problems import checked
from mcp_sparring_mock.transports.hosts import foreign
from mcp_sparring_mock.transports.intake import Intake
from mcp_sparring_mock.transports.listener import Listener
from mcp_sparring_mock.transports.ports import listen
from mcp_sparring_mock.waiting import Changes

#: Each with the end of its paths.
_DIALECTS: dict[DialectName, tuple[Dialect, str]] = {
    "openai-chat": (openai_chat, r"/chat/completions"),
    "openai-responses": (openai_responses, r"/responses"),
    "gemini": (gemini, r"/models/(?P<model>[^/]+):(?:(?P<stream>streamG)|g)enerateContent"),
    "anthropic": (anthropic, r"/messages"),
}
#: The journal drops its oldest requests beyond these.
_MOST_KEPT, _MOST_KEPT_BYTES = 10_000, 64 * 1024 * 1024


@dataclass
class ModelRequest:
    """An entry of a mock model's journal."""

    path: str
    headers: dict[str, str] = field(repr=False)
    #: None if the path is of no dialect.
    dialect: DialectName | None = None
    body: Json = field(default_factory=dict, repr=False)
    size: int = 0
    model: str = ""
    stream: bool = False
    tools: list[OfferedTool] = field(default_factory=list)
    #: Those that have come since the model last spoke.
    results: list[ToolResult] = field(default_factory=list)
    answer: Answer | None = None
    #: The status and the message, if it got an error.
    refusal: tuple[int, str] | None = None


#: In place of a script. It gets every request that can be read, on the mock's thread.
Responder = Callable[[ModelRequest], Turn | str | Awaitable[Turn | str]]


ModelSource = ModelScript | Responder | Sequence[Any] | str | os.PathLike[str]


class _Refused(Exception):
    """Its arguments are a status and a message."""


class MockModel:
    """Speaks every dialect at once, and tells them apart by the path."""

    def __init__(self, url: str, script: ModelScript | Responder, errors: list[BaseException]) -> None:
        #: For Gemini's and Anthropic's clients. OpenAI's take it with `/v1` after it.
        self.url = url
        self._script, self._errors = script, errors
        #: The script's turns that no request has taken yet.
        self.unplayed = deque(script.turns if isinstance(script, ModelScript) else ())
        self._journal: deque[ModelRequest] = deque()
        self._kept_bytes = 0
        self._followers: list[Callable[[ModelRequest], None]] = []
        self._intake, self._changes, self._numbers = Intake(), Changes(), itertools.count(1)

    @property
    def requests(self) -> list[ModelRequest]:
        """The journal, oldest first. A request joins it once it has its answer."""
        return list(self._journal)

    @property
    def results(self) -> list[ToolResult]:
        """The results of its calls, as the agent has sent them."""
        return [result for request in self.requests for result in request.results]

    def follow(self, follower: Callable[[ModelRequest], None]) -> None:
        """Call it with each request that joins the journal, on the mock's thread."""
        self._followers.append(follower)

    def wait_for_results(self, count: int = 1, timeout: float | None = 10) -> list[ToolResult]:
        return self._changes.wait(lambda: found if len(found := self.results) >= count else None, timeout)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        request = ModelRequest(scope["path"], dict(http.headers))
        try:
            response = await self._respond(http, request)
        except _Refused as refused:
            request.refusal = status, message = refused.args
            dialect = _DIALECTS[request.dialect or "openai-chat"][0]
            response = JSONResponse(dialect.error(status, message), status)
        except ClientDisconnect:
            return
        self._keep(request)
        await response(scope, receive, send)

    async def _respond(self, http: Request, request: ModelRequest) -> Response:
        if reason := foreign(http.headers):
            raise _Refused(403, reason)
        dialect, path = _dialect_of(http, request)
        async with self._intake.body(http) as data:
            if isinstance(data, RpcError):
                raise _Refused(data.status or 400, str(data))
            _read(request, dialect, path, data)
        turn = await self._turn(request)
        if turn.status:
            raise _Refused(turn.status, turn.say or "The script refuses this request.")
        number = next(self._numbers)
        calls = tuple(_call(f"call_{number}_{at}", call, request) for at, call in enumerate(turn.call))
        request.answer = answer = Answer(f"mock{number}", request.model, turn.say, calls)
        if request.stream:
            return Response(_as_stream(dialect.stream(answer)), media_type="text/event-stream")
        return Response(json.dumps(dialect.whole(answer)), media_type="application/json")

    async def _turn(self, request: ModelRequest) -> Turn:
        if isinstance(self._script, ModelScript):
            takes_one = self.unplayed and (request.tools or not self.unplayed[0].call)
            return self.unplayed.popleft() if takes_one else self._script.otherwise
        try:
            given = self._script(request)
            turn = await given if inspect.isawaitable(given) else given
        except Exception as error:
            self._errors.append(error)
            raise _Refused(500, f"The model's handler raised {error!r}.") from None
        return Turn(say=turn) if isinstance(turn, str) else turn

    def _keep(self, request: ModelRequest) -> None:
        self._journal.append(request)
        self._kept_bytes += request.size
        while len(self._journal) > _MOST_KEPT or self._kept_bytes > _MOST_KEPT_BYTES:
            self._kept_bytes -= self._journal.popleft().size
        for follower in self._followers:
            follower(request)
        self._changes.announce()


async def start_model(
    source: ModelSource, errors: list[BaseException], port: int = 0
) -> tuple[MockModel, Listener]:
    """Serve it on the running loop, until the listener is stopped. `errors` gets what a handler raises."""
    script: ModelScript | Responder
    if isinstance(source, ModelScript) or callable(source):
        script = source
    elif isinstance(source, str | os.PathLike):
        script = load_as(ModelScript, Path(source))
    else:
        script = checked(ModelScript, {"turns": source})
    socket = listen(port=port)
    model = MockModel(f"http://127.0.0.1:{socket.getsockname()[1]}", script, errors)
    listener = Listener(model, socket, None, lambda: None)
    await listener.start()
    return model, listener


def _dialect_of(http: Request, request: ModelRequest) -> tuple[Dialect, dict[str, str | None]]:
    for name, (dialect, pattern) in _DIALECTS.items():
        if http.method == "POST" and (found := re.search(f"{pattern}$", request.path)):
            request.dialect = name
            return dialect, found.groupdict()
    raise _Refused(404, f"{http.method} {request.path} is in none of the dialects {', '.join(_DIALECTS)}.")


def _read(request: ModelRequest, dialect: Dialect, path: dict[str, str | None], data: bytes) -> None:
    try:
        body = json.loads(data)
        request.tools, request.results = list(dialect.tools(body)), dialect.results(body)
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise _Refused(400, f"The body is no request of {request.dialect}: {error!r:.200}") from None
    request.body, request.size = body, len(data)
    request.model = str(path.get("model") or body.get("model", ""))
    request.stream = bool(path.get("stream") or body.get("stream"))


def _call(call_id: str, wanted: ToolCall, request: ModelRequest) -> Call:
    exact = [tool for tool in request.tools if tool.full_name == wanted.tool]
    fitting = exact[:1] or [tool for tool in request.tools if tool.full_name.endswith(wanted.tool)]
    if len(fitting) != 1:
        names = [tool.full_name for tool in fitting or request.tools]
        which = "more than one of the offered tools" if fitting else "none of the offered tools"
        raise _Refused(400, f"The script calls {wanted.tool!r}, which is {which}: {names!r:.500}")
    return Call(call_id, fitting[0].name, wanted.arguments, fitting[0].namespace)


def _as_stream(events: Iterable[StreamEvent]) -> str:
    return "".join(
        (f"event: {name}\n" if name else "") + f"data: {data if data == '[DONE]' else json.dumps(data)}\n\n"
        for name, data in events
    )
