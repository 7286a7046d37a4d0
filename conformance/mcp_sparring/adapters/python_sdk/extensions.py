"""What the SDK's extensions need of their caller."""

import base64
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from typing import Any

from mcp_sparring.adapters.python_sdk.release import find
from mcp_sparring.kit import Adapter, Json

SigningKey = find("mcp.client.auth.extensions.client_credentials", "SignedJWTParameters")
#: It reads front matter only with the extra `skills`.
SkillsExtension: Any = (
    find("mcp.extensions.skills.client", "SkillsClientExtension") if find_spec("yaml") else None
)


def signer(oauth: Json) -> Any:
    """The `assertion_provider` of a client that has a private key."""
    name, key, algorithm = oauth["client_id"], oauth["private_key"], oauth["signing_algorithm"]
    settings = SigningKey(issuer=name, subject=name, signing_key=key, signing_algorithm=algorithm)
    return settings.create_assertion_provider()


def assertion_source(adapter: Adapter) -> Callable[[str, str], Awaitable[str]]:
    """The SDK leaves it to its caller to get a workload's JWT, or a grant from the identity provider."""

    async def get(audience: str, resource: str) -> str:
        return str(
            (await adapter.ask("assertion", {"audience": audience, "resource": resource}))["assertion"]
        )

    return get


class Skills:
    """A `SkillsClient`, and the entries that its caller holds."""

    def __init__(self, client: Any) -> None:
        self._client, self._held = client.extension(SkillsExtension), dict[str, Any]()

    async def list(self) -> Any:
        skills = (await self._client.list_skills()).skills
        self._held = {skill.uri: skill for skill in skills}
        return skills

    async def read(self, uri: str, path: str) -> Json:
        if uri not in self._held:
            self._held[uri] = (await self._client.get_skill(uri)).skill
        file = await self._client.read_file(self._held[uri], path, allow_dynamic=True)
        return {"blob": base64.b64encode(file.content).decode()}
