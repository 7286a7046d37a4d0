"""Whether arguments and results arrived as they were sent, allowing for all that a legal client may do."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from mcp_sparring.bench.arguments import without_nulls
from mcp_sparring.bench.assertions import expect, expect_equal, same, shown
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import Message
from mcp_sparring_mock.comparing import contains
from mcp_sparring_mock.entries import Json


def expect_arguments(call: Message, given: Json, schema: Json, nulls: str | None) -> None:
    """A default may be filled in. Nulls go as the declared policy says; with none, any may be dropped."""
    wanted = _after_policy(given, schema.get("required", []), nulls)
    got = call.params.get("arguments") or {}
    for key, part in schema.get("properties", {}).items():
        filled = (
            isinstance(part, dict) and "default" in part and key in got and same(got[key], part["default"])
        )
        if filled and (key not in wanted or (wanted[key] is None and nulls is None)):
            wanted[key] = got[key]
    exact = nulls in ("forwards", "drop-optional", "drop-top-level")
    expect(
        same(got, wanted) if exact else _same_but_for_nulls(got, wanted),
        "The arguments did not arrive as the caller gave them.",
        expected=shown(wanted) + (f", as nulls is declared as {nulls}" if nulls else ""),
        actual=got,
        entry=call,
    )


def _after_policy(given: Json, required: list[str], nulls: str | None) -> Json:
    if nulls == "drop-all":
        return dict(without_nulls(given))
    dropped = {"drop-optional": given.keys() - required, "drop-top-level": set(given)}.get(nulls or "", set())
    return {key: value for key, value in given.items() if value is not None or key not in dropped}


def _same_but_for_nulls(got: Any, given: Any) -> bool:
    if isinstance(got, dict) and isinstance(given, dict):
        return got.keys() <= given.keys() and all(
            _same_but_for_nulls(got.get(k), v) for k, v in given.items()
        )
    if isinstance(got, list) and isinstance(given, list):
        return len(got) == len(given) and all(map(_same_but_for_nulls, got, given))
    return same(got, given)


def expect_faithful(reply: Message, outcome: CallResult | ClientError, *, renders: bool) -> None:
    """A client that `renders` results for a model may reshape them, but must keep their text."""
    sent = reply.result
    failed = bool(reply.error or sent.get("isError"))
    blocks: list[Json] = sent.get("content", [])
    texts = [block["text"] for block in blocks if block.get("type") == "text"]
    if isinstance(outcome, ClientError):
        # A framework may have no way to show a model some kind of block.
        return expect(
            failed or (renders and len(texts) < len(blocks)),
            "The call failed, though the server sent a legal result.",
            expected=shown(sent),
            actual=outcome,
            entry=reply,
        )
    if outcome.is_error is not None:
        message = "The client reports an error as a success, or the reverse."
        expect_equal({"isError": outcome.is_error}, {"isError": failed}, message, entry=reply)
    if reply.error:
        return None
    if "structuredContent" in sent and outcome.structured_content is not None:
        message = "The structured content did not arrive as the server sent it."
        expect_equal(outcome.structured_content, sent["structuredContent"], message, entry=reply)
        if renders:
            return None
    return expect(
        all(_tells(outcome, text) for text in texts)
        if renders
        else len(outcome.content) == len(blocks) and all(map(contains, outcome.content, blocks)),
        "The content did not arrive as the server sent it.",
        expected=shown(blocks),
        actual=outcome,
        entry=reply,
    )


def _tells(outcome: CallResult, text: str) -> bool:
    """Whether the text is in the outcome: as it is, quoted within JSON, or read as the JSON that it is."""
    told = list(_parts([outcome.content, outcome.structured_content, outcome.rendered]))
    if any(isinstance(part, str) and text.strip() in part for part in told):
        return True
    with contextlib.suppress(ValueError):
        value = json.loads(text)
        return any(same(part, value) for part in told)
    return False


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            yield from _parts(json.loads(value))
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _parts(part)
