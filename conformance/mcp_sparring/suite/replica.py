"""Writes a server of a case as a script again, with all that the check did to it on the way.

A check acts at a moment, and a script only at a request. So a rule that came late begins at its nth match,
and what the check did unasked follows the reply before it. The same client then meets the same server.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from mcp_sparring.bench.story import Served, Story
from mcp_sparring_mock import Exchange, Message, MockServer, Script, ScriptError
from mcp_sparring_mock.history import Turn
from mcp_sparring_mock.revisions import CLIENT_METHODS, Revision
from mcp_sparring_mock.rulebook import matches
from mcp_sparring_mock.script import Action, Rule, dump_script, load_script
from mcp_sparring_mock.script.auth import Client
from mcp_sparring_mock.script.rules import When, as_actions

_CONTROLS = {
    "expired": "expire_tokens",
    "revoked": "revoke_tokens",
    "forgot": "forget_clients",
    "renewed": "renew_nonces",
}
_MARKER = re.compile(r"\(ref [0-9a-f]{10}\) ?")
#: Linux takes no longer argument.
_LONGEST_COMMAND = 120_000
_FOR_GOOD = "3600"


def serve_commands(story: Story, revision: Revision, wanted: Sequence[Served]) -> dict[Served, str]:
    """For the wanted servers, save those that only Python can be, as with a tool's `handler`.

    Servers that name each other's addresses become one script, under the command of the first.
    """
    commands = {}
    with contextlib.suppress(ScriptError):
        among = story.served if any(each.server.origin for each in wanted) else wanted
        scripts = {each: replica(each, story, revision) for each in among}
        hosts = _hosts({each: json.dumps(_as_data(script)) for each, script in scripts.items()})
        for served in dict.fromkeys(hosts.get(each, each) for each in wanted):
            guests = {guest.server.name: guest for guest, host in hosts.items() if host is served}
            others = scripts[served].servers | {name: scripts[guest] for name, guest in guests.items()}
            script = scripts[served].changed(servers=others) if guests else scripts[served]
            named = served.server.servers | {name: guest.server for name, guest in guests.items()}
            commands[served] = _command(served, script, named, revision, held=story.held_to_the_end)
    return {served: command for served, command in commands.items() if len(command) <= _LONGEST_COMMAND}


def _hosts(texts: dict[Served, str]) -> dict[Served, Served]:
    def names(one: Served, other: Served) -> bool:
        origins = (server.origin for server in (other.server, *other.server.servers.values()))
        return any(re.search(rf"{re.escape(origin)}(?!\d)", texts[one]) for origin in origins if origin)

    hosts: dict[Served, Served] = {}
    for first, later in combinations(texts, 2):
        if not later.server.servers and (names(first, later) or names(later, first)):
            hosts.setdefault(later, hosts.get(first, first))
    return hosts


def _command(
    served: Served, script: Script, others: dict[str, MockServer], revision: Revision, *, held: bool
) -> str:
    fields = _as_data(script)
    given = _as_data(load_script(served.fixture)) if served.fixture else {"version": 1}
    changed = {key: value for key, value in fields.items() if key not in given or given[key] != value}
    text = _with_placeholders(json.dumps(changed, separators=(",", ":")), {"main": served.server, **others})
    words = ["mcp-sparring", "serve", *filter(None, [served.fixture]), f"--{served.server.transport}"]
    words += [] if "revisions" in fields else ["--revision", revision]
    words += ["--gate-delay", _FOR_GOOD] if held else []
    words += ["--set", _MARKER.sub("", text)] if changed or not served.fixture else []
    return shlex.join(words)


def replica(served: Served, story: Story, revision: Revision) -> Script:
    others = {}
    for key, script in served.script.servers.items():
        server = served.server.servers[key]
        speaks = server.journal.requests() and "revisions" not in script.model_fields_set
        others[key] = _one(script.changed(revisions=[revision]) if speaks else script, server, story)
    return _one(served.script, served.server, story).changed(**({"servers": others} if others else {}))


def _one(script: Script, server: MockServer, story: Story) -> Script:
    turns = [turn for turn in story.history.turns if turn.trigger.entry.server == server.name]
    changes = [(time, what) for name, time, what in story.history.changes if name == server.name]
    rules = [fixed for rule in script.rules for fixed in _fixed(rule, turns, 0)]
    for time, what in changes:
        rules = [*_fixed(what, turns, time), *rules] if isinstance(what, Rule) else rules
    unasked = [(time, what) for time, what in changes if isinstance(what, list)]
    rules = [
        *_after_replies(sorted([*unasked, *_controls(server, turns)], key=lambda p: p[0]), turns),
        *rules,
    ]
    fields: dict[str, Any] = {"rules": rules} if rules else {}
    if server.journal.events("breach") and "strict" not in script.model_fields_set:
        fields["strict"] = False
    clients = [what for _, what in changes if isinstance(what, Client)]
    if clients and script.auth and (issuer := script.auth.issuing):
        issuer = issuer.model_copy(update={"clients": [*issuer.clients, *clients]})
        fields["auth"] = script.auth.model_copy(update={"issuer": issuer})
    return script.model_copy(update=fields)


def _fixed(rule: Rule, turns: list[Turn], since: float) -> Iterator[Rule]:
    """The rule, which was added at `since`, as rules that are there from the start and hold no Python."""
    when = _changed(rule.when, where=None)
    matching = [turn for turn in turns if matches(when, turn.trigger)]
    if rule.when.where or any(action.call for action in rule.do):
        for nth, turn in enumerate(matching, 1):
            if turn.rule is rule and not any(action.call for action in turn.actions):
                yield Rule(when=_changed(when, nth=[nth], after=None), do=turn.actions)
    elif not (missed := sum(turn.trigger.entry.time < since for turn in matching)):
        yield rule
    elif when.nth:
        yield rule.model_copy(update={"when": _changed(when, nth=[missed + nth for nth in when.nth])})
    else:
        yield rule.model_copy(update={"when": _changed(when, after=missed + (when.after or 0))})


def _changed(when: When, **fields: Any) -> When:
    given = {name: getattr(when, name) for name in when.model_fields_set} | fields
    return When(**{name: value for name, value in given.items() if value is not None})


def _controls(server: MockServer, turns: list[Turn]) -> Iterator[tuple[float, list[Action]]]:
    """What the check did to the server's logins, unless its rules did that."""
    if any(action.oauth for turn in turns for action in turn.actions):
        return
    for event in server.journal.events("oauth"):
        if control := _CONTROLS.get(event.detail["step"]):
            yield event.time, as_actions({"oauth": control})
        elif event.detail["step"] == "swapped":
            for key, other in server.servers.items():
                if other.origin and event.detail["issuer"].startswith(other.origin):
                    yield event.time, as_actions({"oauth": {"swap_issuer": key}})


