"""Knows a tool, prompt or resource by a marker that it carries, whatever a client calls it.

The marker leads its description, which clients cut only at the end. An item whose script sets the description
to null carries it in its title and its input schema.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, TypeVar

from mcp_sparring.clients.messages import MARKER, Item
from mcp_sparring_mock import Script
from mcp_sparring_mock.script import Action, Rule
from mcp_sparring_mock.script.offers import Offer, Offers, Tool

Listing = TypeVar("Listing", bound=Offers)
#: The key of each list on the wire, and its field in a script.
FIELDS = {key: key for key in ("tools", "prompts", "resources")} | {"resourceTemplates": "resource_templates"}


class Markers:
    """Those of all the servers of one case."""

    def __init__(self) -> None:
        self._offers: dict[str, tuple[str, str, Offer]] = {}

    def mark(self, script: Script, server: str) -> Script:
        """The script with a marker on all that it offers, now or after a change."""
        rules = [self._marked_rule(rule, server) for rule in script.rules]
        return self.mark_offers(script, server).model_copy(update={"rules": rules})

    def mark_offers(self, offers: Listing, server: str) -> Listing:
        lists = {
            field: [self._marked(offer, key, server) for offer in items]
            for key, field in FIELDS.items()
            if (items := getattr(offers, field))
        }
        return offers.model_copy(update=lists)

    def knows(self, name: str) -> bool:
        return any(offer.name == name for *_, offer in self._offers.values())

    def trace(self, items: Sequence[Item], key: str) -> None:
        """Give each item its origin, and take the marker out of its description."""
        found = [MARKER.search(item.description or "") or MARKER.search(_whole(item)) for item in items]
        for item, marker in zip(items, found, strict=True):
            if marker and marker[1] in self._offers:
                _, server, offer = self._offers[marker[1]]
                item.trace_to((server, offer.name))
                item.description = item.description and (unmarked(item.description) or None)
        if not any(found):
            self._trace_by_name(items, key)

    def _trace_by_name(self, items: Sequence[Item], key: str) -> None:
        """For a client that tells its caller nothing but names, and may put something before them."""
        offers = [(server, offer) for its, server, offer in self._offers.values() if its == key]
        offers.sort(key=lambda pair: -len(pair[1].name))
        for item in items:
            for server, offer in offers:
                if item.name.endswith(offer.name) or str(item.uri).endswith(getattr(offer, "uri", "\0")):
                    item.trace_to((server, offer.name))
                    break

    def _marked_rule(self, rule: Rule, server: str) -> Rule:
        def marked(action: Action) -> Action:
            change = action.change and self.mark_offers(action.change, server)
            return action.model_copy(update={"change": change}) if change else action

        return rule.model_copy(update={"do": [marked(action) for action in rule.do]})

    def _marked(self, offer: Offer, key: str, server: str) -> Offer:
        code = hashlib.sha256(json.dumps([key, server, offer.name]).encode()).hexdigest()[:10]
        self._offers[code] = key, server, offer
        marker = f"(ref {code})"
        if offer.description is not None or "description" not in offer.model_fields_set:
            return offer.model_copy(update={"description": f"{marker} {offer.description or ''}".strip()})
        update: dict[str, Any] = {"title": marker}
        if isinstance(offer, Tool) and isinstance(offer.input_schema, dict):
            update["input_schema"] = {"description": marker, **offer.input_schema}
        return offer.model_copy(update=update)


def unmarked(description: str) -> str:
    return MARKER.sub("", description)


def _whole(item: Item) -> str:
    return json.dumps([item.input_schema, item.model_extra], default=str)
