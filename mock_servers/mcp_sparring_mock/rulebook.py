"""Finds the rule for a message, an HTTP request or an event."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from mcp_sparring_mock.comparing import contains, same, what_is_asked
from mcp_sparring_mock.entries import Event, Exchange, Message
from mcp_sparring_mock.revisions import Revision, Transport
from mcp_sparring_mock.script.rules import Rule, When


@dataclass
class Trigger:
    """What a rule can be about."""

    entry: Message | Exchange | Event
    transport: Transport
    revision: Revision | None = None

    @property
    def message(self) -> Message | None:
        return self.entry if isinstance(self.entry, Message) else None

    @property
    def exchange(self) -> Exchange | None:
        return self.entry if isinstance(self.entry, Exchange) else getattr(self.entry, "exchange", None)


@dataclass
class RuleCount:
    rule: Rule
    number: int
    matched: int = 0
    fired: int = 0


class Rulebook:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.counts = [RuleCount(rule, number) for number, rule in enumerate(rules, 1)]

    def put_first(self, rule: Rule) -> None:
        self.counts = [RuleCount(rule, len(self.counts) + 1), *self.counts]

    def find(self, trigger: Trigger) -> RuleCount | None:
        """Every rule counts its matches, also those that an earlier rule takes."""
        winner, counts = None, self.counts
        if isinstance(trigger.entry, Exchange) and trigger.entry.endpoint == "preflight":
            counts = [each for each in counts if _is_for_preflights(each.rule.when)]
        for count in counts:
            when = count.rule.when
            if matches(when, trigger):
                count.matched += 1
                due = (when.nth is None or count.matched in when.nth) and count.matched > (when.after or 0)
                winner = winner or (count if due else None)
        if winner:
            winner.fired += 1
        return winner


def _is_for_preflights(when: When) -> bool:
    """A browser adds them unasked, and they must not use up the `nth` of a rule that has none in mind."""
    return when.verb == "OPTIONS" or when.endpoint == "preflight"


def matches(when: When, trigger: Trigger) -> bool:
    entry, message, exchange = trigger.entry, trigger.message, trigger.exchange
    if when.event != (entry.kind if isinstance(entry, Event) else None):
        return False
    if pattern := when.method or when.custom_method:
        # A probe with an ordinary method is not the request that the rule waits for.
        opener = message and message.method in ("initialize", "server/discover")
        if not (message and fnmatchcase(message.method or "", pattern) and (opener or not message.probe)):
            return False
    if (when.verb or when.path or when.endpoint or when.headers) and not (
        exchange
        and when.verb in (None, exchange.verb)
        and when.endpoint in (None, exchange.endpoint)
        and fnmatchcase(exchange.path, when.path or "*")
        and all(_has_header(exchange, name, pattern) for name, pattern in (when.headers or {}).items())
    ):
        return False
    return (
        (when.transport is None or trigger.transport in when.transport)
        and (when.revision is None or trigger.revision in when.revision)
        and _fits(_params(entry), when)
        and (when.where is None or bool(when.where(entry)))
    )


def _has_header(exchange: Exchange, name: str, pattern: str | None) -> bool:
    values = exchange.headers.getlist(name)
    if pattern is None:
        return not values
    return bool(values and re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), ", ".join(values)))


def _fits(params: Any, when: When) -> bool:
    if when.exact:
        return same(what_is_asked(params), what_is_asked(when.params or {}), redacted=True)
    return when.params is None or contains(params, when.params)


def _params(entry: Message | Exchange | Event) -> Any:
    if isinstance(entry, Exchange):
        return entry.query | entry.form
    return entry.params if isinstance(entry, Message) else entry.detail
