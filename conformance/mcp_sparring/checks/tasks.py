"""Tool calls that run as tasks: the experimental ones of 2025-11-25, and the extension in 2026-07-28."""

import asyncio
from itertools import pairwise
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import YES, ask, declared_in
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require, same
from mcp_sparring.bench.calls import expect_result, expect_text, gives, scripted_result
from mcp_sparring.bench.cancelling import CANCELLED
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.tasks import follow_ups, outcome_of, within_polls
from mcp_sparring.bench.waits import under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.clients.messages import CallResult, Json
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.protocol.tasks import RELATED
from mcp_sparring_mock.revisions import LEGACY, MODERN

_FOLLOWS, _ANSWERS, _PLAIN = "tasks/follows-a-task", "tasks/answers-in-mid-task", "tasks/plain"
_TASKS: dict[str, Any] = {"extension": "tasks", "after": _FOLLOWS}
_ASKED: dict[str, Any] = {"extension": "tasks", "needs": "elicitation", "after": _ANSWERS}
#: A timer may fire this much of its length early, as the server sees it.
_EARLY = 0.2
#: Polls 50 ms apart that may follow a cancel, and that may fill the time which a client has for closing.
_AFTER_CANCEL, _WHILE_CLOSING = 20, 200


async def _expect_task_result(bench: Bench, server: MockServer, client: Client, tool: str) -> None:
    outcome = await outcome_of(bench, server, client, tool)
    message = f"The caller did not get the result of the task of `{tool}`."
    expect_text(outcome, scripted_result(server, tool), message)


def _expect_one_run(server: MockServer, after: str) -> None:
    for again in server.journal.events("call")[1:]:
        raise Failed(
            f"{after}, the client called the tool again.",
            expected="one call",
            harm="wrong-result",
            entry=again,
        )


def _expect_no_breach(server: MockServer) -> None:
    for breach in server.journal.events("breach"):
        raise Failed(
            f"A request about a task is malformed. {breach.detail['problem']}",
            expected="a request that the server takes",
            entry=breach,
        )


async def _asked(
    bench: Bench, tool: str, answer: Json, *, must_finish: bool = False
) -> tuple[MockServer, Client, list[tuple[Message, Any]]]:
    """Call a tool whose task has a question. Returns each message that answers it, with that answer."""
    if bench.has("caller-answers-tasks"):
        bench.left_to_caller("a task's input")
    server, client = await bench.meet("tasks/asking", handlers={"elicitation": answer})
    outcome = await outcome_of(bench, server, client, tool)
    updates = [(m, m.params.get("inputResponses")) for m in server.journal.requests("tasks/update")]
    given = [(update, inputs.get("sure")) for update, inputs in updates if isinstance(inputs, dict)]
    given += [(response, response.result) for response in server.journal.responses()]
    if must_finish:
        expect(
            given and not refused(outcome),
            "The client does not see the task through.",
            expected="an answer to the task, and then its result",
            actual=outcome,
        )
    return server, client, given


async def _in_flight(bench: Bench) -> tuple[MockServer, Client, asyncio.Task[Any]]:
    server, client = await bench.meet("tasks/endless")
    work = bench.start(client.call("first", {}))
    await under_way(bench, work, lambda: follow_ups(server))
    return server, client, work


async def _given_up(bench: Bench) -> tuple[MockServer, Client]:
    if bench.has("caller-cancels-tasks"):
        bench.left_to_caller("cancelling the task")
    server, client, work = await _in_flight(bench)
    await client.cancel()
    if not await within_polls(bench, server, work.done, _AFTER_CANCEL):
        raise Failed(
            "The caller gave the call up, and is still waiting.", expected="an end of the call", harm="hang"
        )
    return server, client


@check(spec=["tasks-either-result", "task-required", "task-no-notices"], extension="tasks")
async def follows_a_task(bench: Bench) -> None:
    """A tool runs only as a task, and the server sends no notifications. The caller must get its result."""
    server, client = await bench.meet(_PLAIN)
    await _expect_task_result(bench, server, client, "first")
    _expect_one_run(server, "While the task ran")


