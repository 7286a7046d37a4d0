"""The default reply to each message."""

from typing import Any

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.host import Host
from mcp_sparring_mock.protocol import admission, faults
from mcp_sparring_mock.protocol.catalogue import argument_problem, result_of
from mcp_sparring_mock.protocol.faults import Fault
from mcp_sparring_mock.protocol.headers import NAMED
from mcp_sparring_mock.protocol.paging import page
from mcp_sparring_mock.protocol.session import Session, Subscription, id_key
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import LEGACY_REQUESTS, LISTS, META, MODERN, MODERN_REQUESTS
from mcp_sparring_mock.script.offers import Offer, Round, Tool

_CACHEABLE = {*LISTS, "server/discover", "resources/read"}
_CAPABILITY_OF_GROUP = {"tools": "tools", "prompts": "prompts", "resources": "resources"}
_CAPABILITY_OF_GROUP |= {"logging": "logging", "completion": "completions"}
_CAPABILITY_OF_FILTER = {"toolsListChanged": "tools", "promptsListChanged": "prompts"}
_CAPABILITY_OF_FILTER |= {"resourcesListChanged": "resources", "resourceSubscriptions": "resources"}


def response(host: Host, request: Message, result: Any) -> Json:
    """The message that carries a result, with what the request's revision adds to every result."""
    if request.revision == MODERN and isinstance(result, dict):
        added: Json = {"resultType": "complete"}
        if request.method in _CACHEABLE and result.get("resultType") != "input_required":
            added |= {"ttlMs": host.script.ttl_ms, "cacheScope": host.script.cache_scope}
        result = added | result
        if isinstance(meta := result.get("_meta", {}), dict):
            tag = {f"{META}subscriptionId": request.id} if request.method == "subscriptions/listen" else {}
            result["_meta"] = {f"{META}serverInfo": host.expand(host.script.server_info)} | tag | meta
    return {"jsonrpc": "2.0", "id": request.id, "result": result}


