"""What each Python adapter declares, it can do: old and new releases against a well-behaved mock."""

import os
import socket
from contextlib import contextmanager

import pytest

from adapters.line_process import LineProcess
from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.clients.messages import CallResult, Timeouts
from mcp_sparring.clients.telemetry import TELEMETRY_OFF
from mcp_sparring.environments import resolve
from mcp_sparring_mock import Mock
from mcp_sparring_mock.oauth.browser import log_in

pytestmark = pytest.mark.slow

CLIENTS = [
    "python-sdk",
    "python-sdk@1.9.0 pydantic==2.11.7",
    "python-sdk@1.30.0",
    "python-sdk@2.0.0",
    "python-sdk-group",
    "fastmcp",
    "fastmcp@2.14.0",
    "openai-agents",
    "openai-agents@0.0.9 mcp==1.9.4 pydantic==2.11.7 openai==1.76.0 griffe<2",
    "openai-agents@0.19.3 mcp==1.30.0",
    "pydantic-ai",
    "langchain",
    "langchain@0.1.6 mcp==1.9.4 pydantic==2.11.7 langchain-core<0.4",
    "swarms",
]
TOOLS = [{"name": "search", "description": "Finds", "result": "found"}]
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
TEXT = {"type": "text", "text": "hi"}
CALLBACKS = {
    "roots": ({"method": "roots/list"}, {"roots": [{"uri": "file:///work"}]}),
    "sampling": (
        {
            "method": "sampling/createMessage",
            "params": {"messages": [{"role": "user", "content": TEXT}], "maxTokens": 5},
        },
        {"role": "assistant", "model": "none", "content": TEXT},
    ),
    "elicitation": (
        {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": FORM}},
        {"action": "accept", "content": {"name": "Ada"}},
    ),
}


class Client(LineProcess):
    def result(self, op, **params):
        response = self.do(op, self.current, **params)
        assert response.error is None
        return response.result

    def call(self, name="search", **params):
        return CallResult.model_validate(self.result("call_tool", name=name, arguments={}, **params))

    def needs(self, *features):
        if missing := set(features) - set(self.hello.features):
            pytest.skip(f"does not declare {missing}")

    @contextmanager
    def using(self, *servers, settings=None, **params):
        self.current = self.connect(*({**entry(server), **(settings or {})} for server in servers), **params)
        yield
        self.result("close")


def entry(server):
    place = {"command": server.command, "args": server.args} if server.transport == "stdio" else {}
    return {"name": server.name, "transport": server.transport, **(place or {"url": server.url})}


@pytest.fixture
def mock():
    with Mock() as mock:
        yield mock


@contextmanager
def started(wanted, home):
    spec, *pins = wanted.split()
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "BROWSER": Mock().browser, **TELEMETRY_OFF}
    client = Client(resolve(spec, extra=pins, progress=print).argv, env=env, cwd=home)
    client.hello = Hello.model_validate(client.do("hello", protocol=1).result)
    client.answers = {event: lambda _, answer=answer: answer for event, (_, answer) in CALLBACKS.items()}
    client.answers["authorize"] = lambda params: {"redirect": log_in(params["url"])}
    yield client
    client.popen.communicate(timeout=30)


@pytest.fixture(scope="module", params=CLIENTS, ids=lambda spec: spec.split()[0])
def client(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp("home")) as client:
        yield client


@pytest.fixture
def login():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return {"redirect_uri": f"http://127.0.0.1:{free.getsockname()[1]}/callback", "client_name": "test"}


def test_it_declares_only_known_features(client):
    assert set(client.hello.features) <= FEATURES.keys()


def test_it_lists_and_calls_on_each_transport_and_revision(client, mock):
    for transport in client.hello.transports:
        for revision in ["2024-11-05"] if transport == "sse" else client.hello.revisions[1:]:
            with client.using(mock.serve(transport, tools=TOOLS, revisions=revision), revision=revision):
                [tool] = client.result("list_tools")["tools"]
                assert (tool["name"], tool["description"], client.call().text) == ("search", "Finds", "found")


def test_each_option_value_works(client, mock):
    for name, option in client.hello.options.items():
        for value in option.values[1:]:
            with client.using(mock.sse(tools=TOOLS), options={name: value}):
                [tool] = client.result("list_tools")["tools"]
                assert client.call(tool["name"]).text == "found"