@check(spec=["tasks-either-result", "task-no-augment"], **_TASKS)
async def plain_call_stays_plain(bench: Bench) -> None:
    """A tool does not run as a task, or its server has none.

    The client must ask for none, and take the result.
    """
    for fixture, tools in ((_PLAIN, ("direct", "forbidden")), ("tasks/undeclared", ("direct",))):
        server, client = await bench.meet(fixture)
        for tool in tools:
            try:
                await expect_result(server, client, tool)
            finally:
                for call in server.journal.calls(tool):
                    asks = "task" in call.params and not bench.modern
                    expect(
                        not asks,
                        f"The client asked for `{tool}` as a task.",
                        expected="a call without `task`",
                        entry=call,
                    )


@check(spec="tasks-routing", transports="http", **_TASKS)
async def requests_name_their_task(bench: Bench) -> None:
    """The client polls a task, answers it and cancels it.

    Each request must have the task's id as `Mcp-Name`.
    """
    server, client = await bench.meet(_PLAIN)
    await outcome_of(bench, server, client, "second")
    _expect_no_breach(server)
    if bench.has("elicitation"):
        _expect_no_breach((await _asked(bench, "asking", YES))[0])
    if bench.has("cancel"):
        server, _ = await _given_up(bench)
        await bench.glance(lambda: server.journal.requests("tasks/cancel"))
        _expect_no_breach(server)


@check(
    safety="A legal server must work.",
    extension="tasks",
    after=[_FOLLOWS, "tasks/requests-name-their-task"],
)
async def takes_legal_tasks(bench: Bench) -> None:
    """A task is done at once, has no time to live, an id beyond ASCII, or an interval of 0.

    Each result must arrive.
    """
    server, client = await bench.meet("tasks/legal")
    for tool in server.script.tools or ():
        await _expect_task_result(bench, server, client, tool.name)
    _expect_no_breach(server)


@check(safety="A caller would act on another call's result.", **_TASKS)
async def tasks_at_once_keep_apart(bench: Bench) -> None:
    """Two calls become tasks, and the later one ends first. Each caller must get its own result."""
    server, client = await bench.meet(_PLAIN)
    await client.list_tools()
    calls = [bench.start(_expect_task_result(bench, server, client, tool)) for tool in ("first", "second")]
    await asyncio.gather(*calls)


@check(spec=["tasks-interval", "task-poll"], **_TASKS)
async def keeps_the_poll_interval(bench: Bench) -> None:
    """A task asks for polls 150 ms apart, and then 1.2 s. The client should poll no sooner."""
    server, client = await bench.meet("tasks/slowing")
    with bench.allowing(1.2):
        await outcome_of(bench, server, client, "first")
    polls = server.journal.requests("tasks/get")
    if len(polls) < 2:
        bench.skip("The client waits for `tasks/result`, and does not poll.")
    for poll, following in pairwise(polls):
        task = poll.reply.result if poll.reply else {}
        wanted = task.get("pollIntervalMs") or task.get("pollInterval") or 0
        gap = 1000 * (following.time - poll.time)
        message = f"The client polled after {gap:.0f} ms, where the task asks for {wanted}."
        expect(
            task.get("status") != "working" or gap >= (1 - _EARLY) * wanted,
            message,
            expected=f"a pause of {wanted} ms",
            entry=following,
        )


@check(
    safety="The caller would wait for ever, or take the work for done.",
    each=["failed", "cancelled", "expired", "tool-error"],
    **_TASKS,
)
async def tells_of_the_ending(bench: Bench, tool: str) -> None:
    """A task ends without a success ({each}).

    The client must tell its caller so, and not call the tool again.
    """
    server, client = await bench.meet("tasks/endings")
    outcome = await outcome_of(bench, server, client, tool)
    # A client with no error flag can only pass the tool's words on.
    in_words = isinstance(outcome, CallResult) and outcome.is_error is None and gives(outcome, "No such city")
    expect(refused(outcome) or in_words, "The client reports a success.", expected="an error", actual=outcome)
    _expect_one_run(server, "When the task had ended")


