"""The probes of `adapter check`. Each docstring is what a user reads. None judges the client."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from typing import Any

from mcp_sparring.authoring.conversation import Fault
from mcp_sparring.authoring.rig import Rig, Undeclared, Untested, shaped
from mcp_sparring.driver.wire import FEATURES, CallResult, Hello, Response, Status

Probe = Callable[[Rig], Awaitable[None]]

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
        raise Fault("`hello` must declare a transport and a revision, or no case can run.")
    for feature in hello.features:
        if feature not in FEATURES:
            nearest = get_close_matches(feature, FEATURES, n=1, cutoff=0)[0]
            raise Fault(f"`hello` declares the unknown feature {feature!r}. Did you mean {nearest!r}?")
    for name, option in hello.options.items():
        if option.values is not None and option.default not in option.values:
            raise Fault(f"The default of the option {name!r} is not among its values.")


def _require_kind(response: Response, what: str, *kinds: str | None) -> None:
    """None among `kinds` allows a result."""
    kind = response.error.kind if response.error else None
    if kind not in kinds:
        got, wanted = (f"an error of kind `{each}`" if each else "a result" for each in (kind, kinds[0]))
        raise Fault(f"{what} gave {got}, and should give {wanted}.")


async def round_trip(rig: Rig) -> None:
    """It connects, lists, calls and closes on each declared transport"""
    for transport in rig.hello.transports:
        client, tool = await rig.connect(rig.serve(transport))
        called = await rig.result("call_tool", client, name=tool, arguments={})
        result = shaped(CallResult, called, "call_tool")
        if "hello" not in result.text:
            raise Fault(f"The tool said 'hello' over {transport}, which is not in the `content` of {called}.")
        if "rendered" in rig.hello.features and result.rendered is None:
            raise Fault("`hello` declares `rendered`, and the result of `call_tool` has none.")
        await rig.result("close", client)
        await rig.result("release", client)


async def unknown_operations(rig: Rig) -> None:
    """An unknown operation is unsupported"""
    client, _ = await rig.connect(rig.serve())
    for named in (None, client):
        _require_kind(await rig.ask("from_the_future", named), "An unknown operation", "unsupported")


async def unknown_keys(rig: Rig) -> None:
    """Unknown keys are ignored, in a line of any length"""
    novelty = {"from_the_future": {"text": "é\u2028" * 250_000}}
    client, tool = await rig.connect(rig.serve())
    number = rig.adapter.send("call_tool", client, extra=novelty, name=tool, arguments={}, **novelty)
    _require_kind(await rig.response(number, "call_tool", " with unknown keys"), "An unknown key", None)


async def concurrency(rig: Rig) -> None:
    """While a call waits, it answers a ping and serves another client"""
    server = rig.serve()
    _, waiting = await rig.hold_call(server)
    await rig.ask("ping", when=" while a call waits (does that call block the adapter?)")
    other, tool = await rig.connect(rig.serve())
    await rig.result("call_tool", other, name=tool, arguments={})
    server.gate(server.name).open()
    rig.result_of(await rig.response(waiting, "call_tool", " once it was let go"), "call_tool")


async def errors(rig: Rig) -> None:
    """The client's errors have the kind `client`"""
    server = rig.serve()
    client, tool = await rig.connect(server)
    server.on("tools/call", do={"error": -32602})
    # A framework may turn the error into a result for its model.
    failed = await rig.ask("call_tool", client, name=tool, arguments={})
    _require_kind(failed, "A call that the server refused", "client", None)

    client, number = rig.begin_connect(rig.serve(rules=[{"when": "*", "do": "error"}]))
    _require_kind(await rig.response(number, "connect"), "A refused `connect`", "client", None)
    closed = await rig.ask("close", client, when=" after a failed `connect`")
    _require_kind(closed, "`close` after a failed `connect`", None, "client")


