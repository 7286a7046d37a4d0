"""What the Go, Java, Rust and Scala adapters report of their clients."""

import asyncio
import contextlib
import os
from pathlib import Path

import httpx
import pytest

from mcp_sparring.adapter_check.check import check_adapter, greet, started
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


@pytest.mark.parametrize("spec", ["go-sdk", "rust-sdk"])
async def test_two_clients_log_in_once(spec):
    async with trial_of(spec) as trial:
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


@pytest.mark.parametrize("spec", ["java-sdk", "rust-sdk"])
async def test_adapter_check_is_clean(spec):
    results = []
    await check_adapter(resolve(spec, progress=print), 15, results.append)
    assert len(results) > 5
    assert not [result for result in results if result.outcome != "passed"]


async def call_in(trial, revision, script):
    """How a call of the tool `first` ends."""
    servers = [trial.config(trial.mock.http(script, revisions=revision)).model_dump(exclude_none=True)]
    await trial.result("connect", revision, servers=servers, revision=revision, timeouts={"request": None})
    return await trial.ask("call_tool", revision, name="first", arguments={})


@pytest.mark.parametrize("spec", ["java-sdk", "rust-sdk"])
async def test_an_error_of_the_server_keeps_its_code_in_both_eras(spec):
    script = {"tools": ["first"], "rules": [{"when": "tools/call", "do": {"error": -32602}}]}
    async with trial_of(spec) as trial:
        for revision in ("2025-11-25", "2026-07-28"):
            assert (await call_in(trial, revision, script)).error.code == -32602


@pytest.mark.parametrize(
    ("spec", "cause"), [("java-sdk", "McpTransportException"), ("rust-sdk", "HttpStatus")]
)
async def test_a_failed_connect_is_reported_with_its_cause(spec, cause):
    async with trial_of(spec) as trial:
        server = trial.serve("http", rules=[{"when": "initialize", "do": {"status": 503}}])
        error = (await trial.response(connect(trial, "c", (server, {})), "connect")).error
    assert "503" in error.message
    assert any(cause in name for name in error.causes), error


async def test_java_shows_the_stray_reply_that_only_its_newer_client_takes():
    async with trial_of("java-sdk@2.2.0") as trial:
        calls = [await call_in(trial, each, "http/reply-to-nobody") for each in ("2025-11-25", "2026-07-28")]
    assert [call.result["content"][0]["text"] for call in calls] == ["First result", "Stray result"]


async def test_rust_survives_arguments_that_its_json_type_cannot_hold():
    async with trial_of("rust-sdk") as trial:
        client, tool = await trial.connect(trial.serve())
        call = await trial.ask("call_tool", client, name=tool, arguments={"half": "\ud83d"})
        assert call.error.kind == "unsupported"
        assert (await trial.result("call_tool", client, name=tool))["content"][0]["text"] == "hello"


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
