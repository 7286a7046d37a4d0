"""The script as a backend: the reply that a correct server gives to each message."""

from typing import Any

from mcp_sparring_mock.backend import Answering, Backend
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol import admission
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.methods import METHODS, Incoming, method_for
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import META, is_modern


def response(state: ServerState, request: Message, result: Any) -> Json:
    """The message that carries a result, with what the request's revision adds to every result."""
    if is_modern(request.revision) and isinstance(result, dict):
        added: Json = {"resultType": "complete"}
        method = METHODS.get(str(request.method))
        if method and method.cacheable and result.get("resultType") != "input_required":
            added |= {"ttlMs": state.script.ttl_ms, "cacheScope": state.script.cache_scope}
        result = added | result
        if isinstance(meta := result.get("_meta", {}), dict):
            tag = {f"{META}subscriptionId": request.id} if request.method == "subscriptions/listen" else {}
            result["_meta"] = {f"{META}serverInfo": state.expand(state.script.server_info)} | tag | meta
    return {"jsonrpc": "2.0", "id": request.id, "result": result}


class ScriptBackend(Backend):
    def __init__(self, state: ServerState) -> None:
        self._state = state

    def answer(self, session: Session, message: Message, channel: Channel) -> Answering:
        return Answer(self._state, session, message, channel)


class Answer(Answering):
    """Carries out one message of the client."""

    def __init__(self, state: ServerState, session: Session, message: Message, channel: Channel) -> None:
        self._state, self._session, self._message, self._channel = state, session, message, channel
        self._params = message.params

    async def __call__(self) -> Reply:
        state, message = self._state, self._message
        try:
            if refusal := admission.refusal(message, state.script.revisions):
                raise refusal
            tool = (
                state.inventory.find("tools", self._params.get("name"))
                if message.method == "tools/call"
                else None
            )
            for breach in admission.breaches(message, self._session, getattr(tool, "input_schema", None)):
                state.breach(breach)
            if message.kind == "request":
                return Reply(response(state, message, await self._result()))
            self._take_note()
            return Reply(status=202)
        except RpcError as error:
            if message.kind in ("notification", "response") and message.transport != "http":
                return Reply(status=error.status)
            body = error.response_to(message, message.revision or max(state.script.revisions))
            return Reply(body, status=error.status if message.transport == "http" else None)

    def _take_note(self) -> None:
        message, session = self._message, self._session
        if message.kind == "response":
            session.take_answer(message)
            self._state.record.touch()
        elif message.method == "notifications/cancelled":
            session.cancel(message)

    async def _result(self) -> Json:
        method = method_for(self._state, self._message)
        if breach := admission.params_breach(self._message):
            self._state.breach(breach)
        return await method.serve(
            Incoming(self._state, self._session, self._message, self._channel, self.overruled)
        )
