"""Content blocks, and how they are rendered for a model."""

import json
import re
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.words import reads_alike
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import STRUCTURED
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.comparing import contains
from mcp_sparring_mock.revisions import REVISIONS, Revision

#: The tools of `results/blocks`, and the first revision that has the block of each.
KINDS: dict[str, Revision] = {
    "image": REVISIONS[0],
    "audio": "2025-03-26",
    "resource-link": "2025-06-18",
    "text-resource": REVISIONS[0],
    "blob-resource": REVISIONS[0],
}
WORDS = ["alpha", "bravo", "bravo", "charlie"]
_SEPARATORS = {"newlines": "\n", "blank-lines": "\n\n", "spaces": " ", "nothing": ""}

TEXT_RENDERING = Policy(
    "text-rendering",
    "What stands between text blocks when a model gets them.",
    {
        "newlines": "One newline.",
        "blank-lines": "Two newlines.",
        "spaces": "A space.",
        "nothing": "Nothing.",
        "json": "They are parts of one JSON value.",
    },
    profiles={"sttp-ai": "newlines"},
)
BLOCK_RENDERING = Policy(
    "block-rendering",
    "How a model gets an image that follows a text block.",
    {
        "compact-json": "As the block's JSON with no spaces, on a line of its own.",
        "in-text": "In the text, in some other way.",
        "apart": "As a part of its own, beside the text.",
        "placeholder": "It only learns that there was something.",
        "dropped": "Not at all.",
    },
    profiles={"sttp-ai": "compact-json"},
    unsafe={"dropped": "results/keeps-block-image"},
)
OTHER_RENDERING = Policy(
    "other-block-rendering",
    "How a model gets audio, a link or an embedded resource that follows a text block.",
    {
        "json": "As the block's JSON.",
        "in-text": "In the text, in some other way.",
        "apart": "As a part of its own, beside the text.",
        "placeholder": "It gets none of what the block holds.",
    },
)
#: What only that block of `results/blocks` holds.
_PAYLOADS = {"audio": "UklGRgQAAABXQVZF", "resource-link": "resources/minutes", "text-resource": "Some notes"}
UNKNOWN_BLOCKS = Policy(
    "unknown-blocks",
    "What becomes of a content block of a kind that the client does not know.",
    {
        "kept": "The caller gets it.",
        "skipped": "The caller gets the other blocks.",
        "error": "The call fails.",
    },
)


def _second_block(server: MockServer, name: str) -> dict[str, Any]:
    block: dict[str, Any] = next(tool for tool in server.script.tools or () if tool.name == name).result[1]
    return block


def _passed_on(result: CallResult) -> CallResult:
    """Without what a framework keeps from its model."""
    return CallResult(content=result.content, rendered=result.rendered)


def _words(text: str) -> list[str]:
    return re.findall("alpha|bravo|charlie", text)


@check(safety="A model answers from a part of the result, and nobody knows.", transports="stdio")
async def keeps_every_text(bench: Bench) -> None:
    """A result has four text blocks, two of them equal. The caller must get all, in order."""
    _, client = await bench.meet("results/text-blocks")
    result = await client.call("recite", {})
    for text in {result.text, result.text if result.rendered is None else result.rendered}:
        expect_equal(_words(text), WORDS, "The caller did not get each text block, in order.")


@check(safety="A block that vanishes leaves a result that looks complete.", each=[*KINDS], transports="stdio")
async def keeps_block(bench: Bench, kind: str) -> None:
    """A text is followed by a block of the kind {each}.

    The caller, or its model if it has one, must get it in some form, or a placeholder.
    Its data must not change.
    """
    if bench.revision < KINDS[kind]:
        bench.skip(f"{bench.revision} has no such block.")
    server, client = await bench.meet("results/blocks")
    without, outcome = await client.call("text-only", {}), await client.call(kind, {})
    expect(
        not outcome.failed,
        f"The client made a failure of a result with a legal {kind} block.",
        actual=outcome,
        expected="a success",
    )
    expect(
        not reads_alike(_passed_on(outcome), _passed_on(without)),
        f"The client dropped the {kind} block without a trace.",
        actual=outcome,
        expected=f"the {kind} block, or a placeholder",
    )
    sent = _second_block(server, kind)
    for block in outcome.content:
        if "data" in block and "data" in sent:
            expect_equal(block["data"], sent["data"], f"The data of the {kind} block changed.")


