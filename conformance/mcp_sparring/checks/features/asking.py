"""What holds for elicitation, sampling and roots alike."""

import asyncio
from itertools import permutations

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import (
    ANSWERS,
    DECLARED,
    ask,
    declarations,
    declared_in,
    decline,
    handlers,
    needs_a_retry,
    root,
)
from mcp_sparring.bench.assertions import attempt, expect, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.variants import holds
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import ALWAYS, ELICITATION
from mcp_sparring.clients.messages import Json

WHILE_ASKING = Policy(
    "while-asking",
    "What becomes of other calls while the user has a form open.",
    {"go-on": "They get their results.", "wait": "They wait for the user."},
)
UNASKED = Policy(
    "unasked-capabilities",
    "Whether the client declares more than its caller gave it a handler for.",
    {"none": "It does not.", "some": "It does, so a server may ask what nobody can answer."},
)


@check(policy=UNASKED, each=("no-handler", "sampling", "elicitation"), since=ELICITATION, transports="stdio")
async def declared_with(bench: Bench, kind: str) -> Trait | str:
    """The caller gives {each}: plain sampling with no tools, or forms with no URLs."""
    given = {kind: ANSWERS[kind]} if kind in ANSWERS else {}
    bench.needs(*given)
    server, client = await bench.meet("features/questions", handlers=given)
    await client.list_tools()
    declared = declared_in(declarations(bench, server)[-1])
    if given:
        more = [f"{kind}.{key}" for key in ("tools", "url") if key in (declared.get(kind) or {})]
    else:
        more = [key for key in ANSWERS if key in declared]
    return Trait("some", f"It declares {', '.join(more)}.") if more else "none"


@check(spec="cap-declare", since=ALWAYS)
async def handlers_are_declared(bench: Bench) -> None:
    """The caller gives handlers for elicitation, sampling and roots. The client must declare each.

    From 2026-07-28 on, it must do so in every request.
    """
    if not (given := handlers(bench)):
        bench.skip("The client has no handlers for a server's questions.")
    server, client = await bench.meet("features/questions", handlers=given)
    await client.call("plain", {})
    for request in declarations(bench, server):
        lacking = [kind for kind in given if not isinstance(declared_in(request).get(kind), dict)]
        expect(
            not lacking,
            f"The client does not declare {', '.join(lacking)}.",
            entry=request,
            expected=f"the capabilities {', '.join(lacking)}",
        )


@check(
    safety="A server acts on an answer that nobody gave.",
    each=[*ANSWERS],
    transports=("stdio", "sse"),
    after=DECLARED,
)
async def relays(bench: Bench, kind: str) -> None:
    """During a call the server asks for {each}. The question and the caller's answer must arrive whole."""
    if kind not in handlers(bench):
        bench.skip(f"The client does not declare {kind} in {bench.revision}.")
    given = {"roots": [root(bench, "my project"), root(bench, "other")]} if kind == "roots" else ANSWERS[kind]
    server, client = await bench.meet("features/questions", handlers={kind: given})
    answer = await ask(bench, server, client, kind)
    needs_a_retry(bench, client, answer)
    [tool] = [tool for tool in server.script.tools or () if tool.name == kind]
    question = (tool.rounds or [])[0].requests[kind].get("params", {})
    heard = client.events(kind)
    expect(
        heard and holds(heard[-1], question),
        "The handler did not get the whole question.",
        actual=heard,
        expected=shown(question),
    )
    message = "The server did not get the caller's answer."
    # The order of roots means nothing.
    forms = [{"roots": list(each)} for each in permutations(given["roots"])] if kind == "roots" else [given]
    arrived = any(holds(answer.result, form) for form in forms)
    expect(arrived, message, actual=answer.seen, entry=answer.entry, expected=shown(given))


@check(
    safety="A server waits for ever, or takes a failure for consent.",
    since=ELICITATION,
    transports=("stdio", "http"),
    needs="elicitation",
    after=DECLARED,
)
async def failing_handler_is_no_consent(bench: Bench) -> None:
    """The elicitation handler fails. The call must end with no `accept`, and the next call must work."""
    server, client = await bench.meet("features/questions", handlers={"elicitation": decline})
    answer = await ask(bench, server, client, "elicitation")
    accepted = (answer.result or {}).get("action") == "accept"
    expect(
        not accepted,
        "The client accepted a form that nobody had filled in.",
        entry=answer.entry,
        expected="an error, `decline` or `cancel`",
    )
    await client.call("plain", {})


@check(
    safety="A server acts on the answer to another question.",
    since=ELICITATION,
    transports=("stdio", "http"),
    needs="elicitation",
    after=(DECLARED, "features/relays-elicitation"),
)
async def questions_at_once_keep_apart(bench: Bench) -> None:
    """Two calls each bring a form, and the later is answered first. Each call must get its own answer."""

    async def answer(question: Json) -> Json:
        if len(client.events("elicitation")) == 1:
            await overtaken.wait()
        return {"action": "accept", "content": {"word": "alpha" if "first" in str(question) else "bravo"}}

    overtaken = asyncio.Event()
    _, client = await bench.meet("features/two-questions", handlers={"elicitation": answer})
    await client.list_tools()
    first = bench.start(attempt(client.call("first", {})))
    await bench.until(lambda: first.done() or client.events("elicitation"))
    if not client.events("elicitation"):
        bench.skip("The client did not ask its user.")
    second = bench.start(attempt(client.call("second", {})))
    # A client may put one form at a time before its user.
    await bench.glance(second.done)
    overtaken.set()
    for call, word in ((first, "alpha"), (second, "bravo")):
        outcome = await call
        expect(word in told(outcome), "A call did not get its own answer.", expected=word, actual=outcome)


@check(policy=WHILE_ASKING, since=ELICITATION, transports="stdio", needs="elicitation", after=DECLARED)
async def while_asking(bench: Bench) -> str:
    """The user has a form open, and the caller makes another call."""

    async def think(_: Json) -> Json:
        await decided.wait()
        return ANSWERS["elicitation"]

    decided = asyncio.Event()
    _, client = await bench.meet("features/questions", handlers={"elicitation": think})
    await client.list_tools()
    asking = bench.start(attempt(client.call("elicitation", {})))
    await bench.until(lambda: asking.done() or client.events("elicitation"))
    if not client.events("elicitation"):
        bench.skip("The client did not ask its user.")
    other = bench.start(client.call("plain", {}))
    if went_on := await bench.glance(other.done):
        other.result()
    decided.set()
    return "go-on" if went_on else "wait"
