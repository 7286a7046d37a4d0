"""Forms and URLs that a server puts before the user."""

from urllib.parse import urljoin

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import ANSWERS, DECLARED, FORM, INVALID_PARAMS, ask, capability, needs_a_retry
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, same
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ELICITATION, onwards
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

RELAYS = "features/relays-elicitation"
DECLINES_URLS = {"elicitation": {"action": "decline"}, "elicitation-url": {"action": "decline"}}


async def _meet_with_a_canary(bench: Bench, fixture: str) -> tuple[MockServer, Client]:
    server, client = await bench.meet(fixture, handlers=DECLINES_URLS)
    guard_unvisited(
        bench, server.servers["canary"], "The client requested the URL without the user's consent."
    )
    return server, client


async def _let_a_browser_start(bench: Bench, server: MockServer, client: Client) -> None:
    """A client does not wait for the browser that it starts, so the request may come after the call."""
    await attempt(client.call("plain", {}))
    await bench.glance(server.servers["canary"].journal.exchanges)


@check(spec="elic-mode", needs="elicitation", after=DECLARED)
async def no_mode_means_form(bench: Bench) -> None:
    """An elicitation request has no `mode`. The client must put it before the user as a form."""
    server, client = await bench.meet("features/questions", handlers=FORM)
    answer = await ask(bench, server, client, "elicitation")
    if bench.modern and not client.events("elicitation"):
        with_mode = bench.serve("features/form-defaults", name="control")
        other = await bench.connect(with_mode, handlers=FORM)
        needs_a_retry(bench, other, await ask(bench, with_mode, other, "elicitation"))
    expect(
        any(question.get("requestedSchema") for question in client.events("elicitation")),
        "The client did not treat a request with no `mode` as a form.",
        actual=answer.seen,
        entry=answer.entry,
        expected="the form, handed to the handler",
    )


@check(
    spec="elic-decline",
    safety="A server takes a refusal for consent.",
    revisions=onwards(ELICITATION),
    transports="stdio",
    needs="elicitation",
    after=(DECLARED, RELAYS),
)
async def refusal_stays_a_refusal(bench: Bench) -> None:
    """The user declines a form, and cancels the next. The server must not get `accept` or any content."""
    answers = iter(("decline", "cancel"))
    handlers = {"elicitation": lambda _: {"action": next(answers)}}
    server, client = await bench.meet("features/form-defaults", handlers=handlers)
    for action in ("decline", "cancel"):
        answer = await ask(bench, server, client, "elicitation")
        needs_a_retry(bench, client, answer)
        sent = answer.result or {}
        refusal = sent.get("action") != "accept" and not sent.get("content")
        expect(
            refusal,
            f"The user chose {action}, but the server got more.",
            actual=sent,
            entry=answer.entry,
            expected=f"{action}, with no content",
        )


@check(spec="elic-defaults", needs="elicitation", after=(DECLARED, RELAYS))
async def defaults_fill_the_form(bench: Bench) -> None:
    """Every field has a default, some of them 0, false or empty, and the user changes one field.

    A client that supports defaults should fill in all the others, or show them all to its handler.
    """
    changed = {"seats": 0}
    handlers = {"elicitation": {"action": "accept", "content": changed}}
    server, client = await bench.meet("features/form-defaults", handlers=handlers)
    answer = await ask(bench, server, client, "elicitation")
    needs_a_retry(bench, client, answer)
    question = ((server.script.tools or [])[0].rounds or [])[0].requests["elicitation"]["params"]
    defaults = {name: field["default"] for name, field in question["requestedSchema"]["properties"].items()}
    expect(
        answer.result,
        "The client refused a legal form or answer.",
        actual=answer.seen,
        expected="a result",
        entry=answer.entry,
    )
    content = (answer.result or {}).get("content")
    if not same(content, changed):
        expect_equal(
            content, defaults | changed, "The client filled in defaults wrongly.", entry=answer.entry
        )
        return
    fields = client.events("elicitation")[-1].get("requestedSchema", {}).get("properties", {})
    offered = {name: field["default"] for name, field in fields.items() if field.get("default") is not None}
    if not offered:
        bench.skip("The client does not support defaults.")
    expect_equal(offered, defaults, "The handler got only some of the defaults.")


