"""The probes of `adapter check`. Each docstring is what a user reads. None judges the client."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from typing import Any

from mcp_sparring.adapter_check.probing import TOOL, Probing, Undeclared, Untested, shaped
from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.messages import CallResult, Reply, Server, Status

Probe = Callable[[Probing], Awaitable[None]]

_CALLBACKS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "roots": ({"method": "roots/list"}, {"roots": [{"uri": "file:///project"}]}),
    "sampling": (
        {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}},
        {"role": "assistant", "model": "none", "content": {"type": "text", "text": "hello"}},
    ),
    "elicitation": (
        {
            "method": "elicitation/create",
            "params": {"message": "Go on?", "requestedSchema": {"type": "object", "properties": {}}},
        },
        {"action": "decline"},
    ),
}
_ANSWERS = {handler: answer for handler, (_, answer) in _CALLBACKS.items()}


def require_sound_declarations(hello: Hello) -> None:
    if not (hello.transports and hello.revisions):
        raise Broke("`hello` must declare a transport and a revision, or no case can run.")
    for feature in hello.features:
        if feature not in FEATURES:
            nearest = get_close_matches(feature, FEATURES, n=1, cutoff=0)[0]
            raise Broke(f"`hello` declares the unknown feature {feature!r}. Did you mean {nearest!r}?")
    for name, option in hello.options.items():
        if option.values is not None and option.default not in option.values:
            raise Broke(f"The default of the option {name!r} is not among its values.")


def _require_kind(response: Reply, what: str, *kinds: str | None) -> None:
    """None among `kinds` allows a result."""
    kind = response.error.kind if response.error else None
    if kind not in kinds:
        got, wanted = (f"an error of kind `{each}`" if each else "a result" for each in (kind, kinds[0]))
        raise Broke(f"{what} gave {got}, and should give {wanted}.")


async def round_trip(probing: Probing) -> None:
    """It connects, lists, calls and closes on each declared transport"""
    for transport in probing.hello.transports:
        client, tool = await probing.connect(probing.serve(transport))
        called = await probing.result("call_tool", client, name=tool, arguments={})
        result = shaped(CallResult, called, "call_tool")
        if "hello" not in result.text:
            raise Broke(f"The tool said 'hello' over {transport}, which is not in the `content` of {called}.")
        if "rendered" in probing.hello.features and result.rendered is None:
            raise Broke("`hello` declares `rendered`, and the result of `call_tool` has none.")
        await probing.result("close", client)
        await probing.result("release", client)


async def unknown_operations(probing: Probing) -> None:
    """An unknown operation is unsupported"""
    client, _ = await probing.connect(probing.serve())
    for named in (None, client):
        _require_kind(await probing.ask("from_the_future", named), "An unknown operation", "unsupported")


async def unknown_keys(probing: Probing) -> None:
    """Unknown keys are ignored, in a line of any length"""
    novelty = {"from_the_future": {"text": "é\u2028" * 250_000}}
    client, tool = await probing.connect(probing.serve())
    number = probing.adapter.send("call_tool", client, extra=novelty, name=tool, arguments={}, **novelty)
    _require_kind(await probing.response(number, "call_tool", " with unknown keys"), "An unknown key", None)


async def concurrency(probing: Probing) -> None:
    """While a call waits, it answers a ping and serves another client"""
    server = probing.serve()
    _, waiting = await probing.hold_call(server)
    await probing.ask("ping", when=" while a call waits (does that call block the adapter?)")
    other, tool = await probing.connect(probing.serve())
    await probing.result("call_tool", other, name=tool, arguments={})
    server.gate(server.name).open()
    probing.result_of(await probing.response(waiting, "call_tool", " once it was let go"), "call_tool")


async def errors(probing: Probing) -> None:
    """The client's errors have the kind `client`"""
    server = probing.serve()
    client, tool = await probing.connect(server)
    server.on("tools/call", do={"error": -32602})
    # A framework may turn the error into a result for its model.
    failed = await probing.ask("call_tool", client, name=tool, arguments={})
    _require_kind(failed, "A call that the server refused", "client", None)

    client, number = probing.begin_connect(probing.serve(rules=[{"when": "*", "do": "error"}]))
    _require_kind(await probing.response(number, "connect"), "A refused `connect`", "client", None)
    closed = await probing.ask("close", client, when=" after a failed `connect`")
    _require_kind(closed, "`close` after a failed `connect`", None, "client")


async def cancel(probing: Probing) -> None:
    """A cancelled request still gets its response"""
    if "cancel" not in probing.hello.features:
        raise Undeclared
    server = probing.serve()
    _, number = await probing.hold_call(server)
    _require_kind(await probing.ask("cancel", id=number), "`cancel`", None)
    # Whether the client stops waiting is the client's affair.
    server.gate(server.name).open()
    ended = await probing.response(number, "call_tool", " after `cancel`")
    _require_kind(ended, "A cancelled call", "cancelled", None, "client")
    _require_kind(await probing.ask("cancel", id=number), "`cancel` of a request that has ended", None)


