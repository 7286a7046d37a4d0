"""Released servers behind `serve --upstream` and `record`, with the Python SDK as the client."""

import contextlib
import os
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from mcp_sparring.clients.telemetry import TELEMETRY_OFF
from mcp_sparring.environments import resolve
from mcp_sparring.serving.record import Recorder
from mcp_sparring_mock.transports.ports import listen
from mock.commands import COMMAND, listening
from mock.installs import from_npm, needs_npm
from mock.sdk import needs_sdk_2

pytestmark = [pytest.mark.slow, needs_npm, needs_sdk_2]

#: server-everything would listen on every address.
LOOPBACK = Path(__file__).parents[2] / "benchmarks/official/loopback.cjs"
ENVIRONMENT = {"PATH": os.environ["PATH"], "SERVICE_TOKEN": "hush-hush", **TELEMETRY_OFF}


@dataclass
class Real:
    stdio: list[str]
    url: str
    calls: list[tuple[str, dict]]
    prompt: str


@contextlib.contextmanager
def over_http(argv):
    with listen() as free:
        port = free.getsockname()[1]
    words, quiet = [word.format(port=port) for word in argv], subprocess.DEVNULL
    with subprocess.Popen(
        words, env=ENVIRONMENT | {"PORT": str(port)}, stdout=quiet, stderr=quiet
    ) as process:
        try:
            while process.poll() is None:
                with (
                    contextlib.suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.fixture(scope="module", params=["server-everything", "fastmcp"])
def real(request):
    if request.param == "fastmcp":
        server = [resolve("fastmcp", progress=print).argv[0], str(Path(__file__).with_name("real_server.py"))]
        with over_http([*server, "http", "{port}"]) as url:
            calls = [("slowly", {"steps": 2}), ("fail", {}), ("echo", {"message": 1})]
            yield Real([*server, "stdio"], url, calls, "greet")
        return
    folder = from_npm("server-everything", "@modelcontextprotocol/server-everything@2026.8.31")
    server = ["node", "--require", str(LOOPBACK), str(folder / "node_modules/.bin/mcp-server-everything")]
    calls = [
        ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
        ("get-sum", {"a": 1.5, "b": 2}),
        ("get-tiny-image", {}),
        ("get-structured-content", {"location": "Chicago"}),
        ("get-resource-links", {"count": 2}),
        ("get-sum", {"a": "one"}),
    ]
    with over_http([*server, "streamableHttp"]) as url:
        yield Real([*server, "stdio"], url, calls, "args-prompt")


def client(server):
    """Of a URL or a command."""
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    if isinstance(server, str):
        return Client(server)
    command, *args = map(str, server)
    parameters = StdioServerParameters(command=command, args=args, env=ENVIRONMENT)
    return Client(stdio_client(parameters, errlog=subprocess.DEVNULL))


async def outcome(request):
    try:
        return await request
    except Exception as error:
        return type(error), str(error)


@contextlib.contextmanager
def served(script, transport, *flags):
    if transport == "stdio":
        yield [*COMMAND, "serve", script, "--stdio", *flags]
    else:
        with listening("serve", script, "--http", *flags) as run:
            yield run.url
        assert "Traceback" not in run.stderr


@pytest.mark.parametrize("its", ["http", "stdio"])
@pytest.mark.parametrize("ours", ["http", "stdio"])
async def test_the_first_call_fails_and_the_second_is_real(real, ours, its, tmp_path, monkeypatch):
    for name, value in TELEMETRY_OFF.items():
        monkeypatch.setenv(name, value)
    fault = "{status: 503}" if ours == "http" else "{error: 503}"
    (script := tmp_path / "fault.yaml").write_text(
        f"rules: [{{when: {{method: tools/call, nth: 1}}, do: {fault}}}]"
    )
    upstream, journal = real.url if its == "http" else shlex.join(real.stdio), tmp_path / "journal"
    steps = []

    async def step(progress, *_):
        steps.append(progress)

    with served(script, ours, "--upstream", upstream, "--journal", journal) as server:
        async with client(server) as each:
            failed, second = [await outcome(each.call_tool("echo", {"message": "hé"})) for _ in range(2)]
            await each.call_tool(*real.calls[0], progress_callback=step)
    assert (failed[0].__name__.endswith("Error"), second.content[0].text, steps) == (True, "Echo: hé", [1, 2])
    assert ('"status": 503' if ours == "http" else '"code": 503') in journal.read_text()


async def talk(server, real):
    steps = []

    async def step(*progress):
        steps.append(progress)

    async with client(server) as each:
        lists = (each.list_tools, each.list_prompts, each.list_resources, each.list_resource_templates)
        found = [await listing() for listing in lists]
        found += [await each.list_tools(cursor=found[0].next_cursor)] if found[0].next_cursor else []
        found += [await outcome(each.call_tool(*call, progress_callback=step)) for call in real.calls]
        found += [await outcome(each.get_prompt(name, {"city": "Oslo"})) for name in (real.prompt, "absent")]
        found += [await outcome(each.read_resource(uri)) for uri in (found[2].resources[0].uri, "absent://a")]
        return found, steps, each.server_info, each.server_capabilities, each.protocol_version


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_the_recording_gives_the_same_results_and_errors(real, transport, tmp_path):
    file = tmp_path / "bug.yaml"
    expected = await talk(real.url if transport == "http" else real.stdio, real)
    assert (len(expected[1]), sum(isinstance(each, tuple) for each in expected[0]) >= 2) == (2, True)
    if transport == "http":
        with listening("record", file, "--url", real.url) as run:
            assert await talk(run.url, real) == expected
        with listening("serve", file, "--http") as run:
            assert await talk(run.url, real) == expected
        assert run.status == 0
    else:
        assert await talk([*COMMAND, "record", file, "--", *real.stdio], real) == expected
        assert await talk([*COMMAND, "serve", file, "--stdio"], real) == expected


async def test_a_server_that_fails_now_and_then_gives_the_same_errors_again(real, mock, tmp_path):
    from mcp import Client

    faults = [
        {"status": 503},
        [{"truncate": 30}, "close"],
        [{"status": 502}, {"raw": "<h1>Bad gateway</h1>"}],
    ]
    rules = [{"when": {"method": "tools/call", "nth": n}, "do": do} for n, do in enumerate(faults, 1)]

    async def calls(server):
        async with Client(server.url, mode="legacy") as each:
            return [await outcome(each.call_tool("echo", {"message": "a"})) for _ in range(4)]

    expected = await calls(mock.http(rules=rules, upstream=real.url))
    assert [isinstance(each, tuple) for each in expected] == [True, True, True, False]
    recorded = mock.http(upstream=mock.http(rules=rules, upstream=real.url).url)
    assert await calls(recorded) == expected
    Recorder(recorded, tmp_path / "bug.yaml").save()
    assert await calls(mock.http(tmp_path / "bug.yaml")) == expected


@pytest.mark.parametrize("real", ["server-everything"], indirect=True)
async def test_a_secret_that_the_server_repeats_is_taken_out(real, tmp_path):
    async def environment(*words):
        async with client([*COMMAND, *words]) as each:
            return (await each.call_tool("get-env", {})).content[0].text

    said = await environment("record", tmp_path / "bug.yaml", "--", *real.stdio)
    assert (
        await environment("serve", tmp_path / "bug.yaml", "--stdio")
        == said.replace("hush-hush", "[redacted]")
        != said
    )
