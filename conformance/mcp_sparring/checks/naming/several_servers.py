"""Names that collide across the servers of one client."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.routing import WRONG_TOOL, both, expect_each_reached
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Item
from mcp_sparring_mock import MockServer

NO_SHADOW = "naming/no-server-shadows-another"

CLASH = Policy(
    "name-clash",
    "What becomes of a tool name that two servers offer.",
    {
        "double-dash": "Each holder becomes `<server>--<tool>`, and other tools keep their names.",
        "renames": "The tools are told apart in another way.",
        "error": "Connecting or listing fails.",
        "first-wins": "Calls go to the first server.",
        "last-wins": "Calls go to the last server.",
    },
    profiles={"dexto": "double-dash", "sttp-ai": "last-wins"},
    unsafe={"first-wins": NO_SHADOW, "last-wins": NO_SHADOW},
)
RIVAL = Policy(
    "rival-removed",
    "What a tool is called once the other server that had its name is removed.",
    {
        "restores": "It has its plain name again.",
        "keeps": "It keeps the longer name.",
        "error": "The client refuses the second server.",
    },
    profiles={"dexto": "restores"},
)
SERVER_NAMES = Policy(
    "server-names",
    "What becomes of a server's name with characters outside `A-Za-z0-9_-`.",
    {
        "sanitised": "In tool names they become `_`, and servers whose names then collide are refused.",
        "accepted": "`my@server` and `my_server` can be connected together.",
        "error": "The client refuses the second server.",
    },
    profiles={"dexto": "sanitised"},
)
OBJECT_KEYS = Policy(
    "reserved-server-names",
    "Whether a server can be configured under a name that every JavaScript object has.",
    {"none": "All work.", "proto": "`__proto__` is refused; `constructor` and `toString` work."},
    profiles={"dexto": "proto"},
)
PROMPT_CLASH = Policy(
    "prompt-clash",
    "What becomes of a prompt name that two servers offer.",
    {
        "renames": "The prompts are told apart.",
        "first-wins": "The first server's.",
        "last-wins": "The last one's.",
        "error": "The client refuses the second server.",
    },
    profiles={"dexto": "last-wins"},
)
RESOURCE_KEYS = Policy(
    "resource-keys",
    "How the caller names a resource whose URI two servers offer.",
    {
        "qualified": "Each has a key of its own, which reads it.",
        "ambiguous": "One URI stands for both.",
        "error": "The client refuses the second server.",
    },
    profiles={"dexto": "qualified"},
)
DIRECT = Policy(
    "direct-call",
    "Which names a call takes that also names its server.",
    {
        "literal": "The server's own, whatever the aliases.",
        "aliases": "An alias is resolved.",
        "error": "The client refuses the second server.",
    },
    profiles={"dexto": "literal"},
)


async def in_turn(bench: Bench, fixture: str) -> tuple[MockServer, MockServer, Client]:
    """Connect the fixture's two servers, the second after the first where the client can."""
    first, last = both(bench.serve(fixture))
    if not bench.has("add-remove"):
        return first, last, await bench.connect(first, last)
    client = await bench.connect(first)
    await client.connected()
    await client.manage("add", bench.config(last))
    return first, last, client


def _searches(server: MockServer, listed: list[Item]) -> list[str]:
    """What the client calls that server's `search`."""
    return [tool.name for tool in listed if tool.origin == (server.name, "search")]


async def expect_apart(bench: Bench, fixture: str) -> bool:
    """True if every tool was reached, and False if the client said that it could not."""
    servers = both(bench.serve(fixture))
    return await expect_each_reached(bench, await bench.connect(*servers), servers)


@check(safety=WRONG_TOOL, needs="multi-server", spec="tool-disambiguate")
async def no_server_shadows_another(bench: Bench) -> None:
    """Two servers offer `search`. Each must be reached, or the client must say that it cannot."""
    await expect_apart(bench, "naming/two-servers")


@check(spec="tool-not-serverinfo", needs="multi-server", after=NO_SHADOW)
async def server_info_is_no_key(bench: Bench) -> None:
    """Two servers offer `search` and call themselves the same. The client should not rely on that name."""
    expect(
        (
            await expect_apart(bench, "naming/twin-servers")
            or not await expect_apart(bench, "naming/two-servers")
        ),
        "The client tells two servers' tools apart only while their `serverInfo` names differ.",
        expected="both servers' tools",
    )


@check(safety=WRONG_TOOL, needs="multi-server", transports="stdio", after=NO_SHADOW)
async def made_up_name_takes_no_real_one(bench: Bench) -> None:
    """Two servers share `search`, and other tools are named like its aliases. All must stay apart."""
    await expect_apart(bench, "naming/names-like-aliases")


