"""The script that replays a journal: its lists become offers, and all else becomes rules."""

import glob
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcp_sparring_mock.comparing import same, what_is_asked
from mcp_sparring_mock.entries import Entry, Event, Exchange, Json, Message
from mcp_sparring_mock.protocol.errors import INVALID_PARAMS
from mcp_sparring_mock.protocol.methods import METHODS
from mcp_sparring_mock.recording.calls import Call, calls_in
from mcp_sparring_mock.recording.lists import Page, lists_in
from mcp_sparring_mock.recording.steps import SHORTEST_DELAY, Writer, is_streamed, is_well_formed
from mcp_sparring_mock.recording.streams import http_rules, http_settings
from mcp_sparring_mock.redaction import REDACTED, Secrets
from mcp_sparring_mock.revisions import CLIENT_METHODS, LISTS, META, REVISIONS, is_modern
from mcp_sparring_mock.script import Script

#: The mock's own answers to these say what the recorded handshake said, or nothing.
_ROUTINE = {"initialize", "server/discover", "ping", "subscriptions/listen"}
_ABOUT = {"serverInfo": dict, "capabilities": dict, "instructions": str, "ttlMs": int, "cacheScope": str}
#: With only these, nothing has happened that is worth a script.
_HARMLESS = {"delay", "open", "reply", "reply_as", "notify", "request", "merge", "omit", "headers"}


@dataclass(frozen=True)
class _Played:
    call: Call
    params: Json
    steps: list[Json]
    #: It needs a rule only if it has steps.
    routine: bool


def script_of(
    entries: Sequence[Entry], secrets: Secrets, origins: Sequence[str] = (), *, cut_short: bool = False
) -> Script | None:
    """None if the client got no further than a handshake that went well.

    `secrets` has learnt from the entries. If they are `cut_short`, that may be why a reply is missing.
    """
    calls = [call for call in calls_in(entries) if not _is_open(call, cut_short=cut_short)]
    exchanges = [each for each in entries if isinstance(each, Exchange) and each.endpoint == "mcp"]
    forms = [is_streamed(call.message.exchange) for call in calls if call.message and call.reply]
    writer = Writer(secrets, origins, any(map(_has_braces, entries)), sum(forms) > len(forms) / 2)
    results = {call: _result(call, secrets) for call in calls}
    params: dict[Call, Json] = {
        call: secrets.data(call.message.params) if call.message else {} for call in calls
    }
    lists = lists_in([Page(call, params[call], results[call]) for call in calls if call.method in LISTS])
    fields = _about(results) | lists.fields
    due, played = _due(calls), []
    for call in calls:
        routine = call.method in _ROUTINE | lists.methods or not _is_request(call)
        answer = _answer(call, results[call], fields, routine=routine)
        steps = [lists.changes[call]] if call in lists.changes else []
        played.append(
            _Played(call, params[call], steps + writer.steps(call, answer, due.get(call, 0)), routine)
        )
    dropped = {e.cause for e in entries if isinstance(e, Event) and isinstance(e.cause, Exchange)}
    rules = [*_rules(played), *http_rules(exchanges, dropped, writer)]
    uneventful = all(step.keys() <= _HARMLESS for rule in rules for step in rule["do"])
    if uneventful and all(call.method in _ROUTINE or not _is_request(call) for call in calls):
        return None
    fields["rules"] = rules + [
        _refusal(method) for method in METHODS if method not in _ROUTINE | lists.methods
    ]
    fields |= {"http": http} if (http := http_settings(exchanges, writer)) else {}
    # What the real server refused is in the rules, and the replay refuses nothing else of what was recorded.
    return Script.model_validate(
        {"strict": False} | ({"placeholders": False} if writer.literal else {}) | fields
    )


def _is_request(call: Call) -> bool:
    return call.message is not None and call.message.kind == "request"


def _is_open(call: Call, *, cut_short: bool) -> bool:
    """Whether the lack of a reply says nothing."""
    exchange = call.message and call.message.exchange
    refused = (call.reply and not call.reply.result) or (exchange and (exchange.status or 200) >= 300)
    if call.method == "subscriptions/listen":
        return not refused
    return cut_short and _is_request(call) and not (call.reply or refused)


def _has_braces(entry: Entry) -> bool:
    if isinstance(entry, Message):
        return b"{{" in entry.raw if entry.body is None else "{{" in json.dumps(entry.body)
    return (
        isinstance(entry, Exchange) and b"{{" in entry.response_body + repr(entry.response_headers).encode()
    )


def _result(call: Call, secrets: Secrets) -> Json:
    """Empty unless the call has had a result in the usual way."""
    exchange = call.message and call.message.exchange
    if not (call.reply and is_well_formed(call)) or (exchange and (exchange.status or 200) >= 300):
        return {}
    result: Json = secrets.data(call.reply.result)
    return result