class Answer:
    """Carries out one message of the client."""

    def __init__(self, host: Host, session: Session, message: Message, channel: Channel) -> None:
        self._host, self._session, self._message, self._channel = host, session, message, channel
        self._params = message.params
        self._modern = message.revision == MODERN
        #: A rule supplies the result, so a subscription ends as soon as it is acknowledged.
        self.overruled = False

    async def __call__(self) -> Reply:
        host, message = self._host, self._message
        try:
            if refusal := admission.refusal(message, host.script.revisions):
                raise refusal
            tool = (
                host.catalogue.find("tools", self._params.get("name"))
                if message.method == "tools/call"
                else None
            )
            for breach in admission.breaches(message, self._session, getattr(tool, "input_schema", None)):
                host.breach(breach)
            if message.kind == "request":
                return Reply(response(host, message, await self._result()))
            self._take_note()
            return Reply(status=202)
        except Fault as fault:
            if message.kind in ("notification", "response") and message.transport != "http":
                return Reply(status=fault.status)
            known_id = message.id if message.kind != "response" and type(message.id) in (str, int) else None
            return Reply(
                fault.response(known_id), status=fault.status if message.transport == "http" else None
            )

    def _take_note(self) -> None:
        message, session = self._message, self._session
        if message.kind == "response" and (asked := session.asked.pop(id_key(message.id), None)):
            request, answered = asked
            if request:
                request.reply = message
                self._host.record.touch()
            if not answered.done():
                answered.set_result(message)
        running = session.running.get(id_key(self._params.get("requestId")))
        if running and message.method == "notifications/cancelled":
            running.cancel()

    async def _result(self) -> Json:
        host, session, method = self._host, self._session, str(self._message.method)
        needed = _CAPABILITY_OF_GROUP.get(method.partition("/")[0])
        known = method in (MODERN_REQUESTS if self._modern else LEGACY_REQUESTS)
        if not known or (needed and needed not in host.capabilities):
            status = 404 if self._modern else None
            raise Fault(faults.METHOD_NOT_FOUND, f"Method not found: {method}", status=status)
        if key := LISTS.get(method):
            return page(host.script, key, host.catalogue.listed(key), self._params.get("cursor"), session.id)
        if method in NAMED:
            return await self._use(method)
        match method:
            case "initialize":
                session.revision = self._message.revision
                session.capabilities = self._params.get("capabilities") or {}
                return self._about(
                    protocolVersion=session.revision, serverInfo=host.expand(host.script.server_info)
                )
            case "server/discover":
                return self._about(supportedVersions=sorted(host.script.revisions, reverse=True))
            case "subscriptions/listen":
                return await self._listen()
            case "completion/complete":
                return {"completion": {"values": []}}
            case "logging/setLevel":
                session.log_level = str(self._params.get("level"))
            case "resources/subscribe":
                session.watched.add(str(self._params.get("uri")))
            case "resources/unsubscribe":
                session.watched.discard(str(self._params.get("uri")))
        return {}

    def _about(self, **fields: Any) -> Json:
        instructions = self._host.script.instructions
        more = {} if instructions is None else {"instructions": self._host.expand(instructions)}
        return {**fields, "capabilities": self._host.capabilities, **more}

    async def _use(self, method: str) -> Json:
        """Call a tool, get a prompt or read a resource."""
        host, key = self._host, method.partition("/")[0]
        name, arguments = self._params.get(NAMED[method]), self._params.get("arguments") or {}
        uri = name if key == "resources" else None
        offer = host.catalogue.find(key, name)
        if offer is None:
            code = faults.RESOURCE_NOT_FOUND if uri and not self._modern else faults.INVALID_PARAMS
            raise Fault(code, f"Unknown {key[:-1]}: {name}", data={"uri": uri} if uri else None)
        if isinstance(offer, Tool) and host.script.strict and (problem := argument_problem(offer, arguments)):
            return result_of(offer, f"Invalid arguments: {problem}", None) | {"isError": True}
        if self._modern and (pending := self._pending_round(offer)):
            return pending
        inputs = self._params.get("inputResponses") if self._modern else await self._ask_in_turn(offer)
        if isinstance(offer, Tool):
            host.note("call", name=name, arguments=arguments)
        if offer.handler:
            return result_of(offer, await host.run_handler(offer.handler, uri or arguments), uri)
        if offer.result is not None:
            return result_of(offer, host.expand(offer.result, self._message), uri)
        echo = {"server": host.name, key[:-1]: name, "arguments": arguments}
        return result_of(offer, [echo | ({"inputs": inputs} if inputs else {})], uri)

    async def _ask_in_turn(self, offer: Offer) -> Json:
        inputs = {}
        for needed in offer.rounds or ():
            for key, request in self._host.expand(needed.requests).items():
                answer = await (await self._host.ask(self._session, self._channel, request))
                inputs[key] = answer.result or {"error": answer.error}
        return inputs

    def _pending_round(self, offer: Offer) -> Json | None:
        """The `input_required` result of the round after the one that this request answers."""
        rounds = [(needed, _state(needed, number)) for number, needed in enumerate(offer.rounds or ())]
        given = self._params.get("inputResponses")
        keys = set(given) if isinstance(given, dict) else set()
        done = 0
        for number, (needed, state) in enumerate(rounds, 1):
            has_state, has_inputs = self._params.get("requestState") == state, keys >= needed.requests.keys()
            if has_state and has_inputs:
                done = number
                break
            if not self._host.script.strict and ((has_state and state) or (has_inputs and keys)):
                done = done or number
        if done == len(rounds):
            return None
        needed, state = rounds[done]
        declared = self._message.meta.get(f"{META}clientCapabilities")
        declared = declared if isinstance(declared, dict) else {}
        groups = {str(request.get("method")).partition("/")[0] for request in needed.requests.values()}
        if lacking := [group for group in sorted(groups) if group not in declared]:
            data: Json = {"requiredCapabilities": {group: {} for group in lacking}}
            raise Fault(
                faults.MISSING_CAPABILITY, f"The client lacks {', '.join(lacking)}", status=400, data=data
            )
        asks = {"inputRequests": self._host.expand(needed.requests)} if needed.requests else {}
        return {"resultType": "input_required", **asks, **({} if state is None else {"requestState": state})}

    async def _listen(self) -> Json:
        host, asked = self._host, self._params.get("notifications")
        if not isinstance(asked, dict):
            raise Fault(faults.INVALID_PARAMS, "subscriptions/listen needs `notifications`")
        if not isinstance(asked.get("resourceSubscriptions") or [], list):
            raise Fault(faults.INVALID_PARAMS, "`resourceSubscriptions` must be a list of URIs")
        wanted = {key: value for key, value in asked.items() if value and self._can_send(key)}
        subscription = Subscription(self._message.id, wanted, self._channel)
        host.subscriptions.append(subscription)
        try:
            await host.publish(
                subscription, "notifications/subscriptions/acknowledged", {"notifications": wanted}
            )
            if not self.overruled:
                await subscription.over.wait()
            return {}
        finally:
            host.subscriptions.remove(subscription)

    def _can_send(self, wanted: str) -> bool:
        declared = self._host.capabilities.get(_CAPABILITY_OF_FILTER.get(wanted, ""), {})
        return bool(declared.get("listChanged" if wanted.endswith("ListChanged") else "subscribe"))


def _state(needed: Round, number: int) -> str | None:
    return needed.state if "state" in needed.model_fields_set else f"state-{number + 1}"
