"""Pairs the requests that pass by with their answers."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcp_sparring_mock.comparing import same
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.parsing import nests_too_deep
from mcp_sparring_mock.redaction import Secrets


@dataclass
class Call:
    id: Any
    method: str
    params: Json
    #: Tells apart the requests of several HTTP exchanges, whose ids may be the same.
    scope: object
    #: The server's notifications and requests while it was pending.
    before: list[Json] = field(default_factory=list)
    response: Json = field(default_factory=dict)

    @property
    def meta(self) -> Json:
        return meta if isinstance(meta := self.params.get("_meta"), dict) else {}

    @property
    def result(self) -> Json:
        return result if isinstance(result := self.response.get("result"), dict) else {}


class Transcript:
    """Any thread may use it. Hold `lock` to use `calls` or `secrets`."""

    def __init__(self, secrets: Secrets) -> None:
        self.lock = threading.Lock()
        self.secrets = secrets
        #: Those that have been answered, in the order of their answers.
        self.calls: list[Call] = []
        self._pending: list[Call] = []

    def client_sent(self, data: bytes, scope: object = None) -> None:
        with self.lock:
            for message in self._messages(data):
                method, params = message.get("method"), message.get("params")
                params = params if isinstance(params, dict) else {}
                if method == "notifications/cancelled":
                    self._pending = [
                        call for call in self._pending if not same(call.id, params.get("requestId"))
                    ]
                elif isinstance(method, str) and "id" in message and method != "subscriptions/listen":
                    self._pending.append(Call(message["id"], method, params, scope))

    def server_sent(self, data: bytes, scope: object = None) -> None:
        with self.lock:
            for message in self._messages(data):
                pending = [call for call in self._pending if call.scope is scope] or self._pending
                if isinstance(message.get("method"), str):
                    if call := _cause(message, pending):
                        call.before.append(message)
                elif call := next((call for call in pending[::-1] if same(call.id, message.get("id"))), None):
                    call.response = message
                    self._pending = [other for other in self._pending if other is not call]
                    self.calls.append(call)

    def _messages(self, data: bytes) -> Iterator[Json]:
        try:
            parsed = json.loads(data)
        except (ValueError, RecursionError):
            return
        for message in parsed if isinstance(parsed, list) else [parsed]:
            if isinstance(message, dict) and not nests_too_deep(message):
                self.secrets.learn_message(message)
                yield message


def _cause(message: Json, pending: list[Call]) -> Call | None:
    params = message.get("params")
    if message["method"] == "notifications/progress" and isinstance(params, dict):
        pending = [
            call for call in pending if same(call.meta.get("progressToken"), params.get("progressToken"))
        ]
    elif message["method"].endswith(("/list_changed", "/updated", "/acknowledged")):
        return None  # These belong to no request, whichever happens to be pending.
    return pending[-1] if pending else None