def _about(results: dict[Call, Json]) -> Json:
    """What the handshake said, where the script can hold it."""
    fields: Json = {}
    for call, result in results.items():
        said = dict(result) if call.method in ("initialize", "server/discover") else {}
        if isinstance(meta := result.get("_meta"), dict) and f"{META}serverInfo" in meta:
            said["serverInfo"] = meta[f"{META}serverInfo"]
        if call.method in LISTS:
            said |= {key: result.get(key) for key in ("ttlMs", "cacheScope")}
        if said.get("cacheScope") not in ("public", "private"):
            said.pop("cacheScope", None)
        fields |= {key: said[key] for key, kind in _ABOUT.items() if type(said.get(key)) is kind}
    asked = {call: call.message.revision for call in results if call.message}
    spoken = {revision for call, revision in asked.items() if results[call]} or set(asked.values())
    known = [revision for revision in REVISIONS if revision in spoken]
    return fields | ({"revisions": known} if known else {})


def _answer(call: Call, result: Json, fields: Json, *, routine: bool) -> list[Json] | None:
    """The actions that give the call's reply, unless they are those of the reply as it came."""
    message, reply = call.message, call.reply
    if message and message.probe and reply:
        return []  # The replay has the one era only, and refuses it too.
    if not (message and reply and is_well_formed(call) and isinstance(reply.body.get("result"), dict)):
        return None
    if not (result or routine) or (reply.result and not result):
        return None
    made = dict(_made_up(message, fields, routine=routine))
    own = {LISTS.get(call.method), "nextCursor"} if routine else set(result) - {"_meta"}
    if isinstance(versions := result.get("supportedVersions"), list) and message.revision in versions:
        own.add("supportedVersions")
    if not routine and isinstance(result.get("_meta"), dict) and "_meta" in made:
        made["_meta"] = made["_meta"] | result["_meta"]
    elif not routine:
        own.add("_meta")
    merged = {
        key: value for key, value in result.items() if key not in own and not same(made.get(key, ...), value)
    }
    omitted = [key for key in made if key not in result]
    edits = {"result": None if routine else result, "merge": merged, "omit": omitted}
    return [{key: value} for key, value in edits.items() if value]


def _made_up(request: Message, fields: Json, *, routine: bool) -> Iterator[tuple[str, object]]:
    """What the replay puts into a result by itself."""
    script = Script.model_validate({key: fields[key] for key in _ABOUT if key in fields})
    if routine and request.method in ("initialize", "server/discover"):
        yield "capabilities", script.capabilities
        yield from [] if script.instructions is None else [("instructions", script.instructions)]
    if request.method == "initialize":
        yield from {"protocolVersion": request.revision, "serverInfo": script.server_info}.items()
    elif is_modern(request.revision):
        yield from {"resultType": "complete", "_meta": {f"{META}serverInfo": script.server_info}}.items()
        method, asks = (
            METHODS.get(str(request.method)),
            request.reply and request.reply.result.get("resultType"),
        )
        if method and method.cacheable and asks != "input_required":
            yield from {"ttlMs": script.ttl_ms, "cacheScope": script.cache_scope}.items()


def _due(calls: list[Call]) -> dict[Call, float]:
    """A reply that was overtaken waits long enough to be overtaken again, however close it was."""
    due: dict[Call, float] = {}
    latest: Call | None = None
    for call in sorted(
        (call for call in calls if call.reply), key=lambda call: call.reply.index if call.reply else 0
    ):
        assert call.reply
        overtaken = latest is not None and latest.began > call.began and call.method not in _ROUTINE
        due[call] = max(call.reply.time, due[latest] + SHORTEST_DELAY if latest and overtaken else 0)
        latest = call
    return due


def _refusal(method: str) -> Json:
    """Without it, the mock would make up an answer."""
    message = f"The recording has no answer to this {method}. Send what was recorded, or record again."
    error = {"code": INVALID_PARAMS, "message": message}
    return {"when": method, "do": {"error": error}, "optional": True}


def _when(played: _Played) -> Json:
    method = played.call.method
    if not method:
        return {"event": "launch"}
    when: Json = {"method": method} if method in CLIENT_METHODS else {"custom_method": glob.escape(method)}
    if method in _ROUTINE or not _is_request(played.call):
        return when
    params = what_is_asked(played.params)
    return when | ({"params": params} if params else {}) | {"exact": True}


def _rules(played: list[_Played]) -> Iterator[Json]:
    """One rule for each request, and a further one for each time that its answer was not the last one."""
    whens = list(map(_when, played))
    alike: dict[str, list[int]] = defaultdict(list)
    for at, when in enumerate(whens):
        alike[json.dumps(when, sort_keys=True)].append(at)
    # A rule with `[redacted]` may match another recorded request too, so it comes after that one's.
    for written in sorted(alike, key=lambda written: 1 / len(written) if REDACTED in written else 0):
        places = alike[written]
        when, last = whens[places[0]], played[places[-1]]
        matched = (
            [at for at, other in enumerate(whens) if same(other, when, redacted=True)]
            if REDACTED in written
            else places
        )
        turns = {at: number for number, at in enumerate(matched, 1)}
        optional = {"optional": True} if last.routine else {}
        all_have_steps = all(played[at].steps for at in places)
        for at in places[:-1]:
            if played[at].steps and not (all_have_steps and same(played[at].steps, last.steps)):
                yield {"when": when | {"nth": turns[at]}, "do": played[at].steps} | optional
        if last.steps:
            rest = {} if all_have_steps else {"after": turns[places[-1]] - 1}
            yield {"when": when | rest, "do": last.steps} | optional
