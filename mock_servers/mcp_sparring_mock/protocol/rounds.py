"""The input that a tool, a prompt or a resource needs from the client before it answers."""

from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Json, Message
from mcp_sparring_mock.protocol import errors
from mcp_sparring_mock.protocol.errors import RpcError
from mcp_sparring_mock.protocol.session import Session
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.revisions import META
from mcp_sparring_mock.script.offers import Offer, Round


async def ask_in_turn(state: ServerState, offer: Offer, session: Session, channel: Channel) -> Json:
    """Before 2026-07-28 the server sends the requests itself. Returns their answers."""
    inputs = {}
    for needed in offer.rounds or ():
        for key, request in state.expand(needed.requests).items():
            answer = await (await state.ask(session, channel, request))
            inputs[key] = answer.result or {"error": answer.error}
    return inputs


def pending_round(state: ServerState, offer: Offer, request: Message) -> Json | None:
    """The `input_required` result of the round after the one that this request answers."""
    rounds = [(needed, _request_state(needed, number)) for number, needed in enumerate(offer.rounds or ())]
    given = request.params.get("inputResponses")
    keys = set(given) if isinstance(given, dict) else set()
    done = 0
    for number, (needed, request_state) in enumerate(rounds, 1):
        has_state = request.params.get("requestState") == request_state
        has_inputs = keys >= needed.requests.keys()
        if has_state and has_inputs:
            done = number
            break
        if not state.script.strict and ((has_state and request_state) or (has_inputs and keys)):
            done = done or number
    if done == len(rounds):
        return None
    needed, request_state = rounds[done]
    declared = request.meta.get(f"{META}clientCapabilities")
    declared = declared if isinstance(declared, dict) else {}
    groups = {str(asked.get("method")).partition("/")[0] for asked in needed.requests.values()}
    if lacking := [group for group in sorted(groups) if group not in declared]:
        data: Json = {"requiredCapabilities": {group: {} for group in lacking}}
        raise RpcError(
            errors.MISSING_CAPABILITY, f"The client lacks {', '.join(lacking)}", status=400, data=data
        )
    asks = {"inputRequests": state.expand(needed.requests)} if needed.requests else {}
    return {
        "resultType": "input_required",
        **asks,
        **({} if request_state is None else {"requestState": request_state}),
    }


def _request_state(needed: Round, number: int) -> str | None:
    return needed.state if "state" in needed.model_fields_set else f"state-{number + 1}"
