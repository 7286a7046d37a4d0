"""One request through all its `input_required` rounds."""

from reference.errors import ClientError
from reference.follower import Follower
from reference.parts import Part


class Rounds(Part):
    most_rounds = 20

    def __init__(self, session):
        self.session = session
        self.retried = False

    async def run(self, method, params, headers=None):
        sent = params
        for _ in range(self.most_rounds):
            result = await self.session.request(method, sent, headers)
            if (follower := self.parts.make(Follower, self.session)).is_task(method, sent, result):
                return await follower.run(result)
            if self.is_complete(result):
                return result
            self.retried = True
            sent = {**params, **await self.responses(result), **self.state(result)}
        raise ClientError(f"{method} still wants input after {self.most_rounds} rounds")

    def type_of(self, result):
        return result.get("resultType", "complete") if self.session.modern else "complete"

    def is_complete(self, result):
        kind = self.type_of(result)
        if kind not in ("complete", "input_required"):
            raise ClientError(f"the result has the unknown type {kind!r}")
        return kind == "complete"

    async def responses(self, result):
        answers = {
            key: await self.session.callbacks.answer(asked.get("method"), asked.get("params") or {})
            for key, asked in (result.get("inputRequests") or {}).items()
        }
        return {"inputResponses": answers} if answers else {}

    def state(self, result):
        return {"requestState": result["requestState"]} if "requestState" in result else {}
