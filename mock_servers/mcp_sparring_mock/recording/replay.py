"""The script that replays a transcript: its lists become offers, and its other requests become rules."""

import json
from collections import defaultdict
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.recording.credentials import Credentials
from mcp_sparring_mock.recording.transcript import Call
from mcp_sparring_mock.revisions import CLIENT_METHODS, LISTS, META, REVISIONS, is_modern
from mcp_sparring_mock.rulebook import contains
from mcp_sparring_mock.script import Script
from mcp_sparring_mock.script.offers import Offers
from mcp_sparring_mock.script.pasted import as_offer

#: The mock's own answers to these are as good as the recorded ones.
_ROUTINE = {"initialize", "server/discover", "ping", "logging/setLevel"}
_ROUTINE |= {"resources/subscribe", "resources/unsubscribe"}
Listing = list[Call]


def script_of(calls: list[Call], credentials: Credentials) -> Script | None:
    """None if the client got no further than the handshake."""
    others = [call for call in calls if call.method not in _ROUTINE]
    if not others:
        return None
    fields, changes = _about(calls), []
    for method, key in LISTS.items():
        listings = _listings([call for call in others if call.method == method])
        lists = [_offers(key, listing) for listing in listings]
        if lists and None not in lists:
            others = [call for call in others if call.method != method]
            fields |= {key: lists[0]} | (
                {} if "page_size" in fields else _paging(key, listings[0], credentials)
            )
            changes += [
                {
                    "when": {"method": method, "params": {"cursor": None}, "nth": number},
                    "do": {"change": {key: later, "announce": False}},
                }
                for number, (earlier, later) in enumerate(pairwise(lists), 2)
                if later != earlier
            ]
    rules = changes + _rules(others, credentials)
    return Script.model_validate(credentials.scrubbed(fields | ({"rules": rules} if rules else {})))


def _about(calls: list[Call]) -> Json:
    """What the handshake said, where the script can hold it."""
    fields: Json = {}
    revisions = set()
    for call in calls:
        said = dict(call.result) if call.method in ("initialize", "server/discover") else {}
        if call.result and is_modern(claimed := call.meta.get(f"{META}protocolVersion")):
            revisions.add(str(claimed))
            if isinstance(meta := call.result.get("_meta"), dict):
                said["serverInfo"] = meta.get(f"{META}serverInfo")
        if call.method in LISTS and call.result.get("cacheScope") in ("public", "private"):
            said |= {key: call.result.get(key) for key in ("ttlMs", "cacheScope")}
        revisions.add(str(said.get("protocolVersion")))
        kinds = {
            "serverInfo": dict,
            "capabilities": dict,
            "instructions": str,
            "ttlMs": int,
            "cacheScope": str,
        }
        fields |= {key: said[key] for key, kind in kinds.items() if isinstance(said.get(key), kind)}
    known = [revision for revision in REVISIONS if revision in revisions]
    return fields | ({"revisions": known} if known else {})


def _listings(pages: list[Call]) -> list[Listing]:
    listings: list[Listing] = []
    for page in pages:
        if page.params.get("cursor") is None or not listings:
            listings.append([])
        listings[-1].append(page)
    return listings


def _offers(key: str, listing: Listing) -> list[Any] | None:
    """None if offers would not give this list back as it was. Then rules replay its pages."""
    if "nextCursor" in listing[-1].result or not all(isinstance(p.result.get(key), list) for p in listing):
        return None
    items = [item for page in listing for item in page.result[key]]
    offers = [as_offer(key, item) for item in items]
    try:
        parsed = Offers.model_validate({key: offers})
    except ValidationError:
        return None
    [name] = parsed.model_fields_set
    return offers if [offer.listed() for offer in getattr(parsed, name)] == items else None


def _paging(key: str, listing: Listing, credentials: Credentials) -> Json:
    """A script pages all its lists alike, so the first paged list decides."""
    cursors = list(dict.fromkeys(str(page.result.get("nextCursor")) for page in listing[:-1]))
    if not cursors:
        return {}
    size = {"page_size": max(1, *(len(page.result[key]) for page in listing))}
    return size | ({"paging": {"cursors": cursors}} if credentials.scrubbed(cursors) == cursors else {})


def _rules(calls: list[Call], credentials: Credentials) -> list[Json]:
    """One rule for each request, and a further one for each time that its answer was not the last one."""
    alike: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        params = credentials.harmless_part({key: item for key, item in call.params.items() if key != "_meta"})
        params |= {key: call.params[key] for key in ("name", "uri") if key in call.params}
        when = {"method" if call.method in CLIENT_METHODS else "custom_method": call.method}
        alike[json.dumps(when | ({"params": params} if params else {}), sort_keys=True)].append(call)
    rules = []
    # A rule also matches a request with more parameters, so the rule for that request must come first.
    for written in sorted(alike, key=len, reverse=True):
        when, (*earlier, last) = json.loads(written), alike[written]
        for call in earlier:
            if _actions(call) != _actions(last):
                so_far = calls[: next(at for at, other in enumerate(calls, 1) if other is call)]
                nth = sum(
                    c.method == call.method and contains(c.params, when.get("params", {})) for c in so_far
                )
                rules.append({"when": when | {"nth": nth}, "do": _actions(call)})
        rules.append({"when": when, "do": _actions(last)})
    return rules


def _actions(call: Call) -> list[Json]:
    error = call.response.get("error")
    if isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str):
        reply: Json = {"error": {key: error[key] for key in ("code", "message", "data") if key in error}}
    else:
        reply = {"result": call.response.get("result")}
    return [*map(_step, call.before), reply]


def _step(message: Json) -> Json:
    params = message["params"] if isinstance(message.get("params"), dict) else {}
    match message["method"], params:
        case "notifications/progress", {"progress": int() | float()}:
            kinds: dict[str, Any] = {"progress": int | float, "total": int | float, "message": str}
            return {
                "progress": {k: params[k] for k, kind in kinds.items() if isinstance(params.get(k), kind)}
            }
    sent = {"method": message["method"]} | ({"params": params} if params else {})
    return {"request" if "id" in message else "notify": sent}
