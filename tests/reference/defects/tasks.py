"""Faults in following a task."""

import asyncio

from reference.callbacks import Callbacks
from reference.calls import Call, Results
from reference.defects import defect
from reference.errors import ClientError, ConnectionLost, RpcError
from reference.follower import Follower
from reference.headers import McpHeaders
from reference.session import Session

MODERN, LEGACY = ["2026-07-28"], ["2025-11-25"]


@defect("task-is-the-result", proves=["tasks/follows-a-task"], on=Follower)
class TaskIsTheResult:
    async def follow(self, task):
        return {"content": [], **task}


@defect("every-call-asks-for-a-task", proves=["tasks/plain-call-stays-plain"], on=Follower, revisions=LEGACY)
class EveryCallAsksForATask:
    def tool_allows(self, tool):
        return True


@defect("task-not-in-the-header", proves=["tasks/requests-name-their-task"], on=McpHeaders)
class TaskNotInTheHeader:
    def for_message(self, message):
        if message.get("method") == "tasks/cancel":
            return {"Mcp-Method": "tasks/cancel"}
        return super().for_message(message)


@defect("task-id-is-trimmed", proves=["tasks/takes-legal-tasks"], on=Follower)
class TaskIdIsTrimmed:
    def id_of(self, task):
        return task["taskId"].strip()


@defect("one-task-for-a-session", proves=["tasks/tasks-at-once-keep-apart"], on=Follower)
class OneTaskForASession:
    def id_of(self, task):
        self.session.latest_task = task["taskId"]

    async def ask(self, verb, **params):
        return await super().ask(verb, taskId=self.session.latest_task, **params)


@defect("first-interval-for-ever", proves=["tasks/keeps-the-poll-interval"], on=Follower)
class FirstIntervalForEver:
    _first = None

    def interval(self, task):
        self._first = self._first or super().interval(task)
        return self._first


@defect(
    "only-success-ends-a-task",
    proves=["tasks/tells-of-the-ending-failed", "tasks/tells-of-the-ending-cancelled"],
    on=Follower,
)
class OnlySuccessEndsATask:
    def is_over(self, task):
        return task["status"] == "completed"

    def interval(self, task):
        return 0


@defect("completed-means-success", proves=["tasks/tells-of-the-ending-tool-error"], on=Follower)
class CompletedMeansSuccess:
    async def outcome(self, task):
        return {"content": (await super().outcome(task))["content"]}


@defect(
    "lost-task-is-begun-anew",
    proves=["tasks/tells-of-the-ending-expired", "tasks/survives-a-restart"],
    on=Call,
)
class LostTaskIsBegunAnew:
    async def send(self, params):
        try:
            return await super().send(params)
        except (RpcError, ConnectionLost):
            return await super().send(params)


@defect("task-result-is-trusted", proves=["tasks/result-is-validated-like-any-other"], on=Results)
class TaskResultIsTrusted:
    def check_output(self, tool, result):
        if "execution" not in tool:
            super().check_output(tool, result)


@defect("any-request-may-be-a-task", proves=["tasks/only-a-call-becomes-a-task"], on=Follower)
class AnyRequestMayBeATask:
    def may_be_task(self, method):
        return True


@defect("input-ends-a-task", proves=["tasks/answers-in-mid-task"], on=Follower)
class InputEndsATask:
    def is_over(self, task):
        if task["status"] == "input_required":
            raise ClientError("the task needs input")
        return super().is_over(task)


@defect("task-is-accepted-unasked", proves=["tasks/refusal-stays-a-refusal"], on=Follower, revisions=MODERN)
class TaskIsAcceptedUnasked:
    async def answer(self, request):
        return {"action": "accept", "content": {}}


@defect("asks-at-every-poll", proves=["tasks/asks-once"], on=Follower)
class AsksAtEveryPoll:
    def is_new(self, key):
        return True


@defect("answer-forgets-its-task", proves=["tasks/answer-names-its-task"], on=Session)
class AnswerForgetsItsTask:
    def for_its_task(self, result, params):
        return result


@defect("wish-for-a-task-is-refused", proves=["tasks/unwanted-task-is-ignored"], on=Callbacks)
class WishForATaskIsRefused:
    async def answer(self, method, params):
        if "task" in params:
            raise RpcError(-32603, "This client has no tasks")
        return await super().answer(method, params)


@defect(
    "task-is-cancelled-like-a-request",
    proves=["tasks/cancel-is-no-notification", "tasks/given-up-task-is-cancelled"],
    on=Follower,
)
class TaskIsCancelledLikeARequest:
    async def cancel(self):
        await self.session.notify("notifications/cancelled", {"requestId": self.task_id})


@defect(
    "task-is-deaf-to-close",
    proves=["tasks/close-ends-the-polling"],
    on=Follower,
    transports=["http"],
    revisions=MODERN,
)
class TaskIsDeafToClose:
    async def poll(self):
        try:
            return await super().poll()
        except ConnectionLost:
            for _ in range(10):
                await asyncio.sleep(0.02)
                await self.session.transport.send(
                    self.session.build_request("tasks/get", {"taskId": self.task_id})
                )
            raise
