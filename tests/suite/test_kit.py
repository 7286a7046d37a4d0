"""The Python kit, as the driver meets it: a process that speaks JSON lines."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from adapters.line_process import LineProcess
from mcp_sparring.clients.adapter.wire import OPERATIONS, Hello
from mcp_sparring.clients.launch import KIT
from mcp_sparring.kit import host

ADAPTER = """
import asyncio, contextlib, logging, os
from mcp_sparring.kit import Adapter, Unsupported, choice

print("noise at import")


class RpcError(Exception):
    code = -32602


class Toy(Adapter):
    version = "1.2"
    features = ("cancel",)
    options = {"colour": choice("The colour", "red", "blue")}
    loggers = ("toy",)

    @contextlib.asynccontextmanager
    async def session(self):
        opener = asyncio.current_task()
        try:
            async with asyncio.TaskGroup() as self.group:
                yield
        finally:
            self.emit("notification", {"closed_where_opened": asyncio.current_task() is opener})

    async def connect(self, config):
        self.config = config
        await self.stack.enter_async_context(self.session())
        if config.server.name == "silent":
            await asyncio.Event().wait()

    async def list_tools(self, cursor):
        return [{"name": self.config.options["colour"], "description": cursor}]

    async def list_prompts(self):
        return []

    async def call_tool(self, name, arguments):
        async def fail():
            raise ConnectionError("the transport died")

        match name:
            case "wait":
                await asyncio.Event().wait()
            case "collapse":
                self.group.create_task(fail())
                await asyncio.Event().wait()
            case "print":
                os.system("echo noise of a child")
                logging.getLogger("toy").debug("a detail")
            case "ask":
                return await self.ask("roots", {})
            case "grouped":
                raise ExceptionGroup("outer", [ExceptionGroup("inner", [RpcError("bad arguments")])])
            case "wrapped":
                raise RuntimeError("try again") from RpcError("bad arguments")
            case "slip":
                return self.misspelt
            case "unsupported":
                raise Unsupported("no such thing")
            case "opaque":
                return {"content": object()}
        return {"arguments": arguments}


class Blocking(Toy):
    def call_tool(self, name, arguments): ...


class BlockingExtra(Toy):
    def list_prompts(self): ...


class Misnamed(Toy):
    async def call_tool(self, tool, arguments, retries=0): ...