def test_a_failure_is_reported_as_the_client_hands_it_over(client, mock):
    failed = {"content": [{"type": "text", "text": "no luck"}], "isError": True}
    rule = {"when": {"method": "tools/call", "nth": 2}, "do": {"error": "refused"}}
    with client.using(mock.stdio(tools=[{"name": "search", "result": failed}], rules=[rule])):
        replies = [client.do("call_tool", client.current, name="search") for _ in range(2)]
    release = client.hello.name, client.hello.version
    # Early releases raise what later ones hand to their model.
    raises_tool_errors = release == ("langchain", "0.1.6")
    tells_the_model = release[0] in ("openai-agents", "pydantic-ai") and release[1] != "0.0.9"
    raised = (raises_tool_errors, not tells_the_model)
    for reply, text, raises in zip(replies, ("no luck", "refused"), raised, strict=True):
        if raises:
            assert (reply.error.kind, text in reply.error.message) == ("client", True)
        else:
            assert (reply.result.get("isError") is not False, text in str(reply.result)) == (True, True)


def test_cancel_ends_a_call(client, mock):
    server = mock.stdio(tools=TOOLS, rules=[{"when": "tools/call", "do": {"silence": True}}])
    with client.using(server):
        call = client.send("call_tool", client.current, name="search")
        server.journal.wait_for(lambda: server.journal.requests("tools/call"))
        client.send("cancel", id=call)
        assert client.response(call).error.kind == "cancelled"


@pytest.mark.parametrize("method", ["initialize", "tools/list"])
def test_cancel_ends_a_connect_and_a_listing(client, mock, method):
    client.needs("cancel-connect", "cancel-listing")
    server = mock.stdio(
        tools=TOOLS, revisions="2025-03-26", rules=[{"when": method, "do": {"silence": True}}]
    )
    name, waiting = client.start_connect(entry(server))
    # Some clients list as they connect, and some connect only when they list.
    if client.hello.name in ("langchain", "swarms") or (
        method == "tools/list" and client.hello.name != "python-sdk-group"
    ):
        assert client.response(waiting).error is None
        waiting = client.send("list_tools", name)
    server.journal.wait_for(lambda: server.journal.requests(method))
    client.send("cancel", id=waiting)
    assert client.response(waiting).error.kind == "cancelled"
    client.do("close", name)


def test_it_works_with_its_default_timeout(client, mock):
    client.needs("default-timeout")
    timeouts = Timeouts(request=None).model_dump()
    for transport in client.hello.transports:
        with client.using(mock.serve(transport, tools=TOOLS), timeouts=timeouts):
            assert client.call().text == "found"


def test_an_expired_session_gives_the_declared_signal(client, mock):
    if not (signal := client.hello.duties.get("session")):
        pytest.skip("leaves no session to its caller")
    with client.using(mock.http("http/session-expires", revisions="2025-11-25")):
        assert client.do("call_tool", client.current, name="first").error.type == signal


def test_several_servers_share_one_list(client, mock):
    client.needs("multi-server")
    with client.using(*(mock.stdio(tools=[{"name": name, "result": name}]) for name in "ab")):
        tools = client.result("list_tools")["tools"]
        assert [client.call(tool["name"]).text for tool in tools] == ["a", "b"]


def test_prompts(client, mock):
    client.needs("prompts")
    with client.using(mock.stdio(prompts=[{"name": "greet", "result": "hello"}])):
        assert client.result("list_prompts")["prompts"][0]["name"] == "greet"
        assert client.result("get_prompt", name="greet")["messages"][0]["content"]["text"] == "hello"


def test_resources(client, mock):
    client.needs("resources")
    with client.using(mock.stdio(resources=[{"name": "note", "uri": "mock://note", "result": "noted"}])):
        assert client.result("list_resources")["resources"][0]["uri"] == "mock://note"
        assert client.result("read_resource", uri="mock://note")["contents"][0]["text"] == "noted"


@pytest.mark.parametrize("handler", CALLBACKS)
def test_a_handlers_answer_reaches_the_server(client, mock, handler):
    client.needs(handler)
    request, answer = CALLBACKS[handler]
    rule = {"when": "tools/call", "do": {"request": request}}
    server = mock.stdio(tools=TOOLS, rules=[rule], revisions=client.hello.revisions[:4])
    with client.using(server, handlers=[handler]):
        client.call()
    assert [response.result for response in server.journal.responses()] == [answer]