async def cancel(rig: Rig) -> None:
    """A cancelled request still gets its response"""
    if "cancel" not in rig.hello.features:
        raise Undeclared
    server = rig.serve()
    _, number = await rig.hold_call(server)
    _require_kind(await rig.ask("cancel", id=number), "`cancel`", None)
    # Whether the client stops waiting is the client's affair.
    server.gate(server.name).open()
    ended = await rig.response(number, "call_tool", " after `cancel`")
    _require_kind(ended, "A cancelled call", "cancelled", None, "client")
    _require_kind(await rig.ask("cancel", id=number), "`cancel` of a request that has ended", None)


async def closing(rig: Rig) -> None:
    """`close` may come twice, and during `connect`"""
    client, _ = await rig.connect(rig.serve())
    for when in ("", " the second time"):
        _require_kind(await rig.ask("close", client, when=when), f"`close`{when}", None, "client")
    client, connecting = rig.begin_connect(rig.serve())
    closed = await rig.ask("close", client, when=" during `connect`")
    _require_kind(closed, "`close` during `connect`", None, "client")
    await rig.response(connecting, "connect", " that `close` overtook")


async def features(rig: Rig) -> None:
    """Each declared feature has its operation"""
    offers: dict[str, Any] = {"prompts": ["p"], "resources": ["mock://r"], "resourceTemplates": ["t"]}
    for feature in rig.hello.features:
        server, second = rig.serve(**offers), rig.serve()
        added = {"config": rig.config(second).model_dump(exclude_none=True)}
        operations: dict[str, list[tuple[str, dict[str, Any]]]] = {
            "prompts": [("list_prompts", {}), ("get_prompt", {"name": "p"})],
            "resources": [("list_resources", {}), ("read_resource", {"uri": "mock://r"})],
            "resource-templates": [("list_resource_templates", {})],
            "status": [("status", {})],
            "validate": [("validate_arguments", {"name": "echo", "arguments": {}})],
            "schema-forms": [("list_tools", {"form": form}) for form in ("strict", "pass-through")],
            "direct-call": [("call_tool", {"server": server.name, "name": "echo", "arguments": {}})],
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
        client, _ = await rig.connect(server)
        for op, params in operations[feature]:
            response = await rig.ask(op, client, **params)
            _require_kind(
                response, f"`{params.get('action', op)}` of the feature `{feature}`", None, "client"
            )
            if op == "status" and response.result is not None:
                shaped(Status, response.result, op)
        await rig.ask("close", client)


def _manage(action: str, **params: Any) -> tuple[str, dict[str, Any]]:
    return "manage", {"action": action, **params}


async def callbacks(rig: Rig) -> None:
    """Each declared handler asks the driver, and takes its answer"""
    handlers = [handler for handler in _CALLBACKS if handler in rig.hello.features]
    if not handlers:
        raise Undeclared
    rounds = [{"requests": {handler: _CALLBACKS[handler][0]}} for handler in handlers]
    server = rig.serve(tools=[{"name": "echo", "rounds": rounds}])
    client, number = rig.begin_connect(server, handlers=handlers)
    asked = await rig.answering(number, "connect", _ANSWERS)
    await rig.answering(rig.adapter.send("list_tools", client), "list_tools", _ANSWERS)
    number = rig.adapter.send("call_tool", client, name="echo", arguments={})
    asked |= await rig.answering(number, "call_tool", _ANSWERS)
    if silent := [handler for handler in handlers if handler not in asked]:
        raise Untested(f"The server asked, and no `{silent[0]}` event with an `ask` came.")
    if "roots-changed" in rig.hello.features:
        number = rig.adapter.send("manage", client, action="roots-changed")
        await rig.answering(number, "manage", _ANSWERS)
        _require_kind(await rig.response(number, "manage"), "`roots-changed`", None, "client")


async def end_of_input(rig: Rig) -> None:
    """It exits when stdin ends, even with a call under way"""
    await rig.hold_call(rig.serve())
    if not await rig.adapter.end_input(rig.patience):
        raise Fault(f"The adapter still ran {rig.patience:g} s after its stdin had ended.")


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
