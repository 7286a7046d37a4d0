"""The control API over ASGI. It reads files and starts commands, so only its starter may use it."""

import asyncio
import json
import secrets
from codecs import BOM_UTF8
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from mcp_sparring_mock.control.documents import SCRIPT_SCHEMA
from mcp_sparring_mock.control.openapi import openapi
from mcp_sparring_mock.control.operations import OPERATIONS, Control, Operation, Refusal
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.parsing import json_of
from mcp_sparring_mock.script import ScriptError
from mcp_sparring_mock.script.problems import checked
from mcp_sparring_mock.script.schema import script_schema
from mcp_sparring_mock.transports.intake import Intake

_DOCUMENTS = {"/openapi.json": openapi, f"/{SCRIPT_SCHEMA}": script_schema}
_ROUTES = [(compile_path(each.path)[0], each) for each in OPERATIONS]


class ControlApp:
    def __init__(self, control: Control, port: int) -> None:
        self._control, self._intake = control, Intake()
        self._hosts = [[f"{name}:{port}"] for name in ("127.0.0.1", "localhost")]
        self.url, self.token = f"http://127.0.0.1:{port}", secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            status, document = await self._answer(Request(scope, receive))
        except Refusal as refusal:
            status, document = refusal.status, {"error": str(refusal)}
        except ScriptError as error:
            status, document = 400, {"error": str(error)}
        except TimeoutError as error:
            status, document = 504, {"error": str(error)}
        except OSError as error:
            status, document = 500, {"error": str(error)}
        except ClientDisconnect:
            return None
        except asyncio.CancelledError:
            status, document = 404, {"error": "The server has been stopped."}
        text = None if document is None else json.dumps(document, default=str)
        headers = {"www-authenticate": "Bearer"} if status == 401 else None
        return await Response(text, status, headers, text and "application/json")(scope, receive, send)

    async def _answer(self, request: Request) -> tuple[int, Any]:
        self._admit(request)
        path = request.scope["path"]
        if request.method == "GET" and path in _DOCUMENTS:
            return 200, _DOCUMENTS[path]()
        for pattern, operation in _ROUTES:
            if request.method == operation.verb and (found := pattern.match(path)):
                arguments = found.groupdict() | await self._arguments(operation, request)
                answer = await operation.perform(self._control, **arguments)
                return operation.status, answer and answer.model_dump()
        known = ", ".join(f"{each.verb} {each.path}" for each in OPERATIONS)
        raise Refusal(
            404, f"There is no {request.method} {path:.200}. There are: {known}, GET /openapi.json."
        )

    def _admit(self, request: Request) -> None:
        if "origin" in request.headers or request.headers.getlist("host") not in self._hosts:
            raise Refusal(403, f"No web page may use this API, and its only address is {self.url}.")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), self.token.encode())):
            raise Refusal(
                401, "Send `Authorization: Bearer TOKEN`, with the token that `control` has printed."
            )

    async def _arguments(self, operation: Operation, request: Request) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        if query := operation.model("query"):
            arguments["query"] = checked(query, dict(request.query_params))
        if model := operation.model("body"):
            async with self._intake.body(request) as body:
                if isinstance(body, RpcError):
                    raise Refusal(body.status or 400, f"{body}.")
                given = json_of(body.removeprefix(BOM_UTF8) or b"{}")
            if not isinstance(given, dict):
                raise Refusal(400, "The body must be a JSON object, in UTF-8.")
            # What a script holds is checked later, when the names of its servers are known.
            shallow: dict[str, Any] = {
                key: {} if isinstance(value, dict) else value for key, value in given.items()
            }
            checked(model, shallow | ({"do": None} if "do" in given else {}))
            arguments["body"] = model.model_validate(given)
        return arguments
