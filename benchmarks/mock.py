"""Measures the mock against its targets, and exits with 1 if it misses one. Use a quiet machine.

python -m benchmarks.mock
"""

import http.client
import json
import multiprocessing
import shlex
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import psutil

from benchmarks.figure import Figure, printed
from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import META, MODERN

MIB = 1024 * 1024
SPARRING = [sys.executable, "-m", "mcp_sparring"]
HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
HEADERS |= {"mcp-protocol-version": MODERN, "mcp-method": "tools/list"}
PARAMS: dict[str, Any] = {"_meta": {f"{META}protocolVersion": MODERN, f"{META}clientCapabilities": {}}}
REQUEST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": PARAMS}).encode()


def connect(url: str) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(urlsplit(url).netloc)


def list_tools(connection: http.client.HTTPConnection) -> bytes:
    connection.request("POST", "/mcp", REQUEST, HEADERS)
    reply = connection.getresponse().read()
    assert b'"tools"' in reply[:200], reply[:200]
    return reply


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def fresh_mock() -> float:
    """Set-up and tear-down, with a client's connection still open at the end."""
    mock, began = Mock(), time.perf_counter()
    server = mock.http(tools=["a", "b", "c"], page_size=1)
    set_up = time.perf_counter() - began
    list_tools(connection := connect(server.url))
    tear_down = seconds(mock.close)
    connection.close()
    return set_up + tear_down


def first_answer(transport: str) -> float:
    """From the launch of `serve` to its answer."""
    command = [*SPARRING, "serve", "pagination/three-pages", transport]
    began, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0) as process:
        assert process.stdin
        assert process.stdout
        process.stdin.write(REQUEST + b"\n")
        line = process.stdout.readline()
        assert b'"tools"' in (list_tools(connect(line.decode().strip())) if transport == "--http" else line)
        elapsed = time.perf_counter() - began
        process.terminate()
    return elapsed


@contextmanager
def running(*words: str) -> Iterator[subprocess.Popen[bytes]]:
    pipe, command = subprocess.PIPE, [*SPARRING, *words]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def line_from(process: subprocess.Popen[bytes], asked: bytes = b"") -> str:
    assert process.stdin
    assert process.stdout
    process.stdin.write(asked)
    process.stdin.flush()
    return process.stdout.readline().decode().strip()


def server_from_control() -> float:
    """From the POST to its answer, which has the URL of a server that listens."""
    with running("control") as process:
        control = json.loads(line_from(process))
        connection, token = connect(control["url"]), {"authorization": f"Bearer {control['token']}"}
        body, times = json.dumps({"script": {"tools": ["a", "b", "c"], "page_size": 1}}), []
        for _ in range(200):
            began = time.perf_counter()
            connection.request("POST", "/servers", body, token)
            server = json.loads(connection.getresponse().read())
            times.append(time.perf_counter() - began)
            list_tools(connect(server["url"]))
            connection.request("DELETE", f"/servers/{server['id']}", None, token)
            connection.getresponse().read()
    return statistics.median(times)


def added_by_upstream(transport: str) -> float:
    """The same request in turn to a server and to `serve`, with its trace, in front of such a server."""
    real, rule = ["serve", "pagination/three-pages", transport, "--quiet"], {"when": "ping", "do": "error"}
    with running(*real) as direct:
        upstream = line_from(direct) if transport == "--http" else shlex.join([*SPARRING, *real])
        with running(
            "serve", "--set", json.dumps({"rules": [rule]}), transport, "--upstream", upstream
        ) as front:
            if transport == "--http":
                asks = [partial(list_tools, connect(url)) for url in (upstream, line_from(front))]
                times = [[seconds(ask) for ask in asks] for _ in range(1_000)]
            else:
                assert '"tools"' in line_from(front, REQUEST + b"\n")
                lines = [partial(line_from, process, REQUEST + b"\n") for process in (direct, front)]
                times = [[seconds(ask) for ask in lines] for _ in range(1_000)]
    without, through = map(statistics.median, zip(*times, strict=True))
    return float(through - without)


def serve_tools(count: int) -> None:
    with Mock() as mock:
        assert list_tools(connect(mock.http(tools=count).url)).count(b'"inputSchema"') == count


def time_of_tools(count: int) -> float:
    serve_tools(1)
    return seconds(lambda: serve_tools(count))


def memory_of_tools(count: int) -> int:
    serve_tools(1)
    tracemalloc.start()
    serve_tools(count)
    return tracemalloc.get_traced_memory()[1]


def looping_client(requests: int) -> list[int]:
    """The resident memory at the start, half way, and at the end."""
    with Mock() as mock:
        connection, sizes = connect(mock.http(tools=20).url), [psutil.Process().memory_info().rss]
        for _ in range(2):
            for _ in range(requests // 2):
                list_tools(connection)
            sizes.append(psutil.Process().memory_info().rss)
        assert mock.journal.count("tools/list") == requests
    return sizes


def alone(work: Callable[[int], Any], argument: int) -> Any:
    """In a new process, so that no measurement inherits another's heap."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, argument).result()


def figures() -> Iterator[Figure]:
    yield Figure("a fresh HTTP mock", 1000 * statistics.median(fresh_mock() for _ in range(200)), "ms", 10)
    for transport in ("--http", "--stdio"):
        figure = statistics.median(first_answer(transport) for _ in range(9))
        yield Figure(f"serve {transport}, launch to answer", figure, "s", 0.5)
    yield Figure("a server from control", 1000 * server_from_control(), "ms", 10)
    for transport in ("--http", "--stdio"):
        yield Figure(
            f"added to a request by {transport} --upstream", 1000 * added_by_upstream(transport), "ms", 2
        )
    few, many = (min(alone(time_of_tools, count) for _ in range(5)) for count in (10_000, 100_000))
    yield Figure(f"100,000 tools ({many:.2f} s) against 10,000, time", many / few, "times", 12)
    few, many = (alone(memory_of_tools, count) for count in (10_000, 100_000))
    yield Figure(f"100,000 tools ({many / MIB:.0f} MiB) against 10,000, memory", many / few, "times", 12)
    start, middle, end = (size / MIB for size in alone(looping_client, 60_000))
    what = f"a looping client: 30,000 requests take {middle - start:.0f} MiB, and 30,000 more take"
    yield Figure(what, end - middle, "MiB", 10)


if __name__ == "__main__":
    sys.exit(0 if all(figure.met for figure in printed(figures())) else 1)
