"""What the Go and Scala adapters report of their clients."""

import asyncio
import contextlib
import os
from pathlib import Path

import httpx
import pytest

from mcp_sparring.adapter_check.check import greet, started
from mcp_sparring.adapter_check.probing import Probing
from mcp_sparring.environments import resolve
from mcp_sparring_mock import Mock

pytestmark = pytest.mark.slow


@contextlib.asynccontextmanager
async def trial_of(spec, environment=None):
    async with started(resolve(spec, environment=environment, progress=print)) as adapter:
        with Mock() as mock:
            yield Probing(adapter, await greet(adapter, 60), mock, 30)


def connect(trial, client, *servers):
    configs = [{**trial.config(server).model_dump(exclude_none=True), **more} for server, more in servers]
    return trial.adapter.send(
        "connect", client, servers=configs, revision=trial.revision, timeouts={"request": 600}
    )


async def test_an_event_stream_of_the_oldest_go_sdk_outlives_connect():
    async with trial_of("go-sdk@1.8.0") as trial:
        client, tool = await trial.connect(trial.serve("sse"))
        assert (await trial.result("call_tool", client, name=tool))["content"][0]["text"] == "hello"


async def test_go_names_the_error_that_its_caller_looks_for():
    async with trial_of("go-sdk") as trial:
        server = trial.mock.http("http/session-expires", revisions="2025-11-25")
        servers = [trial.config(server).model_dump(exclude_none=True)]
        await trial.result("connect", "c", servers=servers, revision="2025-11-25", timeouts={"request": None})
        call = await trial.response(trial.adapter.send("call_tool", "c", name="first"), "call_tool")
        assert "ErrSessionMissing" in call.error.causes


async def test_go_logs_in_once_for_two_clients():
    async with trial_of("go-sdk") as trial:
        server = trial.serve("http", auth={"oauth": {}})
        login = (server, {"oauth": {"redirect_uri": f"{server.origin}/callback"}})
        first = connect(trial, "first", login)
        while (event := await asyncio.wait_for(trial.adapter.events.get(), 30)).event != "authorize":
            assert event.event == "log"
        redirect = httpx.get(event.params["url"], trust_env=False).headers["location"]
        await trial.result("answer", ask=event.ask, result={"redirect": redirect})
        assert (await trial.response(first, "connect")).error is None
        assert (await trial.response(connect(trial, "second", login), "connect")).error is None
        assert (await trial.result("list_tools", "second"))["tools"][0]["name"] == "echo"
        assert len(server.journal.exchanges(endpoint="token")) == 1


@pytest.mark.skipif("STTP_AI_CLASS_PATH" not in os.environ, reason="STTP_AI_CLASS_PATH names no build")
async def test_sttp_ai_reports_what_its_agents_give_a_model():
    async with trial_of("sttp-ai", Path(os.environ["STTP_AI_CLASS_PATH"])) as trial:
        schema = {"type": "object", "properties": {"optional": {"type": "string"}}}
        failure = {"content": [{"type": "text", "text": "bad"}], "isError": True}
        tools = [{"name": "a.b", "inputSchema": schema, "result": failure}, {"name": "x", "result": "one"}]
        first = trial.serve("stdio", tools=tools, page_size=1)
        second = trial.serve("http", tools=[{"name": "p_x", "result": "two"}])
        await trial.response(connect(trial, "c", (first, {"prefix": "p"}), (second, {})), "connect")

        listed = (await trial.result("list_tools", "c"))["tools"]
        assert [tool["name"] for tool in listed] == ["p_a_b", "p_x", "p_x"]
        assert listed[0]["inputSchema"] == schema
        strict = (await trial.result("list_tools", "c", form="strict"))["tools"]
        assert strict[0]["inputSchema"]["required"] == ["optional"]
        for name, rendered in {"p_a_b": "Tool execution failed: bad", "p_x": "two"}.items():
            assert (await trial.result("call_tool", "c", name=name))["rendered"] == rendered
