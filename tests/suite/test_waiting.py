"""Whose time a wait counts, and what a time-out makes of a hang."""

import threading
import time
from dataclasses import replace

import pytest

from mcp_sparring.bench import watch
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.bench.logins import User, try_call
from mcp_sparring.checks.cancellation import timeouts
from reference.running import running

PATIENCE = 0.2
SERVER = {"tools": [{"name": "t", "result": "done"}]}


@pytest.fixture(scope="module")
def runner():
    with running(patience=str(PATIENCE)) as runner:
        yield runner


def run(runner, name, defect="", **changes):
    runner.plan.options = {"defect": defect}
    runner.forget()
    case = runner.plan.catalogue.cases[name]
    return runner.run(replace(case, check=replace(case.check, **changes))).result


async def a_handler_blocks_the_mock(bench):
    server, client = await bench.meet(SERVER)
    server.on("tools/call", do=lambda message: time.sleep(5 * PATIENCE))
    await expect_result(server, client, "t")


async def the_suites_loop_is_blocked(bench):
    server, client = await bench.meet(SERVER)
    server.on("tools/call", do={"gate": "held"})
    call = bench.start(expect_result(server, client, "t"))
    await bench.reached(server.gate("held"), call)
    time.sleep(5 * PATIENCE)
    server.gate("held").open()
    await call


async def the_server_takes_its_time(bench):
    server, client = await bench.meet(SERVER)
    server.on("tools/call", do={"delay": 5 * PATIENCE})
    await expect_result(server, client, "t")


@pytest.mark.parametrize(
    "body", [a_handler_blocks_the_mock, the_suites_loop_is_blocked, the_server_takes_its_time]
)
def test_time_that_the_suite_loses_is_not_the_clients(runner, body):
    result = run(runner, "stdio/matches-replies-by-id[stdio-2025-11-25]", body=body)
    assert result.outcome == "passed", result.message


async def a_call_that_the_mock_is_slow_to_match(bench):
    server, client = await bench.meet(SERVER)
    server.on("tools/call", where=lambda _: time.sleep(PATIENCE) or True, do={"gate": "held"})
    bench.start(attempt(client.call("t", {})))
    return server


async def the_check_goes_on(bench):
    server = await a_call_that_the_mock_is_slow_to_match(bench)
    await bench.until(server.journal.calls)
    assert not server.unfired_rules


async def the_check_ends(bench):
    server = await a_call_that_the_mock_is_slow_to_match(bench)
    while not server.journal.calls():
        await bench.sleep(0.001)


@pytest.mark.parametrize("body", [the_check_goes_on, the_check_ends])
def test_a_request_in_the_journal_has_met_its_rule(runner, body):
    result = run(runner, "lifecycle/no-task-or-timer-outlives-a-call[http-2026-07-28]", body=body)
    assert result.outcome == "passed", result.message


def test_no_wait_starts_the_mock_again_after_its_case(runner):
    before = set(threading.enumerate())
    assert run(runner, "stdio/matches-replies-by-id[stdio-2025-11-25]").outcome == "passed"
    assert "mcp-mock" not in {thread.name for thread in set(threading.enumerate()) - before}


@pytest.mark.parametrize(
    ("case", "defect", "outcome", "harm"),
    [
        ("stdio/call-ends-when-result-is-null", "waits-out-invalid-replies", "passed", None),
        ("stdio/call-ends-when-result-is-null", "drops-invalid-replies", "failed", "hang"),
        ("stdio/call-ends-when-stdout-closes", "waits-only-for-the-exit", "failed", "delay"),
    ],
)
def test_a_time_out_is_seen_to_fire(runner, case, defect, outcome, harm):
    result = run(runner, f"{case}[stdio-2025-11-25]", defect)
    assert (result.outcome, result.harm) == (outcome, harm)


async def no_token_is_good_enough(bench):
    server = bench.serve("oauth/always-401")
    await try_call(User(bench).open(server))


def test_a_client_that_asks_for_token_after_token_is_ended(runner, monkeypatch):
    monkeypatch.setattr(watch, "MOST_TOKEN_REQUESTS", 20)
    result = run(
        runner, "oauth/gives-up-on-401[http-2025-11-25]", "no-retry-limit", body=no_token_is_good_enough
    )
    assert result.outcome == "failed"
    assert "it has sent 20 requests for a token" in result.message


async def the_list_outlasts_the_first_time_out(bench):
    server = bench.serve(tools=["slow"])
    server.on("tools/list", do={"delay": 0.5})
    await attempt((await timeouts._stall(bench, server)).work)


def test_a_time_out_that_fires_before_the_stall_has_the_case_run_again():
    with running() as runner:
        case = "cancellation/close-outlasts-an-unanswered-delete[http-2025-11-25]"
        result = run(runner, case, body=the_list_outlasts_the_first_time_out)
    assert (result.outcome, result.retried) == ("passed", True)


def test_keep_alives_do_not_hide_a_hang():
    with running("pings", patience="0.5") as runner:
        result = run(
            runner, "cancellation/cancelled-call-returns[stdio-2025-11-25]", "cancel-waits-for-the-reply"
        )
    assert (result.outcome, result.harm) == ("failed", "hang")
    assert "no progress" in result.message