async def closing(probing: Probing) -> None:
    """`close` may come twice, and during `connect`"""
    client, _ = await probing.connect(probing.serve())
    for when in ("", " the second time"):
        _require_kind(await probing.ask("close", client, when=when), f"`close`{when}", None, "client")
    client, connecting = probing.begin_connect(probing.serve())
    closed = await probing.ask("close", client, when=" during `connect`")
    _require_kind(closed, "`close` during `connect`", None, "client")
    await probing.response(connecting, "connect", " that `close` overtook")


async def features(probing: Probing) -> None:
    """Each declared feature has its operation"""
    offers: dict[str, Any] = {"prompts": ["p"], "resources": ["mock://r"], "resourceTemplates": ["t"]}
    for feature in probing.hello.features:
        server, second = probing.serve(**offers), probing.serve()
        added = {"config": Server.of(second).model_dump(exclude_none=True)}
        operations: dict[str, list[tuple[str, dict[str, Any]]]] = {
            "prompts": [("list_prompts", {}), ("get_prompt", {"name": "p"})],
            "resources": [("list_resources", {}), ("read_resource", {"uri": "mock://r"})],
            "resource-templates": [("list_resource_templates", {})],
            "status": [("status", {})],
            "validate": [("validate_arguments", {"arguments": {}})],
            "schema-forms": [("list_tools", {"form": form}) for form in ("strict", "pass-through")],
            "direct-call": [("call_tool", {"server": server.name, "name": TOOL["name"], "arguments": {}})],
            "subscriptions": [
                ("subscribe", {"subscription": "s", "notifications": {"toolsListChanged": True}})
            ],
            "add-remove": [_manage("add", **added), _manage("remove", server=second.name)],
            "restart": [_manage("restart", server=server.name)],
            "disconnect": [_manage("disconnect")],
            "reconnect": [_manage("disconnect"), _manage("reconnect")],
            "configure": [_manage("configure", **added), _manage("forget", server=second.name)],
            "refresh": [_manage("refresh")],
        }
        if feature not in operations:
            continue
        client, tool = await probing.connect(server)
        for op, params in operations[feature]:
            response = await probing.ask(
                op, client, **params, **({"name": tool} if feature == "validate" else {})
            )
            _require_kind(
                response, f"`{params.get('action', op)}` of the feature `{feature}`", None, "client"
            )
            if op == "status" and response.result is not None:
                shaped(Status, response.result, op)
        await probing.ask("close", client)


def _manage(action: str, **params: Any) -> tuple[str, dict[str, Any]]:
    return "manage", {"action": action, **params}


async def callbacks(probing: Probing) -> None:
    """Each declared handler asks the driver, and takes its answer"""
    declared = probing.hello.features_in(probing.revision)
    handlers = [handler for handler in _CALLBACKS if handler in declared]
    if not handlers:
        raise Undeclared
    rounds = [{"requests": {handler: _CALLBACKS[handler][0]}} for handler in handlers]
    server = probing.serve(tools=[{**TOOL, "rounds": rounds}], revisions=[probing.revision])
    client, number = probing.begin_connect(server, handlers=handlers)
    asked = await probing.answering(number, "connect", _ANSWERS)
    number = probing.adapter.send("list_tools", client)
    asked |= await probing.answering(number, "list_tools", _ANSWERS)
    tool = probing.tool_in(probing.result_of(await probing.response(number, "list_tools"), "list_tools"))
    number = probing.adapter.send("call_tool", client, name=tool, arguments={})
    asked |= await probing.answering(number, "call_tool", _ANSWERS)
    if silent := [handler for handler in handlers if handler not in asked]:
        raise Untested(f"The server asked, and no `{silent[0]}` event with an `ask` came.")
    if "roots-changed" in declared:
        number = probing.adapter.send("manage", client, action="roots-changed")
        await probing.answering(number, "manage", _ANSWERS)
        _require_kind(await probing.response(number, "manage"), "`roots-changed`", None, "client")


async def end_of_input(probing: Probing) -> None:
    """It exits when stdin ends, even with a call under way"""
    await probing.hold_call(probing.serve())
    if not await probing.adapter.process.end_input(probing.patience):
        raise Broke(f"The adapter still ran {probing.patience:g} s after its stdin had ended.")


PROBES: list[Probe] = [
    round_trip,
    unknown_operations,
    unknown_keys,
    concurrency,
    errors,
    cancel,
    closing,
    features,
    callbacks,
    end_of_input,
]
