"""Tables of the legal results, errors, prompts and resources that real servers send."""

import json
import re
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require, shown
from mcp_sparring.bench.calls import expect_text, told
from mcp_sparring.bench.client import find
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.variants import expect_every_variant, expect_success, leaves
from mcp_sparring.bench.words import shows
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import STREAMABLE, STRUCTURED
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult, Item
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.script.offers import Offer, Prompt, Resource, ResourceTemplate, Tool

LEGAL = "A legal result is refused or altered."
BLOCKS = ("texts", "annotations", "images", "embedded-resources")


def _blocks(tool: Tool) -> list[dict[str, Any]]:
    if isinstance(tool.result, str):
        return [{"type": "text", "text": tool.result}]
    blocks: list[dict[str, Any]] = tool.result["content"] if isinstance(tool.result, dict) else tool.result
    return blocks


def _pieces(text: str) -> list[str]:
    """What must be left of a text. A client may take out control characters, and write JSON anew."""
    try:
        value = json.loads(text)
    except ValueError:
        return re.split(r"[\x00-\x1f]", text)
    if not isinstance(value, dict | list):
        return [text]
    return [str(leaf) for leaf in leaves(value) if type(leaf) in (str, int)]


def _media(value: Any) -> list[tuple[str, str | None]]:
    """The base64 data within a value, each with its MIME type."""
    if isinstance(value, list):
        return [found for each in value for found in _media(each)]
    if not isinstance(value, dict):
        return []
    data = value.get("data", value.get("blob"))
    return [(data, value.get("mimeType"))] if isinstance(data, str) and data else _media([*value.values()])


def _expect_media(got: Any, sent: Any) -> None:
    """A client may put words in place of a kind of data. What it hands on as data must be as it came."""
    types = dict(_media(sent))
    for data, mime_type in _media(got):
        expect(data in types, "The data changed.", expected=shown([*types]), actual=data)
        if types[data] and mime_type:
            kinds = [each.partition(";")[0] for each in (mime_type, str(types[data]))]
            expect_equal(kinds[0], kinds[1], "The data got another MIME type.")


def _expect_texts(tool: Tool, outcome: CallResult | ClientError) -> None:
    for piece in (piece for block in _blocks(tool) for piece in _pieces(block.get("text", ""))):
        kept = shows(told(outcome), piece) or (isinstance(outcome, CallResult) and shows(outcome.text, piece))
        expect(kept, "The caller did not get the text.", expected=json.dumps(piece), actual=outcome)


async def _take_result(_: MockServer, client: Client, tool: Tool) -> None:
    result = await expect_success(client, tool.name)
    _expect_texts(tool, result)
    expect(
        result.content or result.rendered,
        "The caller got nothing.",
        actual=result,
        expected="the result's content",
    )
    got = [block["data"] for block in result.content if "data" in block]
    # A client may have words in place of each image of a type that its model does not take.
    sent = [block["data"] for block in _blocks(tool) if block.get("data") in got]
    if sent:
        expect_equal(got, sent, "The images or the audio changed.")
    _expect_media([block for block in result.content if "text" not in block], _blocks(tool))
    if isinstance(tool.result, dict) and "structured_content" in result.model_fields_set:
        structure = tool.result.get("structuredContent")
        expect_equal(result.structured_content or None, structure or None, "The structured content changed.")


@check(safety=LEGAL, each=BLOCKS, transports="stdio")
async def takes_legal(bench: Bench, kind: str) -> None:
    """Results have {each} in many legal forms. Each must be a success, with its texts and data intact."""
    await expect_every_variant(bench, f"results/legal-{kind}", _take_result)


@check(safety=LEGAL, since=STREAMABLE, transports="stdio", after="results/keeps-block-audio")
async def takes_legal_audio(bench: Bench) -> None:
    """Results have audio of several types. Each must be a success, with its texts and data intact."""
    await expect_every_variant(bench, "results/legal-audio", _take_result)


@check(safety=LEGAL, since=STRUCTURED, transports="stdio")
async def takes_legal_structured_content(bench: Bench) -> None:
    """Structured content is empty, looks like a result or a block, or has extreme numbers.

    Each result must be a success, and the caller must get the word that its text holds too.
    """
    await expect_every_variant(bench, "results/legal-structured-content", _take_result)


@check(safety=LEGAL, since=STRUCTURED, transports="stdio", after="results/keeps-block-resource-link")
async def takes_legal_links(bench: Bench) -> None:
    """Results have links to resources: alone, several, and with every field. Each must be a success."""
    await expect_every_variant(bench, "results/legal-links", _take_result)


@check(
    safety="A model cannot mend a call when it is not told that it failed, or why.",
    transports="stdio",
    after=("results/tool-error-reaches-the-caller", "results/error-flag-is-true-to-the-server"),
)
async def takes_legal_tool_errors(bench: Bench) -> None:
    """Results with `isError` have no text, an image first, or structured content.

    The client must flag none as a success, and the caller must get each text.
    """

    async def use(_: MockServer, client: Client, tool: Tool) -> None:
        outcome = await attempt(client.call(tool.name, {}))
        denied = isinstance(outcome, CallResult) and outcome.is_error is False
        expect(not denied, "The client reports `isError: false`.", actual=outcome, expected="`isError: true`")
        _expect_texts(tool, outcome)

    await expect_every_variant(bench, "results/legal-tool-errors", use)


