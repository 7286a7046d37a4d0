"""Tables of legal variants: fixtures in which each tool, prompt or resource is one, under its own name."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from mcp_sparring.bench.assertions import attempt, expect, same
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Failed, Stuck
from mcp_sparring.bench.markers import FIELDS
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult, Json
from mcp_sparring.report.text import shorten
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.script import as_script

#: Uses one variant, which is an offer of the script, and fails if the client does wrong.
Use = Callable[[MockServer, Client, Any], Awaitable[None]]
_LONGEST_REASON = 200


async def expect_every_variant(
    bench: Bench, fixture: str, use: Use, key: str = "tools", *, beside: Sequence[str] = (), **settings: Any
) -> None:
    """All variants share one connection. A failure names each that the client fails on when it is alone.

    `beside` names the offers that are no variants, and are always served. `settings` are those of `connect`.
    """
    offers = getattr(as_script(fixture, {}), FIELDS[key])
    always = [offer for offer in offers if offer.name in beside]
    variants = [offer for offer in offers if offer.name not in beside]

    story = bench.scene.story

    async def first_fault(some: Sequence[Any]) -> tuple[int, Failed | ClientError] | None:
        lists: dict[str, Any] = {key: [*some, *always]}
        server = bench.serve(fixture, **lists)
        client = await bench.connect(server, **settings)
        for number, variant in enumerate(some):
            try:
                await use(server, client, variant)
            except (Failed, ClientError) as fault:
                if isinstance(fault, Failed) and not story.act_of(fault.about):
                    # Other variants are tried after it, so the last outcome will no longer be its own.
                    story.acts[-1].handed.append(fault)
                    fault.about = fault
                await attempt(client.close())
                return number, fault
            except Stuck as stuck:
                raise type(stuck)(f"At `{variant.name}` of {fixture}: {stuck}") from None
        return None

    if not (together := await first_fault(variants)):
        bench.met()
        return
    number, fault = together
    if not bench.journal.requests("*/list"):
        raise fault
    bench.met()
    # One entry can spoil a whole list, and one reply a connection.
    faults, rest = {}, variants
    while together:
        suspect, *rest = rest[together[0] :]
        if alone := await first_fault([suspect]):
            faults[suspect.name] = alone[1]
        together = await first_fault(rest) if rest else None
    at_fault = [*faults] or [variants[number].name]
    faults = faults or {f"{variants[number].name} (only beside the others)": fault}
    name, first = next(iter(faults.items()))
    raise Failed(
        f"The client fails on {', '.join(f'`{each}`' for each in faults)} of {fixture}. "
        f"At `{name}`: {shorten(' '.join(str(first).split()), _LONGEST_REASON)}",
        expected=getattr(first, "expected", "a success"),
        actual=getattr(first, "actual", None),
        entry=getattr(first, "entry", None),
        missing=getattr(first, "missing", None),
        harm="unusable" if isinstance(first, ClientError) else None,
        about=first.about if isinstance(first, Failed) else first,
        variants=at_fault,
    )


def leaves(value: Any) -> Iterator[Any]:
    """The strings, numbers, booleans and nulls within a JSON value."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def holds(whole: Any, part: Any) -> bool:
    """Equality, save that objects may have further keys."""
    if isinstance(part, list):
        return isinstance(whole, list) and len(whole) == len(part) and all(map(holds, whole, part))
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(key), part[key]) for key in part)
    return same(whole, part)


async def expect_success(
    client: Client, tool: str, arguments: Json | None = None, **params: Any
) -> CallResult:
    """Call a tool whose result is legal and no failure. Gives what the caller got."""
    result = await client.call(tool, arguments or {}, **params)
    expect(
        not result.failed, "The client made a failure of a legal result.", actual=result, expected="a success"
    )
    return result
