"""What a server offers at the moment, and the results that its offers give."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from mcp_sparring_mock.bulk import collector_paused
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.samples import NoSample, sample_of
from mcp_sparring_mock.script.offers import Offer, Offers, ResourceTemplate, Tool

_FIELDS = {"tools": "tools", "prompts": "prompts", "resources": "resources"}
_FIELDS["resourceTemplates"] = "resource_templates"


class Inventory:
    """Its lists go by their keys on the wire."""

    def __init__(self, offers: Offers, expand: Callable[[Any], Any]) -> None:
        self._expand = expand
        self._offers: dict[str, Sequence[Offer]] = {}
        self._listed: dict[str, list[Json]] = {}
        self._named: dict[str, dict[str, Offer]] = {}
        self.replace(offers)

    def replace(self, offers: Offers) -> list[str]:
        """Take the lists that `offers` has, and return their keys."""
        given = {key: items for key, name in _FIELDS.items() if (items := getattr(offers, name)) is not None}
        self._offers |= given
        self._listed, self._named = {}, {}
        return list(given)

    def capabilities(self) -> Json:
        declared: Json = {"tools": {"listChanged": True}, "logging": {}}
        if "prompts" in self._offers:
            declared["prompts"] = {"listChanged": True}
        if self._offers.keys() & {"resources", "resourceTemplates"}:
            declared["resources"] = {"listChanged": True, "subscribe": True}
        return declared

    def listed(self, key: str) -> list[Json]:
        if key not in self._listed:
            with collector_paused():
                entries = [offer.listed() for offer in self._offers.get(key, ())]
            # Looking for a placeholder takes a tenth of the time of copying a long list.
            self._listed[key] = self._expand(entries) if "{{" in json.dumps(entries) else entries
        return self._listed[key]

    def find(self, key: str, name: Any) -> Offer | None:
        """The first tool or prompt of that name, or the resource or template for that URI."""
        if not isinstance(name, str):
            return None
        if key not in self._named:
            offers = reversed(self._offers.get(key, ()))
            self._named[key] = {self._expand(getattr(offer, "uri", offer.name)): offer for offer in offers}
        if (found := self._named[key].get(name)) or key != "resources":
            return found
        return next(
            (offer for offer in self._offers.get("resourceTemplates", ()) if _fits(offer, name)), None
        )


def _fits(template: Offer, uri: str) -> bool:
    assert isinstance(template, ResourceTemplate)
    literals = re.split(r"\{[^}]*\}", template.uri_template)
    return re.fullmatch(".*".join(map(re.escape, literals)), uri) is not None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _block(value: Any) -> Json:
    return value if isinstance(value, dict) and "type" in value else {"type": "text", "text": _text(value)}


def result_of(offer: Offer, value: Any, uri: Any) -> Json:
    """The whole result for what a script or a handler gave in short."""
    key = "content" if isinstance(offer, Tool) else "messages" if uri is None else "contents"
    if isinstance(value, dict) and key in value:
        return value
    parts = value if isinstance(value, list) else [value]
    if key == "messages":
        return {key: [{"role": "user", "content": _block(part)} for part in parts]}
    if key == "contents":
        kind = {"mimeType": mime_type} if (mime_type := getattr(offer, "mime_type", None)) else {}
        return {key: [{"uri": uri, **kind, "text": _text(part)} for part in parts]}
    if isinstance(value, dict):
        return {key: [_block(_text(value))], "structuredContent": value}
    return {key: [_block(part) for part in parts]}


def with_structure(tool: Tool, result: Json) -> Json:
    """A result that keeps the promise of the tool's `outputSchema`."""
    if not isinstance(tool.output_schema, dict):
        return result
    with contextlib.suppress(NoSample):
        if not schema_problem(tool.output_schema, sample := sample_of(tool.output_schema)):
            return result | {"structuredContent": sample}
    problem = (
        f"The mock cannot make up a value for the outputSchema of {tool.name}. Give the tool a `result`."
    )
    return result_of(tool, problem, None) | {"isError": True}


def schema_problem(schema: Any, value: Any) -> str | None:
    """Why the value breaks the schema. A schema that cannot be used rejects nothing."""
    if not isinstance(schema, dict) or (
        schema.keys() <= {"type", "properties"} and not schema.get("properties")
    ):
        return None
    # These take a tenth of a second to import. An empty registry keeps a `$ref` from being fetched.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    try:
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        problem = exceptions.best_match(validator.iter_errors(value))
    except Exception:
        return None
    return f"{problem.json_path}: {problem.message}" if problem else None