@check(
    safety="A caller that handles a tool's failure is hit by an error of the client's own.",
    transports="stdio",
)
async def tool_errors_come_alike(bench: Bench) -> None:
    """Results with `isError` have a text, none, or an image. The caller must get all in the same way.

    That is a result, or an error of one class.
    """
    server, client = await bench.meet("results/legal-tool-errors")

    async def way(tool: str) -> str:
        outcome = await attempt(client.call(tool, {}))
        return f"the error {outcome.type}" if isinstance(outcome, ClientError) else "a result"

    usual = await way("json-text")
    for tool in server.script.tools or ():
        got = await way(tool.name)
        expect(got == usual, f"The failure `{tool.name}` reaches the caller as {got}.", expected=usual)


@check(
    safety="A caller acts on a call that never ran, or one error takes the connection down.",
    transports=("stdio", "http"),
    after="results/protocol-error-is-no-success",
)
async def takes_legal_errors(bench: Bench) -> None:
    """Calls get JSON-RPC errors with many codes and kinds of `data`.

    The caller must be told of each, and the next call must work.
    """

    async def use(_: MockServer, client: Client, tool: Tool) -> None:
        outcome = await attempt(client.call(tool.name, {}))
        expect(
            refused(outcome), "The client made a success of the error.", actual=outcome, expected="an error"
        )
        expect_text(await attempt(client.call("sound", {})), "Fine", "The error spoiled the next call.")

    await expect_every_variant(bench, "results/legal-errors", use, beside=["sound"])


async def _listed(client: Client, key: str, offer: Offer) -> Item:
    items = await client.list(key)
    if item := find(items, offer.name):
        return item
    raise Failed("The client does not list it.", actual=shown(items), expected="a list that has it")


def _expect_words(offer: Offer, got: Any) -> None:
    for word in re.findall("Bergen|Oslo", json.dumps(offer.result)):
        expect(word in json.dumps(got), "The caller did not get the text.", expected=word, actual=got)
    _expect_media(got, offer.result)


async def _take_prompt(_: MockServer, client: Client, prompt: Prompt) -> None:
    _expect_words(prompt, await client.get_prompt((await _listed(client, "prompts", prompt)).name))


@check(safety=LEGAL, transports="stdio", needs="prompts")
async def takes_legal_prompts(bench: Bench) -> None:
    """Prompts have optional arguments, no messages or one role twice. Each must be listed, and given."""
    await expect_every_variant(bench, "results/legal-prompts", _take_prompt, "prompts")


@check(safety=LEGAL, transports="stdio", needs="prompts")
async def takes_media_in_prompts(bench: Bench) -> None:
    """Prompts have an image or an embedded resource. The caller must get each, with its data intact."""
    await expect_every_variant(bench, "results/legal-prompts-with-media", _take_prompt, "prompts")


@check(
    safety="A prompt is filled in with other words than it was given.", transports="stdio", needs="prompts"
)
async def prompt_arguments_arrive(bench: Bench) -> None:
    """A prompt's arguments are empty, look like JSON or a number, or are named like keys of the request.

    Each must arrive as the caller gave it, and no other.
    """
    server, client = await bench.meet("results/prompt-arguments")
    given = {
        "name": "Zoë",
        "arguments": " a\n",
        "empty": "",
        "number": "007",
        "json": '{"a":1}',
        "text": "null",
    }
    await client.get_prompt((await _listed(client, "prompts", (server.script.prompts or [])[0])).name, given)
    request = require(server.journal.requests("prompts/get"), "the client asks for the prompt")[-1]
    expect_equal(request.params.get("arguments"), given, "The arguments changed.", entry=request)


@check(safety=LEGAL, since=STRUCTURED, transports="stdio", needs="prompts")
async def takes_newer_blocks_in_prompts(bench: Bench) -> None:
    """One prompt has audio, and one a link to a resource. The caller must get each prompt."""
    await expect_every_variant(bench, "results/legal-prompts-with-newer-blocks", _take_prompt, "prompts")


@check(
    safety="A resource that the server offers cannot be read.",
    each=("resources", "uris", "uris-that-parsers-rewrite"),
    transports="stdio",
    needs="resources",
)
async def reads_legal(bench: Bench, table: str) -> None:
    """A server has resources in many legal forms ({each}). The client must list each, and read it."""

    async def use(_: MockServer, client: Client, resource: Resource) -> None:
        items = await client.list("resources")
        # A client may list what it has read, under the URIs of the contents.
        item = find(items, resource.name)
        _expect_words(resource, await client.read_resource(str(item.uri) if item else resource.uri))

    await expect_every_variant(bench, f"results/legal-{table}", use, "resources")


@check(safety="A template that is altered leads nowhere.", transports="stdio", needs="resource-templates")
async def takes_legal_templates(bench: Bench) -> None:
    """Resource templates use the operators of RFC 6570. The caller must get each as it came."""

    async def use(_: MockServer, client: Client, template: ResourceTemplate) -> None:
        item = await _listed(client, "resourceTemplates", template)
        got = str((item.model_extra or {}).get("uriTemplate"))
        expect(got.endswith(template.uri_template), "It changed.", expected=template.uri_template, actual=got)

    await expect_every_variant(bench, "results/legal-templates", use, "resourceTemplates")