"""


SERVER = {"name": "main", "transport": "http", "url": "http://unused.invalid", "newer": 1}


def start(target):
    # With -S there are no installed packages, as in a client's own environment.
    return LineProcess([sys.executable, "-S", KIT, target], stderr=subprocess.PIPE)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    file = tmp_path_factory.mktemp("kit") / "toy.py"
    file.write_text(ADAPTER)
    return file


@pytest.fixture(scope="module")
def kit(toy):
    process = start(f"{toy}:Toy")
    yield process
    process.popen.communicate(timeout=30)


def test_hello_adds_the_features_that_the_class_implies(kit):
    hello = Hello.model_validate(kit.do("hello", protocol=1).result)
    assert (hello.name, hello.version) == ("Toy", "1.2")
    assert hello.features == ["caller-edits", "caller-pages", "cancel", "leftovers", "logs", "prompts"]
    assert hello.options["colour"].values == ["red", "blue"]


def test_each_client_has_its_own_options(kit):
    plain, blue = kit.connect(SERVER), kit.connect(SERVER, options={"colour": "blue"})
    assert kit.do("list_tools", plain).result == {"tools": [{"name": "red", "description": None}]}
    assert kit.do("list_tools", blue, cursor="").result == {"tools": [{"name": "blue", "description": ""}]}


def test_an_empty_list_keeps_its_key(kit):
    assert kit.do("list_prompts", kit.connect(SERVER)).result == {"prompts": []}


@pytest.mark.parametrize("arguments", [None, {}, {"a": None, "b": "\u2028\ud800"}])
def test_arguments_arrive_unchanged(kit, arguments):
    given = {} if arguments is None else {"arguments": arguments}
    assert kit.do("call_tool", kit.connect(SERVER), name="echo", **given).result == {"arguments": arguments}


@pytest.mark.parametrize(
    ("tool", "kind", "raised", "code", "said"),
    [
        ("grouped", "client", "RpcError", -32602, "bad arguments"),
        ("wrapped", "client", "RuntimeError", -32602, "bad arguments"),
        ("slip", "adapter", "AttributeError", None, "misspelt"),
        ("opaque", "adapter", "TypeError", None, "not JSON"),
        ("unsupported", "unsupported", "Unsupported", None, "no such thing"),
    ],
)
def test_an_error_is_blamed_on_its_source(kit, tool, kind, raised, code, said):
    error = kit.do("call_tool", kit.connect(SERVER), name=tool).error
    assert (error.kind, error.type, error.code) == (kind, raised, code)
    assert said in error.message


@pytest.mark.parametrize("op", ["status", "session", "from-the-future"])
def test_other_operations_are_unsupported(kit, op):
    assert kit.do(op, kit.connect(SERVER)).error.kind == "unsupported"


def test_cancel_ends_one_call_and_leaves_the_client_usable(kit):
    client = kit.connect(SERVER)
    waiting = kit.send("call_tool", client, name="wait")
    assert kit.do("cancel", id=waiting).result == {}
    assert kit.response(waiting).error.kind == "cancelled"
    assert kit.do("call_tool", client, name="echo").error is None


def test_a_client_closes_in_the_task_that_opened_it_and_may_close_twice(kit):
    client = kit.connect(SERVER)
    assert [kit.do("close", client).result for _ in range(2)] == [{}, {}]
    assert kit.take(client=client)["params"] == {"closed_where_opened": True}


def test_close_overtakes_connect(kit):
    client, connecting = kit.start_connect({**SERVER, "name": "silent"})
    assert kit.do("close", client).result == {}
    assert kit.response(connecting).error.kind == "client"


def test_cancel_overtakes_connect(kit):
    _, connecting = kit.start_connect({**SERVER, "name": "silent"})
    kit.send("cancel", id=connecting)
    assert kit.response(connecting).error.kind == "cancelled"


def test_a_failed_task_group_fails_the_running_call_and_later_ones(kit):
    client = kit.connect(SERVER)
    errors = [kit.do("call_tool", client, name=name).error for name in ("collapse", "echo")]
    assert [error.message for error in errors] == ["the transport died"] * 2


def test_the_driver_answers_or_refuses_a_callback(kit):
    client = kit.connect(SERVER)
    calls = [kit.send("call_tool", client, name="ask") for _ in range(2)]
    first, second = (kit.take(event="roots", client=client)["ask"] for _ in calls)
    kit.send("answer", ask=second, error="the user left")
    kit.send("answer", ask=first, result={"roots": []})
    assert kit.response(calls[0]).result == {"roots": []}
    assert kit.response(calls[1]).error.message == "the user left"


def test_an_answer_may_come_after_its_call_was_cancelled(kit):
    client = kit.connect(SERVER)
    call = kit.send("call_tool", client, name="ask")
    ask = kit.take(event="roots", client=client)["ask"]
    kit.send("cancel", id=call)
    assert kit.response(call).error.kind == "cancelled"
    assert kit.do("answer", ask=ask, result={}).result == {}


def test_prints_go_to_stderr_logs_become_events_and_eof_ends_it(toy):
    kit = start(f"{toy}:Toy")
    client = kit.connect(SERVER)
    kit.do("call_tool", client, name="print")
    assert kit.take(event="log") == {
        "event": "log",
        "client": client,
        "params": {"text": "a detail", "level": "debug"},
    }
    kit.send("call_tool", client, name="wait")
    assert kit.popen.communicate(timeout=30) == ("", "noise at import\nnoise of a child\n")
    assert kit.popen.returncode == 0


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("Missing", "", "has no class Missing"),
        ("Blocking", "", "needs `async def call_tool`"),
        ("BlockingExtra", "", "needs `async def list_prompts`"),
        ("Misnamed", "", "has the parameter `tool`. The kit passes, by name: name, arguments"),
        ("Toy", "\nhello\n", "A request is not JSON"),
    ],
)
def test_it_says_why_it_cannot_go_on(toy, name, typed, said):
    popen = start(f"{toy}:{name}").popen
    assert said in popen.communicate(typed, timeout=30)[1]
    assert popen.returncode != 0


def test_a_traceback_begins_in_the_adapter(tmp_path):
    (tmp_path / "mine.py").write_text("import no_such_client")
    lines = start(f"{tmp_path / 'mine.py'}:Mine").popen.communicate(timeout=30)[1].splitlines()
    assert 'mine.py", line 1' in lines[1]
    assert "No module named 'no_such_client'" in lines[-1]


def test_both_kits_have_the_operations_of_the_protocol():
    built_in = {"hello", "connect", "close", "release", "ping", "cancel", "answer", "leftovers"}
    javascript = (Path(host.__file__).parents[1] / "kit.mjs").read_text()
    assert set(re.findall(r"(\w+): {\s*method:", javascript)) == OPERATIONS.keys() - built_in
    taken = {op: set(shape.params) - {"edit"} for op, shape in OPERATIONS.items() if op not in built_in}
    assert {op: set(names) for op, names in host.OPERATIONS.items()} == taken