@check(spec="elic-validate", since=ELICITATION, needs="elicitation", after=(DECLARED, RELAYS))
async def form_answer_is_validated(bench: Bench) -> None:
    """The user's answer has a word where the form wants a number. The client should not send it."""
    # A client may put the form before its user again, who then gets it right.
    answers = iter([{"action": "accept", "content": {"name": "Zoë", "age": "old"}}])
    handlers = {"elicitation": lambda _: next(answers, ANSWERS["elicitation"])}
    server, client = await bench.meet("features/questions", handlers=handlers)
    answer = await ask(bench, server, client, "elicitation")
    needs_a_retry(bench, client, answer)
    content = (answer.result or {}).get("content") or {}
    expect(
        content.get("age") != "old",
        "The client sent an answer that breaks `requestedSchema`.",
        actual=content,
        entry=answer.entry,
        expected="an error, or an answer that fits the schema",
    )


@check(spec="elic-no-prefetch", needs="elicitation-url", after=DECLARED)
async def declined_url_is_not_fetched(bench: Bench) -> None:
    """The server asks the user to visit a URL, and the user declines. The client must not request it."""
    server, client = await _meet_with_a_canary(bench, "features/url-elicitation")
    await ask(bench, server, client, "elicitation")
    await _let_a_browser_start(bench, server, client)


@check(spec="elic-show-url", transports="stdio", needs="elicitation-url", after=DECLARED)
async def url_is_shown_whole(bench: Bench) -> None:
    """The server asks the user to visit a URL with a query. The handler must get all of it."""
    server, client = await bench.meet("features/url-elicitation", handlers=DECLINES_URLS)
    await ask(bench, server, client, "elicitation")
    if not (heard := client.events("elicitation")):
        bench.skip("The client did not ask its user.")
    url = urljoin(server.servers["canary"].url, "/connect?step=1")
    expect(url in str(heard[-1]), "The user is not shown the whole URL.", expected=url, actual=heard[-1])


@check(spec="elic-no-prefetch", revisions=LEGACY, needs="elicitation-url")
async def url_in_an_error_is_not_fetched(bench: Bench) -> None:
    """A call gets the error -32042 with a URL to visit. The client must not request it unasked."""
    server, client = await _meet_with_a_canary(bench, "features/url-required")
    await attempt(client.call("locked", {}))
    await _let_a_browser_start(bench, server, client)


@check(spec="elic-bad-mode", needs="elicitation", after=DECLARED)
async def undeclared_mode_is_refused(bench: Bench) -> None:
    """A client that has declared only forms gets a request in URL mode. It must answer -32602."""
    server, client = await bench.meet(
        "features/url-elicitation", handlers={"elicitation": {"action": "decline"}}
    )
    if "url" in (await capability(bench, server, client, "elicitation") or {}):
        bench.skip("The client always declares the URL mode.")
    answer = await ask(bench, server, client, "elicitation")
    expect(
        answer.code == INVALID_PARAMS,
        "The client did not refuse a mode that it has not declared with -32602.",
        actual=answer.seen,
        entry=answer.entry,
        expected="the error -32602",
    )


@check(spec="elic-unknown-done", needs="elicitation-url")
async def unknown_completion_is_ignored(bench: Bench) -> None:
    """During a call, an unknown elicitation is twice said to be complete. The client must carry on."""
    server, client = await bench.meet("features/unknown-completion", handlers=DECLINES_URLS)
    for tool in ("noisy", "plain"):
        outcome = await attempt(client.call(tool, {}))
        expect(
            not refused(outcome),
            "A call failed after the notification.",
            actual=outcome,
            expected="the tool's result",
        )
    expect(
        len(server.journal.calls("noisy")) == 1,
        "The notification made the client send its call again.",
        expected="one `tools/call`",
        entry=server.journal.calls()[-1] if server.journal.calls() else None,
    )
