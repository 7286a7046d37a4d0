"""The choices that the extensions leave to a client."""

import contextlib
import json
import time

from joserfc import jws

from reference.auth.assertions import Assertions
from reference.auth.grants import TokenEndpoint
from reference.errors import AuthError, ClientError
from reference.follower import Follower
from reference.manners import manner
from reference.skills import FRONT_MATTER, MAIN, Skills


@manner("leaves-the-exchange-to-its-caller", on=Assertions)
class LeavesTheExchangeToItsCaller:
    async def exchange(self, authority):
        wanted = {"audience": self.audience(authority), "resource": authority.resource}
        return (await self.caller.ask("assertion", wanted))["assertion"]


@manner("keeps-a-jwt-until-it-expires", on=Assertions)
class KeepsAJwtUntilItExpires:
    _kept, _expires = None, 0

    async def obtain(self, authority):
        if time.time() >= self._expires:
            self._kept = await super().obtain(authority)
            self._expires = json.loads(jws.extract_compact(self._kept.encode()).payload)["exp"]
        return self._kept


@manner("takes-only-bound-tokens", on=TokenEndpoint)
class TakesOnlyBoundTokens:
    def tokens_of(self, body):
        if self.web.proofs and str(body.get("token_type")).lower() != "dpop":
            raise AuthError("the token is not bound to the client's key")
        return super().tokens_of(body)


@manner("waits-for-a-tasks-result", on=Follower, instead_of="polling")
class WaitsForATasksResult:
    async def follow(self, task):
        return await (super().follow(task) if self.session.modern else self.outcome(task))


@manner("polls-patiently", on=Follower, instead_of="polling")
class PollsPatiently:
    """No sooner than five times a second, and twice more after an error."""

    def interval(self, task):
        return max(0.2, super().interval(task))

    async def poll(self):
        for _ in range(2):
            with contextlib.suppress(ClientError):
                return await super().poll()
        return await super().poll()


@manner("is-strict-with-skills", on=Skills)
class IsStrictWithSkills:
    """It loads no dynamic skill, fails a listing for one bad entry, and hands over no front matter."""

    def manifest(self, entry):
        if (manifest := super().manifest(entry)) is None:
            raise ClientError("the skill is dynamic")
        return manifest

    async def entries(self):
        return [entry for entry in await super().entries() if self.manifest(entry)]

    async def read(self, uri, path):
        data = await super().read(uri, path)
        return FRONT_MATTER.sub("", data.decode(), count=1).encode() if path == MAIN else data
