"""Hypothesis strategies for legal servers, and for calls to them."""

from collections.abc import Sequence
from functools import cache

from hypothesis import strategies as st

from mcp_sparring.catalogue.checks import exists
from mcp_sparring.explore.drafts import JSON_SPELLINGS, Draft, given, script_of, whole_result
from mcp_sparring.explore.values import input_schemas, json_values, object_schemas, seldom, texts, values_for
from mcp_sparring_mock import Script
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.revisions import LEGACY, MODERN, REVISIONS, TRANSPORTS, Revision, Transport

__all__ = [
    "deliveries",
    "input_schemas",
    "json_values",
    "object_schemas",
    "pagings",
    "results",
    "scripts",
    "texts",
    "tool_names",
    "values_for",
]

#: The revisions that brought audio, and structured content with resource links.
_AUDIO, _STRUCTURED = "2025-03-26", "2025-06-18"
_NAME_PIECES = [*"abcABz019_-", "__", "--", "mcp_", "main", "x" * 30]
_ODD_NAME_PIECES = [*"./ :é世🙂", "constructor"]
_BINARY = st.sampled_from(["AA==", "+/+/", "iVBORw0KGgo="])


@cache
def tool_names() -> st.SearchStrategy[str]:
    """Mostly names that every model takes; some are longer, or have other characters."""
    pieces = st.sampled_from(_NAME_PIECES * 3 + _ODD_NAME_PIECES)
    return st.lists(pieces, min_size=1, max_size=4).map("".join)


@st.composite
def _blocks(draw: st.DrawFn, revision: Revision) -> Json:
    kind = draw(st.sampled_from(["text"] * 8 + ["image", "resource", "audio", "resource_link"]))
    if kind == "image" or (kind == "audio" and revision >= _AUDIO):
        return {
            "type": kind,
            "data": draw(_BINARY),
            "mimeType": f"{kind}/{'png' if kind == 'image' else 'wav'}",
        }
    if kind == "resource":
        return {
            "type": kind,
            "resource": {"uri": "mock://files/a", "mimeType": "text/plain", "text": draw(texts())},
        }
    if kind == "resource_link" and revision >= _STRUCTURED:
        return {"type": kind, "uri": "mock://files/a", "name": "a"}
    return {"type": "text", "text": draw(texts())}


@st.composite
def _results(draw: st.DrawFn, revision: Revision, output_schema: Json | None) -> Json:
    if output_schema is not None:
        return {"structuredContent": draw(values_for(output_schema))}
    return given(content=draw(st.lists(_blocks(revision), max_size=3)), isError=draw(seldom(3)))


def results(revision: Revision = LEGACY, output_schema: Json | None = None) -> st.SearchStrategy[Json]:
    """Whole results of `tools/call`. With a schema, structured content that fits it, and its JSON as text."""
    return _results(revision, output_schema).map(whole_result)


@st.composite
def pagings(draw: st.DrawFn, revision: Revision = LEGACY) -> Json:
    """A script's `paging`: pages of any size, empty ones too, and odd cursors."""
    sizes = draw(st.lists(st.sampled_from([0, 1, 0, 2]), max_size=4))
    # Before 2026-07-28 a client may take an empty cursor for the end.
    cursor = texts() if revision >= MODERN else texts().filter(bool)
    cursors = draw(st.lists(cursor, max_size=len(sizes), unique=True))
    return given(sizes=sizes, cursors=cursors)


@st.composite
def deliveries(draw: st.DrawFn, transport: Transport = "http") -> list[Json]:
    """A rule's `do` that changes how a reply travels, and not what it says."""
    streams = transport == "sse" or (transport == "http" and draw(st.sampled_from([False, True, True])))
    spell: Json = {flag: True for flag in JSON_SPELLINGS if draw(seldom())}
    if streams:
        spell |= {flag: True for flag in ("comments", "tight", "multiline") if draw(seldom())}
        # On a stream that stays open, a parser may wait to see whether an LF follows a CR.
        spell |= given(newline=draw(st.sampled_from([None, "crlf", "cr" if transport == "http" else None])))
        spell |= {"event": None} if draw(seldom()) else {}
    cuts = draw(st.lists(st.integers(-60, 120).filter(bool), max_size=2, unique=True))
    drip = draw(st.sampled_from([0, 0, 0, 0, 64, 13]))
    actions = given(
        progress=int(draw(seldom())),
        reply_as=streams and transport == "http" and "sse",
        spell=spell,
        split=cuts,
        drip=drip and {"bytes": drip, "every": 0.001},
    )
    return [{kind: value} for kind, value in actions.items()]


@st.composite
def _calls(draw: st.DrawFn, schema: Json, transport: Transport) -> Json:
    arguments = draw(values_for(schema))
    return ({"arguments": arguments} if arguments or draw(st.booleans()) else {}) | given(
        turn=draw(st.sampled_from([0, 0, 2, 1])), delivery=draw(st.booleans()) and draw(deliveries(transport))
    )


@st.composite
def _tools(draw: st.DrawFn, transport: Transport, revision: Revision) -> Json:
    tool: Json = {"name": draw(tool_names())}
    if draw(st.sampled_from([False, True, True])):
        tool["inputSchema"] = draw(input_schemas(headers=revision >= MODERN))
    # A tool with no result tells what it was asked.
    answer = draw(st.sampled_from(["echo", "blocks", "blocks", "structured"]))
    if answer == "structured" and revision >= _STRUCTURED:
        tool["outputSchema"] = draw(object_schemas(1))
    if answer != "echo":
        tool["result"] = draw(_results(revision, tool.get("outputSchema")))
    calls = _calls(tool.get("inputSchema", {"type": "object"}), transport)
    return tool | {"calls": draw(st.lists(calls, min_size=1, max_size=2))}


@st.composite
def drafts(draw: st.DrawFn, transports: Sequence[Transport], revisions: Sequence[Revision]) -> Draft:
    transport, revision = draw(st.sampled_from(settings_among(transports, revisions)))
    tools = st.lists(_tools(transport, revision), min_size=1, max_size=4, unique_by=lambda tool: tool["name"])
    http = st.sets(st.sampled_from([("session", False), ("get_stream", False), ("resumable", True)]))
    return given(
        tools=draw(tools),
        paging=draw(st.booleans()) and draw(pagings(revision)),
        listing=draw(seldom(3)) and draw(deliveries(transport)),
        http=transport == "http" and revision < MODERN and dict(sorted(draw(http))),
        transport=transport,
        revision=revision,
    )


def scripts(
    transports: Sequence[Transport] = TRANSPORTS, revisions: Sequence[Revision] = REVISIONS
) -> st.SearchStrategy[Script]:
    """A legal server on one `transport` and revision, with valid `calls`, and rules for its replies."""
    return drafts(transports, revisions).map(script_of)


def settings_among(
    transports: Sequence[Transport], revisions: Sequence[Revision]
) -> list[tuple[Transport, Revision]]:
    """The pairs that exist. The current revisions are there more often, and most of all over HTTP."""
    pairs = [
        (t, r)
        for r in sorted(revisions, reverse=True)
        for t in TRANSPORTS
        if t in transports and exists(t, r)
    ]
    current = [pair for revision in (LEGACY, MODERN) for pair in pairs if pair[1] == revision]
    return current * 2 + [pair for pair in current if pair[0] == "http"] * 2 + pairs
