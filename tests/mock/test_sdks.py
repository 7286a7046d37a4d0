"""The official SDKs complete a list and a call on each transport."""

import os
import shutil
import subprocess

import pytest

from adapters.line import Line
from mcp_sparring.environments import resolve
from mcp_sparring_mock.revisions import LEGACY, MODERN
from mock.sdk import needs_sdk_2

SCRIPT = {"tools": ["a", {"name": "b", "result": "found"}]}
WAYS = [("stdio", LEGACY), ("stdio", MODERN), ("http", LEGACY), ("http", MODERN), ("sse", "2024-11-05")]
every_way = pytest.mark.parametrize(("transport", "revision"), WAYS)


@every_way
@needs_sdk_2
async def test_the_python_sdk(mock, transport, revision):
    from mcp import Client, StdioServerParameters
    from mcp.client.sse import sse_client
    from mcp.client.stdio import stdio_client

    server = mock.serve(transport, SCRIPT, revisions=revision)
    if transport == "stdio":
        place = stdio_client(StdioServerParameters(command=server.command, args=server.args), errlog=None)
    else:
        place = sse_client(server.url) if transport == "sse" else server.url
    async with Client(place) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["a", "b"]
        assert (await client.call_tool("b", {})).content[0].text == "found"
    assert server.journal.assert_called("b", times=1).revision == revision
    server.journal.assert_no_breaches()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs `node` on PATH")
@every_way
def test_the_typescript_sdk(mock, tmp_path, transport, revision):
    server = mock.serve(transport, SCRIPT, revisions=revision)
    place = {"command": server.command, "args": server.args} if transport == "stdio" else {"url": server.url}
    argv, env = (
        resolve("typescript-sdk", progress=print).argv,
        {"PATH": os.environ["PATH"], "HOME": str(tmp_path)},
    )
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:
        adapter = Line(process)
        adapter.take(id=adapter.connect("c", {"transport": transport, **place}, revision))
        assert [tool["name"] for tool in adapter.do("list_tools", "c")["result"]["tools"]] == ["a", "b"]
        assert adapter.do("call_tool", "c", name="b", arguments={})["result"]["content"][0]["text"] == "found"
        adapter.do("close", "c")
    assert server.journal.assert_called("b", times=1).revision == revision
    server.journal.assert_no_breaches()