@check(safety=WRONG_TOOL, needs=["multi-server", "prefix"], transports="stdio", after=NO_SHADOW)
async def prefixes_do_not_collide(bench: Bench) -> None:
    """The prefix `a` meets the tool `b_c`, and `a_b` meets `c`. The two tools must stay apart."""
    servers = both(bench.serve("naming/prefixes-that-collide"))
    configs = [
        bench.config(server, prefix=prefix) for server, prefix in zip(servers, ["a", "a_b"], strict=True)
    ]
    await expect_each_reached(bench, await bench.connect(*configs), servers)


@check(policy=CLASH, needs="multi-server", transports="stdio", after=NO_SHADOW)
async def name_on_two_servers(bench: Bench) -> Trait:
    """Two servers offer `search`, and each a tool of its own."""
    first, last, client = await in_turn(bench, "naming/two-servers")
    listed = await client.list_tools()
    names = sorted(tool.name for tool in offered_only(listed))
    detail = f"The client lists {names}."
    if names == ["lookup", "main--search", "other--search", "translate"]:
        return Trait("double-dash", detail, also=("renames",))
    searches = {name for server in (first, last) for name in _searches(server, listed)}
    expect(searches, "The client lists neither.", expected="`search` under some name")
    if len(searches) > 1:
        return Trait("renames", detail)
    await client.call_tool(searches.pop(), {})
    return Trait("first-wins" if first.journal.calls() else "last-wins", detail)


@check(policy=RIVAL, needs="add-remove", transports="stdio", after=NO_SHADOW)
async def name_after_rival_leaves(bench: Bench) -> Trait:
    """Two servers offer `search`, and then the second is removed."""
    first, last, client = await in_turn(bench, "naming/two-servers")
    await client.list_tools()
    await client.manage("remove", last.name)
    names = _searches(first, await client.list_tools())
    await expect_each_reached(bench, client, [first])
    return Trait("restores" if names == ["search"] else "keeps", f"The client lists it as {names}.")


@check(policy=SERVER_NAMES, needs="add-remove", transports="stdio", after=NO_SHADOW)
async def odd_server_names(bench: Bench) -> Trait | str:
    """Servers that offer `search` are named `my@server` and `other`. Then one more comes as `my_server`."""
    first, last = both(bench.serve("naming/two-servers"))
    client = await bench.connect(bench.config(first, name="my@server"))
    await client.connected()
    await attempt(client.manage("add", bench.config(last)))
    names = _searches(first, await client.list_tools())
    third = bench.config(bench.serve("handshake/plain"), name="my_server")
    if not refused(await attempt(client.manage("add", third))):
        return "accepted"
    return Trait(
        "sanitised" if "".join(names).startswith("my_server") else "other", f"The client lists {names}."
    )


@check(policy=OBJECT_KEYS, needs="configure", transports="stdio")
async def server_named_like_an_object_key(bench: Bench) -> Trait:
    """Servers are configured as `__proto__`, `constructor` and `toString`, and started."""
    server, client = await bench.meet("handshake/plain")
    await client.connected()
    failed = []
    for name in ("__proto__", "constructor", "toString"):
        try:
            await client.manage("configure", bench.config(server, name=name))
            await client.manage("start", name)
        except ClientError:
            failed.append(name)
    value = "none" if not failed else "proto" if failed == ["__proto__"] else "other"
    return Trait(value, f"The client refuses {failed or 'none of them'}.")


@check(policy=PROMPT_CLASH, needs=["multi-server", "prompts"], transports="stdio")
async def prompt_on_two_servers(bench: Bench) -> str:
    """Two servers offer the prompt `review`."""
    first, _, client = await in_turn(bench, "naming/shared-prompt")
    names = {prompt.name for prompt in await client.list("prompts")}
    expect(names, "The client lists neither.", expected="`review` under some name")
    if len(names) > 1:
        return "renames"
    await client.get_prompt(names.pop())
    return "first-wins" if first.journal.requests("prompts/get") else "last-wins"


@check(policy=RESOURCE_KEYS, needs=["multi-server", "resources"], transports="stdio")
async def resource_on_two_servers(bench: Bench) -> Trait:
    """Two servers offer a resource under one URI."""
    first, last, client = await in_turn(bench, "naming/shared-resource")
    keys = sorted({str(resource.uri) for resource in await client.list("resources")})
    for key in keys:
        await client.read_resource(key)
    apart = all(server.journal.requests("resources/read") for server in (first, last))
    return Trait("qualified" if apart else "ambiguous", f"The client lists {keys}.")


@check(policy=DIRECT, needs=["multi-server", "direct-call"], transports="stdio", after=NO_SHADOW)
async def direct_call_names(bench: Bench) -> str:
    """A server offers both `search`, which another has too, and a tool named like that one's alias."""
    _, last, client = await in_turn(bench, "naming/names-like-aliases")
    for name in ("search", "main--search"):
        await client.call_tool(name, {}, server=last.name)
    names = [call.params.get("name") for call in last.journal.calls()]
    return "literal" if names == ["search", "main--search"] else "aliases"
