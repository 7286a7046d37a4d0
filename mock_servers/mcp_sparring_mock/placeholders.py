"""Fills in `{{mock.url}}`, `{{request.id}}` and the like."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from mcp_sparring_mock.entries import Message

_ADDRESS = re.compile(r"\{\{mock\.(?:([\w-]+)\.)?(url|origin|port)\}\}")


@dataclass
class Address:
    """Empty until the server listens, and always for a stdio server."""

    origin: str = ""
    url: str = ""

    @property
    def port(self) -> int | None:
        return urlsplit(self.origin).port


class Placeholders:
    def __init__(self, own: Address, addresses: Mapping[str, Address], *, filled: bool) -> None:
        self._own, self._addresses, self._filled = own, addresses, filled

    def expand(self, value: Any, request: Message | None = None) -> Any:
        """A copy of a script's value, with its placeholders filled in."""
        if isinstance(value, dict):
            return {key: self.expand(item, request) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, request) for item in value]
        if not isinstance(value, str) or "{{" not in value or not self._filled:
            return value
        if request and value == "{{request.id}}":
            return request.id
        value = _ADDRESS.sub(self._part_of_address, value)
        return value.replace("{{request.id}}", json.dumps(request.id)) if request else value

    def _part_of_address(self, found: re.Match[str]) -> str:
        address = self._addresses.get(found[1]) if found[1] else self._own
        return str(getattr(address, found[2])) if address else found[0]
