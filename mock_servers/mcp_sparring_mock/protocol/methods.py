"""The requests that a server answers. A function under `@serves` adds one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol import errors, subscriptions, tasks
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.headers import NAMED
from mcp_sparring_mock.protocol.inventory import result_of, schema_problem, with_structure
from mcp_sparring_mock.protocol.paging import page
from mcp_sparring_mock.protocol.rounds import ask_in_turn, pending_round
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.revisions import LEGACY, LISTS, META, Revision, is_modern
from mcp_sparring_mock.script.offers import Offer, Tool


@dataclass(frozen=True)
class Incoming:
    """A request, and all that its answer may need."""

    state: ServerState
    session: Session
    message: Message
    channel: Channel
    #: A rule supplies the result, so nothing is to be waited for.
    overruled: bool


Serve = Callable[[Incoming], Awaitable[Json]]
Era = Literal["legacy", "modern", "both"]


@dataclass(frozen=True)
class Method:
    serve: Serve
    era: Era
    #: The server has the method only if it declares this, as a capability or an extension.
    capability: str | None
    #: From 2026-07-28 on, its result says how it may be cached.
    cacheable: bool


METHODS: dict[str, Method] = {}


def serves(
    name: str, *, era: Era = "both", capability: str | None = None, cacheable: bool = False
) -> Callable[[Serve], Serve]:
    def add(serve: Serve) -> Serve:
        METHODS[name] = Method(serve, era, capability, cacheable)
        return serve

    return add


def method_for(state: ServerState, request: Message) -> Method:
    """Raises the protocol's error if this server has no such method in the request's revision."""
    method, modern = METHODS.get(str(request.method)), is_modern(request.revision)
    if (
        method is None
        or method.era not in ("both", "modern" if modern else "legacy")
        or (method.capability and not _declares(state, method.capability))
    ):
        status = 404 if modern else None
        raise RpcError(errors.METHOD_NOT_FOUND, f"Method not found: {request.method}", status=status)
    return method


def _declares(state: ServerState, name: str) -> bool:
    extensions = state.capabilities.get("extensions")
    return name in state.capabilities or (isinstance(extensions, dict) and META + name in extensions)


def _capabilities(state: ServerState, revision: Revision | None) -> Json:
    """Those of the script as they are written. Of the default ones, those that the revision has."""
    has = {"tasks": revision == LEGACY, "extensions": is_modern(revision)}
    written = state.script.capabilities is not None
    return {name: value for name, value in state.capabilities.items() if written or has.get(name, True)}


def _about(incoming: Incoming, **fields: Any) -> Json:
    state = incoming.state
    instructions = state.script.instructions
    more = {} if instructions is None else {"instructions": state.expand(instructions)}
    return {**fields, "capabilities": _capabilities(state, incoming.message.revision), **more}


@serves("initialize", era="legacy")
async def _initialize(incoming: Incoming) -> Json:
    state, session = incoming.state, incoming.session
    session.revision = incoming.message.revision
    session.capabilities = incoming.message.params.get("capabilities") or {}
    return _about(
        incoming, protocolVersion=session.revision, serverInfo=state.expand(state.script.server_info)
    )


@serves("server/discover", era="modern", cacheable=True)
async def _discover(incoming: Incoming) -> Json:
    return _about(incoming, supportedVersions=sorted(incoming.state.script.revisions, reverse=True))


@serves("ping", era="legacy")
async def _ping(_: Incoming) -> Json:
    return {}


@serves("tools/list", capability="tools", cacheable=True)
@serves("prompts/list", capability="prompts", cacheable=True)
@serves("resources/list", capability="resources", cacheable=True)
@serves("resources/templates/list", capability="resources", cacheable=True)
async def _list(incoming: Incoming) -> Json:
    state, request = incoming.state, incoming.message
    key = LISTS[str(request.method)]
    return page(
        state.script, key, state.inventory.listed(key), request.params.get("cursor"), incoming.session.id
    )


@serves("tools/call", capability="tools")
@serves("prompts/get", capability="prompts")
@serves("resources/read", capability="resources", cacheable=True)
async def _use(incoming: Incoming) -> Json:
    state, request = incoming.state, incoming.message
    method, modern = str(request.method), is_modern(request.revision)
    key = method.partition("/")[0]
    name, arguments = request.params.get(NAMED[method]), request.params.get("arguments") or {}
    uri = name if key == "resources" else None
    offer = state.inventory.find(key, name)
    if offer is None and (file := state.shelf.read(uri)):
        return file
    if offer is None:
        code = errors.RESOURCE_NOT_FOUND if uri and not modern else errors.INVALID_PARAMS
        raise RpcError(code, f"Unknown {key[:-1]}: {name}", data={"uri": uri} if uri else None)
    if (
        isinstance(offer, Tool)
        and state.script.strict
        and (problem := schema_problem(offer.input_schema, arguments))
    ):
        return result_of(offer, f"Invalid arguments: {problem}", None) | {"isError": True}
    as_task = isinstance(offer, Tool) and tasks.runs_as_task(state, offer, request)
    if not modern:
        inputs: Any = await ask_in_turn(state, offer, incoming.session, incoming.channel)
    elif pending := pending_round(state, offer, request):
        return pending
    else:
        inputs = request.params.get("inputResponses")
    if isinstance(offer, Tool):
        state.log.note("call", name=name, arguments=arguments)
        if as_task:
            return await tasks.create(
                state,
                offer,
                request,
                lambda later: _outcome(state, offer, request, {**(inputs or {}), **later}),
            )
    return await _outcome(state, offer, request, inputs)


async def _outcome(state: ServerState, offer: Offer, request: Message, inputs: Any) -> Json:
    method = str(request.method)
    key, name = method.partition("/")[0], request.params.get(NAMED[method])
    arguments, uri = request.params.get("arguments") or {}, name if key == "resources" else None
    if offer.handler:
        return result_of(offer, await state.run_handler(offer.handler, uri or arguments), uri)
    if offer.result is not None:
        return result_of(offer, state.expand(offer.result, request), uri)
    echo = {"server": state.name, key[:-1]: name, "arguments": arguments}
    result = result_of(offer, [echo | ({"inputs": inputs} if inputs else {})], uri)
    return with_structure(offer, result) if isinstance(offer, Tool) else result


@serves("completion/complete", capability="completions")
async def _complete(_: Incoming) -> Json:
    return {"completion": {"values": []}}


@serves("logging/setLevel", era="legacy", capability="logging")
async def _set_level(incoming: Incoming) -> Json:
    incoming.session.log_level = str(incoming.message.params.get("level"))
    return {}


@serves("resources/subscribe", era="legacy", capability="resources")
async def _subscribe(incoming: Incoming) -> Json:
    incoming.session.watched.add(str(incoming.message.params.get("uri")))
    return {}


@serves("resources/unsubscribe", era="legacy", capability="resources")
async def _unsubscribe(incoming: Incoming) -> Json:
    incoming.session.watched.discard(str(incoming.message.params.get("uri")))
    return {}


@serves("subscriptions/listen", era="modern")
async def _listen(incoming: Incoming) -> Json:
    await subscriptions.listen(
        incoming.state, incoming.message, incoming.channel, stays=not incoming.overruled
    )
    return {}


@serves("tasks/get", capability="tasks")
async def _get_task(incoming: Incoming) -> Json:
    request = incoming.message
    return await tasks.get(tasks.find(incoming.state, request), modern=is_modern(request.revision))


@serves("tasks/cancel", capability="tasks")
async def _cancel_task(incoming: Incoming) -> Json:
    request = incoming.message
    return tasks.cancel(tasks.find(incoming.state, request), modern=is_modern(request.revision))


@serves("tasks/update", era="modern", capability="tasks")
async def _update_task(incoming: Incoming) -> Json:
    tasks.update(tasks.find(incoming.state, incoming.message), incoming.message.params.get("inputResponses"))
    return {}


@serves("tasks/result", era="legacy", capability="tasks")
async def _task_result(incoming: Incoming) -> Json:
    task = tasks.find(incoming.state, incoming.message)
    if incoming.overruled:
        return {}
    return await tasks.await_result(incoming.state, task, incoming.session, incoming.channel)


@serves("tasks/list", era="legacy", capability="tasks")
async def _list_tasks(incoming: Incoming) -> Json:
    state, cursor = incoming.state, incoming.message.params.get("cursor")
    known = [task.view(modern=False) for task in state.tasks.values() if task.status != "expired"]
    return page(state.script, "tasks", known, cursor, incoming.session.id)


@serves("skills/list", era="modern", capability="skills", cacheable=True)
async def _list_skills(incoming: Incoming) -> Json:
    state, cursor = incoming.state, incoming.message.params.get("cursor")
    return page(state.script, "skills", state.shelf.listed(), cursor, incoming.session.id)


@serves("skills/get", era="modern", capability="skills", cacheable=True)
async def _get_skill(incoming: Incoming) -> Json:
    return {"skill": incoming.state.shelf.entry(incoming.message.params.get("uri"))}