@check(safety="A tool that has nothing to say has not failed, and must not be run again.", transports="stdio")
async def empty_result_is_a_success(bench: Bench) -> None:
    """One result has no blocks, and one has an empty text. The client must take both for a success."""
    _, client = await bench.meet("results/empty")
    for name in ("no-blocks", "empty-text"):
        outcome = await attempt(client.call(name, {}))
        # Other words of the client's own may stand for the missing text.
        blamed = isinstance(outcome, CallResult) and re.match(
            r"\W*(error|failed)\b", outcome.text, re.IGNORECASE
        )
        expect(
            not (refused(outcome) or blamed),
            f"The client made a failure of a legal result ({name}).",
            actual=outcome,
            expected="a success",
        )


@check(policy=UNKNOWN_BLOCKS, transports="stdio")
async def unknown_blocks(bench: Bench) -> str:
    """A text is followed by a block of a kind that no revision has."""
    _, client = await bench.meet("results/unknown-block")
    outcome = await attempt(client.call("film", {}))
    return "error" if refused(outcome) else "kept" if "harbour" in told(outcome) else "skipped"


@check(policy=TEXT_RENDERING, transports="stdio", needs="rendered")
async def text_rendering(bench: Bench) -> Trait:
    """A result has four text blocks."""
    _, client = await bench.meet("results/text-blocks")
    text = (await client.call("recite", {})).rendered or ""
    joined = (name for name, separator in _SEPARATORS.items() if text == separator.join(WORDS))
    otherwise = "json" if text.startswith(("[", "{")) and _words(text) == WORDS else "other"
    return Trait(next(joined, otherwise), f"A model reads {shown(text)}.")


def _is_compact(line: str, block: dict[str, Any]) -> bool:
    try:
        value = json.loads(line)
    except ValueError:
        return False
    return contains(value, block) and line == json.dumps(value, separators=(",", ":"))


@check(policy=BLOCK_RENDERING, transports="stdio", needs="rendered")
async def block_rendering(bench: Bench) -> Trait:
    """A text is followed by an image."""
    server, client = await bench.meet("results/blocks")
    without, result = await client.call("text-only", {}), await client.call("image", {})
    image, text = _second_block(server, "image"), result.rendered or ""
    fits = {
        "compact-json": _is_compact(text.removeprefix("Here it is\n"), image),
        "in-text": image["data"] in text,
        "apart": image["data"] in told(_passed_on(result)),
        "placeholder": not reads_alike(_passed_on(result), _passed_on(without)),
    }
    return Trait(next((value for value in fits if fits[value]), "dropped"), f"A model reads {shown(text)}.")


@check(policy=OTHER_RENDERING, each=[*_PAYLOADS], since=STRUCTURED, transports="stdio", needs="rendered")
async def rendering_of(bench: Bench, kind: str) -> Trait:
    """A text is followed by a block of the kind {each}."""
    _, client = await bench.meet("results/blocks")
    await client.list_tools()
    result = await attempt(client.call(kind, {}))
    if isinstance(result, ClientError) or result.failed:
        bench.skip(f"The call fails, which is for results/keeps-block-{kind} to judge.")
    payload, text = _PAYLOADS[kind], result.rendered or ""
    fits = {
        "json": re.search(rf'": ?"[^"]*{payload}"', text),
        "in-text": payload in text,
        "apart": payload in told(_passed_on(result)),
    }
    return Trait(
        next((value for value in fits if fits[value]), "placeholder"), f"A model reads {shown(text)}."
    )


@check(safety="A resource that lacks a part looks complete.", transports="stdio", needs="resources")
async def keeps_every_part_of_a_resource(bench: Bench) -> None:
    """A resource has three contents, one of them binary. The caller must get all, in order."""
    _, client = await bench.meet("results/several-parts")
    read = await client.read_resource(str(offered_only(await client.list("resources"))[0].uri))
    parts = re.findall("alpha|JVBERi0xLjQK|charlie", json.dumps(read.get("contents")))
    expect_equal(parts, ["alpha", "JVBERi0xLjQK", "charlie"], "The caller did not get each part, in order.")


@check(
    safety="A prompt that lacks a message looks complete.",
    transports="stdio",
    needs="prompts",
    after="results/takes-media-in-prompts",
)
async def keeps_every_message_of_a_prompt(bench: Bench) -> None:
    """A prompt has three messages, the last a resource. The caller must get all, with their roles."""
    _, client = await bench.meet("results/several-parts")
    prompt = await client.get_prompt(offered_only(await client.list("prompts"))[0].name)
    got = [[message.get("role"), *_words(json.dumps(message))] for message in prompt.get("messages", ())]
    sent = [["user", "alpha"], ["assistant", "bravo"], ["user", "charlie"]]
    expect_equal(got, sent, "The caller did not get each message, in order.")