def test_progress_is_told_with_its_call(client, mock):
    client.needs("progress")
    rule = {"when": "tools/call", "do": [{"progress": 3}, {"gate": "told"}]}
    with client.using(mock.stdio(tools=TOOLS, rules=[rule])):
        call = client.send("call_tool", client.current, name="search", progress="mine")
        told = client.take(event="progress", client=client.current)["params"]
        mock.gate("told").open()
        assert (told["call"], told["progress"], client.response(call).error) == ("mine", 3, None)


def test_a_subscription_hears_of_a_change(client, mock):
    client.needs("subscriptions")
    rule = {"when": "tools/call", "do": {"change": {"tools": [*TOOLS, "more"]}}}
    with client.using(mock.http(tools=TOOLS, rules=[rule], revisions="2026-07-28"), revision="2026-07-28"):
        client.result("subscribe", subscription="tools", notifications={"toolsListChanged": True})
        client.call()
        heard = iter(lambda: client.take(event="notification", client=client.current)["params"], None)
        assert next(told for told in heard if told.get("subscription"))["method"].endswith("list_changed")


def test_it_connects_again_after_a_disconnect(client, mock):
    client.needs("reconnect")
    server = mock.stdio(tools=TOOLS, revisions="2025-03-26")
    with client.using(server):
        client.result("manage", action="disconnect")
        before = len(server.journal.requests("initialize"))
        client.result("manage", action="reconnect")
        assert client.call().text == "found"
    assert len(server.journal.requests("initialize")) > before


@pytest.mark.parametrize(
    ("feature", "settings", "auth"),
    [
        ("headers", {"headers": {"X-API-Key": "k"}}, {"api_key": {"value": "k"}}),
        ("bearer", {"bearer": "t"}, {"bearer": "t"}),
        (
            "api-key",
            {"api_key": {"key": "k", "header": "X-API-Key", "prefix": ""}},
            {"api_key": {"value": "k"}},
        ),
    ],
)
def test_fixed_credentials_reach_the_server(client, mock, feature, settings, auth):
    client.needs(feature)
    with client.using(mock.sse(tools=TOOLS, auth=auth), settings=settings):
        assert client.call().text == "found"


@pytest.mark.parametrize(
    ("feature", "given"),
    [
        ("oauth", {}),
        ("oauth-preregistered", {"client_id": "app", "client_secret": "s"}),
        (
            "oauth-client-credentials",
            {"client_id": "app", "client_secret": "s", "grant": "client_credentials"},
        ),
    ],
)
def test_a_login_works_and_is_kept(client, mock, login, feature, given):
    client.needs(feature)
    if client.hello.name == "swarms" and "grant" not in given:
        pytest.skip("its browser login crashes on mcp 2, and has a test of its own")
    issuer = {"clients": [{"client_id": "app", "client_secret": "s"}]}
    server = mock.http(tools=TOOLS, auth={"oauth": True, "issuer": issuer}, strict=False)
    steps = []
    for _ in range(2):
        with client.using(server, settings={"oauth": login | given | {"issuer": server.oauth.issuer}}):
            assert client.call().text == "found"
        steps.append([event.detail["step"] for event in server.journal.events("oauth")])
    assert ("registered" in steps[0]) == (not given)
    assert steps[1].count("authorized") == steps[0].count("authorized")


@pytest.mark.parametrize(
    ("options", "store"), [({}, ".mcp-oauth"), ({"oauth-api": "provider"}, ".mcp-tokens")]
)
def test_the_sdk_logs_in_through_the_api_that_it_recommends(mock, login, tmp_path, options, store):
    server = mock.http(tools=TOOLS, auth={"oauth": True})
    with (
        started("python-sdk@2.4.1", tmp_path) as client,
        client.using(server, settings={"oauth": login}, options=options),
    ):
        assert client.call().text == "found"
    assert [folder.name for folder in tmp_path.glob(".mcp-*")] == [store]


def test_swarms_logs_in_where_it_can_and_writes_its_own_cache(mock, login, tmp_path):
    bare_origin = {
        "when": {"endpoint": "resource-metadata"},
        "do": {"merge": {"resource": "{{mock.origin}}"}},
    }
    server = mock.http(tools=TOOLS, auth={"oauth": True}, rules=[bare_origin], strict=False)
    with started("swarms mcp==1.30.0", tmp_path) as client, client.using(server, settings={"oauth": login}):
        assert client.call().text == "found"
    assert len(list(tmp_path.glob(".swarms/mcp_auth/*.json"))) == 1
