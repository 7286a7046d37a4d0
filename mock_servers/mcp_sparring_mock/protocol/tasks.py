"""Tool calls that run as tasks: those of 2025-11-25, and of the extension from 2026-07-28 on."""

import secrets

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol import errors
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.protocol.task import Task, Work
from mcp_sparring_mock.revisions import LEGACY, META, TASKS, is_modern
from mcp_sparring_mock.script.offers import TaskPlan, Tool

RELATED = f"{META}related-task"
#: A client that calls for ever must not fill the memory. The oldest are forgotten.
_MOST_KEPT = 10_000


def runs_as_task(state: ServerState, tool: Tool, request: Message) -> bool:
    """Raises the protocol's error where the client's request and the tool do not go together."""
    support = tool.task_support
    if is_modern(request.revision):
        able = support != "forbidden" and TASKS in (state.capabilities.get("extensions") or ())
        if able and support == "required":
            require_declared(request)
        return able and _is_declared(request)
    if request.revision != LEGACY:
        return False
    match state.capabilities.get("tasks"), "task" in request.params:
        case {"requests": {"tools": {"call": _}}}, True if support == "forbidden":
            state.breach(RpcError(errors.METHOD_NOT_FOUND, f"The tool {tool.name} does not run as a task"))
        case {"requests": {"tools": {"call": _}}}, False if support == "required":
            raise RpcError(errors.METHOD_NOT_FOUND, f"The tool {tool.name} runs only as a task")
        case {"requests": {"tools": {"call": _}}}, asked:
            return asked
    return False


def _is_declared(request: Message) -> bool:
    match request.meta.get(f"{META}clientCapabilities"):
        case {"extensions": dict(extensions)}:
            return TASKS in extensions
    return False


def require_declared(request: Message) -> None:
    if is_modern(request.revision) and not _is_declared(request):
        data: Json = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
        raise RpcError(errors.MISSING_CAPABILITY, f"The client lacks {TASKS}", status=400, data=data)


async def create(state: ServerState, tool: Tool, request: Message, work: Work) -> Json:
    plan, modern = tool.task or TaskPlan(), is_modern(request.revision)
    task_id = plan.id or f"task-{secrets.token_hex(8)}"
    if task_id in state.tasks:
        task_id += f"-{request.index}"
    task = state.tasks[task_id] = Task(task_id, plan, state.expand(plan.rounds), work)
    if len(state.tasks) > _MOST_KEPT:
        del state.tasks[next(iter(state.tasks))]
    state.log.note("task", id=task_id, name=tool.name)
    # Only the extension lets a task begin in another status than `working`.
    if modern and not (plan.polls or plan.rounds or plan.ends == "expired"):
        await task.finish()
    return {"resultType": "task", **task.view(modern=True)} if modern else {"task": task.view(modern=False)}


def find(state: ServerState, request: Message) -> Task:
    require_declared(request)
    task_id = request.params.get("taskId")
    if not (isinstance(task_id, str) and task_id in state.tasks):
        raise RpcError(errors.INVALID_PARAMS, f"Task not found: {task_id}")
    state.tasks[task_id].check_known()
    return state.tasks[task_id]


async def get(task: Task, *, modern: bool) -> Json:
    await task.poll()
    task.check_known()
    return task.view(modern=modern) | (task.payload() if modern else {})


def update(task: Task, responses: object) -> None:
    """Answers to requests that are not outstanding are ignored."""
    if task.status == "input_required" and isinstance(responses, dict):
        task.inputs |= {key: responses[key] for key in task.unanswered if key in responses}


def cancel(task: Task, *, modern: bool) -> Json:
    if task.over.is_set() and not modern:
        raise RpcError(errors.INVALID_PARAMS, f"The task has already ended: {task.id}")
    task.move_to("cancelled")
    return {} if modern else task.view(modern=False)


async def await_result(state: ServerState, task: Task, session: Session, channel: Channel) -> Json:
    """`tasks/result` of 2025-11-25. The requests for input go out while it waits."""
    related = {RELATED: {"taskId": task.id}}
    async with task.moving:
        while task.round and not task.over.is_set():
            task.move_to("input_required")
            for key, request in task.unanswered.items():
                params = request.get("params") or {}
                tagged = {**request, "params": {**params, "_meta": params.get("_meta", {}) | related}}
                answer = await (await state.ask(session, channel, tagged))
                task.inputs[key] = answer.result or {"error": answer.error}
            task.end_round()
        await task.finish()
    await task.over.wait()
    task.check_known()
    if task.status != "completed":
        raise task.error or RpcError(errors.INTERNAL_ERROR, "The task was cancelled")
    return task.result | {"_meta": task.result.get("_meta", {}) | related}
