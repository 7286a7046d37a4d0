"""A real server's lists as a script's offers, where those give the same pages back."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from mcp_sparring_mock.comparing import same, what_is_asked
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.paging import page
from mcp_sparring_mock.recording.calls import Call
from mcp_sparring_mock.revisions import LISTS
from mcp_sparring_mock.script import Script
from mcp_sparring_mock.script.offers import Offers
from mcp_sparring_mock.script.pasted import as_offer


@dataclass(frozen=True)
class Page:
    call: Call
    params: Json
    #: Empty unless the server gave one.
    result: Json


@dataclass
class Lists:
    #: For the script.
    fields: Json = field(default_factory=dict)
    #: The methods that those fields answer.
    methods: set[str] = field(default_factory=set)
    #: The calls before which a list had changed, each with the action for that.
    changes: dict[Call, Json] = field(default_factory=dict)


def lists_in(pages: list[Page]) -> Lists:
    found = Lists()
    listings = {method: _listings([each for each in pages if each.call.method == method]) for method in LISTS}
    paging = next(filter(None, (_paging(LISTS[m], each[0]) for m, each in listings.items() if each)), {})
    for method, key in LISTS.items():
        lists = [_offers(key, listing, paging) for listing in listings[method]]
        if lists and None not in lists:
            found.methods.add(method)
            found.fields |= {key: lists[0]} | paging
            for listing, (earlier, later) in zip(listings[method][1:], pairwise(lists), strict=True):
                if not same(later, earlier):
                    found.changes[listing[0].call] = {"change": {key: later, "announce": False}}
    return found


def _listings(pages: list[Page]) -> list[list[Page]]:
    listings: list[list[Page]] = []
    for each in pages:
        if each.params.get("cursor") is None or not listings:
            listings.append([])
        listings[-1].append(each)
    return listings


def _offers(key: str, listing: list[Page], paging: Json) -> list[Any] | None:
    """None if offers would not give these pages back as they were. Then rules replay them."""
    if not all(isinstance(each.result.get(key), list) for each in listing):
        return None
    offers = [as_offer(key, item) for each in listing for item in each.result[key]]
    try:
        parsed, script = Offers.model_validate({key: offers}), Script.model_validate(paging)
        [name] = parsed.model_fields_set
        listed, cursor = [offer.listed() for offer in getattr(parsed, name)], None
        for each in listing:
            replayed = page(script, key, listed, cursor, "")
            recorded = {k: each.result[k] for k in (key, "nextCursor") if each.result.get(k) is not None}
            asked = what_is_asked({"cursor": cursor})
            if not (same(replayed, recorded) and same(what_is_asked(each.params), asked)):
                return None
            cursor = replayed.get("nextCursor")
    except (ValidationError, RpcError):
        return None
    return offers


def _paging(key: str, listing: list[Page]) -> Json:
    """A script pages all its lists alike, so the first paged list decides."""
    cursors = list(dict.fromkeys(str(each.result.get("nextCursor")) for each in listing[:-1]))
    first = listing[0].result.get(key)
    if not (cursors and first and isinstance(first, list)):
        return {}
    return {"page_size": len(first), "paging": {"cursors": cursors}}