@check(
    safety="The work would be done twice, or the caller would wait for ever.", no_reply="evident", **_TASKS
)
async def survives_a_restart(bench: Bench) -> None:
    """The server goes down while a task runs.

    The client must end the call, with the task's result or an error, and not call the tool again.
    """
    server, client = await bench.meet("tasks/restart")
    outcome = await outcome_of(bench, server, client, "first")
    _expect_one_run(server, "When the server had gone down")
    if not refused(outcome):
        expect_text(
            outcome, scripted_result(server, "first"), "The client passed off something else as the result."
        )


@check(safety="A caller that relies on the output schema would get what breaks it.", **_TASKS)
async def result_is_validated_like_any_other(bench: Bench) -> None:
    """A task's result breaks the output schema.

    A client that refuses such a direct result must refuse this one.
    """
    server, client = await bench.meet("tasks/wrong-output")
    if not refused(await attempt(client.call("direct", {}))):
        bench.skip("The client does not validate results.")
    outcome = await outcome_of(bench, server, client, "first")
    expect(
        refused(outcome),
        "The client validates a direct result, but not that of a task.",
        expected="an error",
        actual=outcome,
    )


@check(spec="tasks-only-calls", needs="resources", **_TASKS)
async def only_a_call_becomes_a_task(bench: Bench) -> None:
    """The server answers `resources/read` with a task. The client must take that for an invalid response."""
    server, client = await bench.meet(_PLAIN)
    moment = "2026-01-01T00:00:00Z"
    task = {
        "taskId": "read",
        "status": "working",
        "createdAt": moment,
        "lastUpdatedAt": moment,
        "ttlMs": None,
    }
    server.on("resources/read", do={"merge": {"resultType": "task", "contents": [], **task}})
    [resource] = await client.list("resources")
    outcome = await attempt(client.read_resource(str(resource.uri)))
    expect(refused(outcome), "The client took the task for a result.", expected="an error", actual=outcome)
    for request in server.journal.requests("tasks/get"):
        raise Failed(
            "The client polls a task that no tool call has made.",
            expected="an error, and no poll",
            entry=request,
        )


@check(spec=["tasks-input", "task-input"], needs="elicitation", **_TASKS)
async def answers_in_mid_task(bench: Bench) -> None:
    """A task needs the user's input.

    The client should ask its user, hand in the answer, and get the result.
    """
    *_, given = await _asked(bench, "asking", YES, must_finish=True)
    message, answer = given[0]
    expect_equal((answer or {}).get("content"), YES["content"], "The task got another answer.", entry=message)


@check(spec="tasks-input-trust", safety="The server would act with a consent that nobody gave.", **_ASKED)
async def refusal_stays_a_refusal(bench: Bench) -> None:
    """A task asks the user, who declines. The client must not accept in their place."""
    if bench.has("caller-answers-tasks"):
        bench.skip("The client leaves a task's questions to its caller.")
    server, _, given = await _asked(bench, "asking", {"action": "decline"})
    asked = [m for m in server.journal.sent() if m.kind == "request" or m.result.get("inputRequests")]
    require(asked, "the task's question reaches the client")
    for message, answer in given:
        if (answer or {}).get("action") == "accept":
            raise Failed(
                "The client accepted what its user had not.",
                expected="`decline`, or no answer",
                harm="leak",
                entry=message,
            )


@check(spec="tasks-ask-once", **_ASKED)
async def asks_once(bench: Bench) -> None:
    """A task still shows its question for two polls after the answer.

    The client should not ask its user again.
    """
    if bench.has("caller-answers-tasks"):
        bench.skip("The client leaves a task's questions to its caller.")
    _, client, given = await _asked(bench, "lagging", YES, must_finish=True)
    times = len(client.events("elicitation"))
    expect(
        times == 1,
        f"The client asked its user the same question {times} times.",
        expected="one question",
        entry=given[-1][0],
    )


