"""Follows one task to its result: one of 2025-11-25, or of the extension."""

import asyncio
import contextlib

from reference.errors import ClientError, RpcError
from reference.parts import Part

OVER = ("completed", "failed", "cancelled")


class Follower(Part):
    def __init__(self, session):
        self.session = session
        self.task_id = None
        self.answered = set()

    def server_has_tasks(self):
        return "call" in self.session.capabilities.get("tasks", {}).get("requests", {}).get("tools", {})

    def tool_allows(self, tool):
        return (tool.get("execution") or {}).get("taskSupport") in ("optional", "required")

    def asks_for_task(self, tool):
        return (
            "tasks-2025-11-25" in self.caller.extensions
            and self.server_has_tasks()
            and self.tool_allows(tool)
        )

    def may_be_task(self, method):
        return method == "tools/call"

    def is_task(self, method, params, result):
        if not self.session.modern:
            return "task" in (params or {}) and "task" in result
        return (
            "tasks" in self.caller.extensions
            and self.may_be_task(method)
            and result.get("resultType") == "task"
        )

    async def run(self, created):
        task = created if self.session.modern else created["task"]
        self.task_id = self.id_of(task)
        try:
            return await self.follow(task)
        except asyncio.CancelledError:
            with contextlib.suppress(ClientError):
                await self.cancel()
            raise

    def id_of(self, task):
        return task["taskId"]

    async def ask(self, verb, **params):
        return await self.session.request(f"tasks/{verb}", {"taskId": self.task_id, **params})

    async def cancel(self):
        await self.ask("cancel")

    def interval(self, task):
        return task.get("pollIntervalMs", task.get("pollInterval", 100)) / 1000

    def is_over(self, task):
        return task["status"] in OVER or (task["status"] == "input_required" and not self.session.modern)

    async def poll(self):
        return await self.ask("get")

    async def follow(self, task):
        # The answer to the call has no result, even if the task is over.
        while True:
            await asyncio.sleep(self.interval(task))
            task = await self.poll()
            if self.is_over(task):
                return await self.outcome(task)
            if task["status"] == "input_required":
                await self.give_input(task.get("inputRequests") or {})

    def is_new(self, key):
        return key not in self.answered

    async def answer(self, request):
        return await self.session.callbacks.answer(request.get("method"), request.get("params") or {})

    async def give_input(self, requests):
        answers = {key: await self.answer(request) for key, request in requests.items() if self.is_new(key)}
        if answers:
            self.answered.update(answers)
            await self.ask("update", inputResponses=answers)

    async def outcome(self, task):
        if not self.session.modern:
            return await self.ask("result")
        if task["status"] == "completed":
            return task["result"]
        raise RpcError.parse(task["error"]) if "error" in task else ClientError("the task was cancelled")
