"""A library that hands over the protocol's own objects must lose none of their fields."""

from collections.abc import Iterator
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import require, same, shown
from mcp_sparring.bench.endings import Failed
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import STRUCTURED
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

#: These are for the client itself.
_NOT_FOR_THE_CALLER = ("resultType", "ttlMs", "cacheScope", "io.modelcontextprotocol/")


def _lost(got: Any, sent: Any, path: str) -> Iterator[str]:
    if isinstance(sent, dict) and isinstance(got, dict):
        for key, value in sent.items():
            # A description has the suite's marker on the wire, and not once it is listed.
            if key == "description":
                yield from [] if got.get(key) else [f"{path}.{key}"]
            elif not key.startswith(_NOT_FOR_THE_CALLER) and not _only_for_the_client(value):
                yield from _lost(got.get(key), value, f"{path}.{key}")
    elif isinstance(sent, list) and isinstance(got, list) and len(got) == len(sent):
        for number, pair in enumerate(zip(got, sent, strict=True)):
            yield from _lost(*pair, f"{path}[{number}]")
    elif not same(got, sent):
        yield path


def _only_for_the_client(value: Any) -> bool:
    return isinstance(value, dict) and all(key.startswith(_NOT_FOR_THE_CALLER) for key in value)


def _expect_whole(server: MockServer, got: dict[str, Any], method: str) -> None:
    reply = require(server.journal.requests(method)[-1:], f"the client sends {method}")[0].reply
    lost = list(_lost(got, require(reply, "the server answers").result, method))
    if server.script.revisions[0] < LEGACY:
        lost = [path for path in lost if ".icons" not in path]
    if lost:
        raise Failed(
            f"The caller does not get {', '.join(lost)} as it came.",
            actual=shown(got),
            entry=reply,
            expected="every field that the server sent",
            about=got,
            variants=lost,
        )


_FEATURES = {"tools": (), "prompts": ("prompts",), "resources": ("resources", "resource-templates")}


@check(
    safety="A field that a library drops is lost to every program that is built on it.",
    each=list(_FEATURES),
    since=STRUCTURED,
    transports="stdio",
    needs="whole-objects",
)
async def keeps_every_field_of(bench: Bench, kind: str) -> None:
    """The {each}, and what comes of using them, have every optional field. The caller must get each."""
    bench.needs(*_FEATURES[kind])
    server, client = await bench.meet("results/every-field")
    lists = {kind: f"{kind}/list"} | (
        {"resourceTemplates": "resources/templates/list"} if kind == "resources" else {}
    )
    for key, method in lists.items():
        items = [item.model_dump(by_alias=True) for item in await client.list(key)]
        _expect_whole(server, {key: items}, method)
    if kind == "tools":
        _expect_whole(server, (await client.call("full", {})).model_dump(by_alias=True), "tools/call")
    elif kind == "prompts":
        _expect_whole(server, await client.get_prompt("full", {"city": "Bergen"}), "prompts/get")
    else:
        _expect_whole(server, await client.read_resource("file:///full"), "resources/read")
