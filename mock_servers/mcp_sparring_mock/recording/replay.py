"""The script that replays a transcript: its lists become offers, and its other requests become rules."""

import glob
import json
from collections import defaultdict
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from mcp_sparring_mock.comparing import same, what_is_asked
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.errors import INVALID_PARAMS, RpcError
from mcp_sparring_mock.protocol.methods import METHODS
from mcp_sparring_mock.protocol.paging import page
from mcp_sparring_mock.recording.transcript import Call
from mcp_sparring_mock.redaction import REDACTED, Secrets
from mcp_sparring_mock.revisions import CLIENT_METHODS, LISTS, META, REVISIONS, is_modern
from mcp_sparring_mock.script import Script
from mcp_sparring_mock.script.offers import Offers
from mcp_sparring_mock.script.pasted import as_offer

#: The mock's own answers to these say what the recorded handshake said, or nothing.
_ROUTINE = {"initialize", "server/discover", "ping", "subscriptions/listen"}
Listing = list[Call]


def script_of(calls: list[Call], secrets: Secrets) -> Script | None:
    """None if the client got no further than the handshake."""
    calls = [_without_secrets(call, secrets) for call in calls if "result" in call.response or _error(call)]
    others = [call for call in calls if call.method not in _ROUTINE]
    if not others:
        return None
    others += [call for call in calls if call.method == "ping" and _error(call)]
    fields, changes = _about(calls), []
    listings = {method: _listings([call for call in others if call.method == method]) for method in LISTS}
    paging = next(filter(None, (_paging(LISTS[m], each[0]) for m, each in listings.items() if each)), {})
    offered = set()
    for method, key in LISTS.items():
        lists = [_offers(key, listing, paging) for listing in listings[method]]
        if lists and None not in lists:
            offered.add(method)
            fields |= {key: lists[0]} | paging
            changes += [
                {
                    "when": {"method": method, "params": {"cursor": None}, "nth": number},
                    "do": {"change": {key: later, "announce": False}},
                }
                for number, (earlier, later) in enumerate(pairwise(lists), 2)
                if not same(later, earlier)
            ]
    rules = changes + _rules([call for call in others if call.method not in offered])
    fields["rules"] = rules + [_refusal(method) for method in METHODS if method not in _ROUTINE | offered]
    return Script.model_validate(({"placeholders": False} if "{{" in json.dumps(fields) else {}) | fields)


def _without_secrets(call: Call, secrets: Secrets) -> Call:
    """What a message carries may hold a secret. Its method and its keys are the protocol's."""

    def cleaned(message: Json) -> Json:
        return message | {
            key: secrets.data(message[key]) for key in ("params", "result", "error") if key in message
        }

    params, before = secrets.data(call.params), list(map(cleaned, call.before))
    return Call(call.id, call.method, params, call.scope, before, cleaned(call.response))


def _refusal(method: str) -> Json:
    """Without it, the mock would make up an answer."""
    message = f"The recording has no answer to this {method}. Send what was recorded, or record again."
    error = {"code": INVALID_PARAMS, "message": message}
    return {"when": method, "do": {"error": error}, "optional": True}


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
    for each in pages:
        if each.params.get("cursor") is None or not listings:
            listings.append([])
        listings[-1].append(each)
    return listings


def _offers(key: str, listing: Listing, paging: Json) -> list[Any] | None:
    """None if offers would not give these pages back as they were. Then rules replay them."""
    if not all(isinstance(call.result.get(key), list) and not call.before for call in listing):
        return None
    offers = [as_offer(key, item) for call in listing for item in call.result[key]]
    try:
        parsed, script = Offers.model_validate({key: offers}), Script.model_validate(paging)
        [name] = parsed.model_fields_set
        listed, cursor = [offer.listed() for offer in getattr(parsed, name)], None
        for call in listing:
            replayed = page(script, key, listed, cursor, "")
            recorded = {k: call.result[k] for k in (key, "nextCursor") if call.result.get(k) is not None}
            asked = what_is_asked({"cursor": cursor})
            if not (same(replayed, recorded) and same(what_is_asked(call.params), asked)):
                return None
            cursor = replayed.get("nextCursor")
    except (ValidationError, RpcError):
        return None
    return offers


def _paging(key: str, listing: Listing) -> Json:
    """A script pages all its lists alike, so the first paged list decides."""
    cursors = list(dict.fromkeys(str(call.result.get("nextCursor")) for call in listing[:-1]))
    first = listing[0].result.get(key)
    if not (cursors and first and isinstance(first, list)):
        return {}
    return {"page_size": len(first), "paging": {"cursors": cursors}}


def _rules(calls: list[Call]) -> list[Json]:
    """One rule for each request, and a further one for each time that its answer was not the last one."""
    alike: dict[tuple[str, str], list[tuple[int, Call]]] = defaultdict(list)
    for at, call in enumerate(calls):
        alike[call.method, json.dumps(what_is_asked(call.params), sort_keys=True)].append((at, call))
    rules = []
    # A rule with `[redacted]` may match another recorded request too, so it comes after that one's.
    for method, written in sorted(alike, key=lambda key: 1 / len(key[1]) if REDACTED in key[1] else 0):
        *earlier, (_, last) = alike[method, written]
        params = what_is_asked(last.params)
        when: Json = (
            {"method": method} if method in CLIENT_METHODS else {"custom_method": glob.escape(method)}
        )
        when |= ({"params": params} if params else {}) | {"exact": True}
        for at, call in earlier:
            if not same(_actions(call), _actions(last)):
                so_far = (what_is_asked(each.params) for each in calls[: at + 1] if each.method == method)
                nth = sum(same(each, params, redacted=True) for each in so_far)
                rules.append({"when": when | {"nth": nth}, "do": _actions(call)})
        rules.append({"when": when, "do": _actions(last)})
    return rules


def _error(call: Call) -> Json | None:
    error = call.response.get("error")
    if isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str):
        return {key: error[key] for key in ("code", "message", "data") if key in error}
    return None


def _actions(call: Call) -> list[Json]:
    error = _error(call)
    return [*map(_step, call.before), {"error": error} if error else {"result": call.response["result"]}]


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