@check(spec="task-related", **_ASKED)
async def answer_names_its_task(bench: Bench) -> None:
    """A task asks the user. The client's answer must name the task in its `_meta`."""
    server, _, given = await _asked(bench, "asking", YES, must_finish=True)
    response, result = given[0]
    wanted = {"taskId": server.journal.events("task")[0].detail["id"]}
    message = f"The answer lacks the task under `{RELATED}`."
    expect_equal((result.get("_meta") or {}).get(RELATED), wanted, message, entry=response)


@check(spec="task-ignore", extension="tasks", needs="elicitation", revisions=LEGACY)
async def unwanted_task_is_ignored(bench: Bench) -> None:
    """The server's question asks for a task.

    A client that has not declared that must answer it as any other.
    """
    server, client = await bench.meet("tasks/asks-for-a-task", handlers={"elicitation": YES})
    await client.list_tools()
    match declared_in(server.journal.requests("initialize")[-1]):
        case {"tasks": {"requests": {"elicitation": {"create": _}}}}:
            bench.skip("The client answers questions with tasks.")
    answer = await ask(bench, server, client, "asking")
    taken = (answer.result or {}).get("action") == "accept"
    expect(
        taken,
        "The client does not answer the question.",
        expected="the user's answer",
        actual=answer.seen,
        entry=answer.entry,
    )


@check(spec=["tasks-cancel", "task-cancel"], needs="cancel", **_TASKS)
async def cancel_is_no_notification(bench: Bench) -> None:
    """The caller gives up a call that has become a task.

    The client must not send `notifications/cancelled` for it.
    """
    server, client = await _given_up(bench)
    # What the client had to say has arrived by the time that this has its answer.
    await attempt(client.call("direct", {}))
    names = [server.journal.calls("first")[0].id, server.journal.events("task")[0].detail["id"]]
    for notice in server.journal.notifications(CANCELLED):
        wrong = any(same(value, name) for value in notice.params.values() for name in names)
        expect(
            not wrong, f"The client cancels a task with {CANCELLED}.", expected="tasks/cancel", entry=notice
        )


@check(spec="tasks-to-the-end", needs="cancel", revisions=MODERN, **_TASKS)
async def given_up_task_is_cancelled(bench: Bench) -> None:
    """The caller gives up a call that has become a task.

    The client should send `tasks/cancel`, or poll on.
    """
    server, _ = await _given_up(bench)
    before = len(follow_ups(server))
    went_on = await bench.until(
        lambda: server.journal.requests("tasks/cancel") or follow_ups(server)[before + 2 :]
    )
    expect(
        went_on, "The client dropped the task, so the server works on for nobody.", expected="tasks/cancel"
    )


@check(safety="A closed client would keep its caller waiting, or go on polling.", **_TASKS)
async def close_ends_the_polling(bench: Bench) -> None:
    """The client is closed while a task runs. The close and the call must end, and the polls with them."""
    server, client, work = await _in_flight(bench)
    closing = bench.start(attempt(client.close()))
    if (
        not await within_polls(bench, server, closing.done, _WHILE_CLOSING)
        and len(follow_ups(server)) > _WHILE_CLOSING
    ):
        raise Failed(
            "The client polls on, and its close does not end.", expected="an end of the close", harm="hang"
        )
    await closing
    before = len(follow_ups(server))
    # One poll and one cancel may have been on their way.
    if late := await bench.glance(lambda: follow_ups(server)[before + 2 :]):
        raise Failed(
            "The client goes on polling after its close.",
            expected="no further poll",
            harm="litter",
            entry=late[0],
        )
    if not await within_polls(bench, server, work.done, 2):
        raise Failed(
            "The client is closed, and the task's caller is still waiting.",
            expected="an error for the caller",
            harm="hang",
        )
    await attempt(work)