def _after_replies(unasked: list[tuple[float, list[Action]]], turns: list[Turn]) -> Iterator[Rule]:
    anchors = [(turn, when) for turn in turns if (when := _picking(turn))]
    following: dict[int, list[Action]] = {}
    for time, actions in unasked:
        if earlier := [n for n, (turn, _) in enumerate(anchors) if turn.trigger.entry.time <= time]:
            following.setdefault(earlier[-1], []).extend(actions)
    for number, actions in following.items():
        turn, when = anchors[number]
        nth = sum(
            matches(when, each.trigger)
            for each in turns
            if each.trigger.entry.time <= turn.trigger.entry.time
        )
        yield Rule(when=_changed(when, nth=[nth]), do=[*turn.actions, *as_actions("reply"), *actions])


def _picking(turn: Turn) -> When | None:
    """For a request that comes at a sure place in the exchange, and is answered at once."""
    entry = turn.trigger.entry
    if isinstance(entry, Message) and entry.kind == "request" and entry.method != "subscriptions/listen":
        return (
            When(method=entry.method) if entry.method in CLIENT_METHODS else When(custom_method=entry.method)
        )
    return When(verb="DELETE") if isinstance(entry, Exchange) and entry.verb == "DELETE" else None


def _as_data(script: Script) -> dict[str, Any]:
    data: dict[str, Any] = json.loads(dump_script(script, "json"))
    return data


def _with_placeholders(text: str, servers: dict[str, MockServer]) -> str:
    for key, server in servers.items():
        if origin := server.origin:
            text = re.sub(rf"{re.escape(origin)}(?!\d)", f"{{{{mock.{key}.origin}}}}", text)
            text = re.sub(rf":{origin.rpartition(':')[2]}(?=[/\"])", f":{{{{mock.{key}.port}}}}", text)
    return text
