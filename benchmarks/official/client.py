"""The program that the official suite starts for each scenario, with the server's URL as its argument.

It configures the Python SDK (2.x), then lists and calls the tools. It does none of the SDK's work.
"""

import asyncio
import json
import os
import sys
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from mcp import Client, types
from mcp.client.auth import OAuthClientProvider
from mcp.client.auth.extensions import client_credentials, identity_assertion
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from mcp.shared import auth as models

Json = dict[str, Any]
#: The client id that the suite expects where a server takes metadata documents. Nobody fetches it.
_METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"


class MemoryStorage:
    tokens: Any = None
    client: Any = None

    async def get_tokens(self) -> Any:
        return self.tokens

    async def set_tokens(self, tokens: Any) -> None:
        self.tokens = tokens

    async def get_client_info(self) -> Any:
        return self.client

    async def set_client_info(self, client_info: Any) -> None:
        self.client = client_info


def _user_login(url: str, given: Json) -> Any:
    storage, redirect = MemoryStorage(), dict[str, str]()
    metadata = {"client_name": "mcp-sparring benchmark", "redirect_uris": ["http://127.0.0.1/callback"]}
    if "client_secret" in given:
        registration = {name: given[name] for name in ("client_id", "client_secret", "issuer")}
        storage.client = models.OAuthClientInformationFull(
            **metadata, **registration, token_endpoint_auth_method="client_secret_basic"
        )

    async def visit(page: str) -> None:
        async with create_mcp_http_client() as browser:
            location = (await browser.get(page, follow_redirects=False)).headers["location"]
        redirect.update(parse_qsl(urlsplit(location).query))

    async def come_back() -> Any:
        return models.AuthorizationCodeResult(**{key: redirect.get(key) for key in ("code", "state", "iss")})

    return OAuthClientProvider(
        url, models.OAuthClientMetadata(**metadata), storage, visit, come_back, _METADATA_DOCUMENT
    )


async def _enterprise_login(url: str, given: Json) -> Any:
    async def exchange(audience: str, resource: str) -> str:
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:id-jag",
            "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
            "subject_token": given["idp_id_token"],
            "client_id": given["idp_client_id"],
            "audience": audience,
            "resource": resource,
        }
        async with create_mcp_http_client() as http:
            return str((await http.post(given["idp_token_endpoint"], data=form)).json()["access_token"])

    # This provider must be told its issuer, and the scenario does not hand that over.
    async with create_mcp_http_client() as http:
        document = await http.get(url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"))
    [issuer] = document.json()["authorization_servers"]
    credentials = given["client_id"], given["client_secret"]
    return identity_assertion.IdentityAssertionOAuthProvider(
        url, MemoryStorage(), *credentials, issuer, exchange, token_endpoint_auth_method="client_secret_basic"
    )


async def _auth(scenario: str, url: str, given: Json) -> Any:
    match scenario:
        case "auth/client-credentials-basic":
            return client_credentials.ClientCredentialsOAuthProvider(
                url, MemoryStorage(), given["client_id"], given["client_secret"]
            )
        case "auth/client-credentials-jwt":
            name, key, algorithm = given["client_id"], given["private_key_pem"], given["signing_algorithm"]
            signer = client_credentials.SignedJWTParameters(
                issuer=name, subject=name, signing_key=key, signing_algorithm=algorithm
            )
            return client_credentials.PrivateKeyJWTOAuthProvider(
                url, MemoryStorage(), name, signer.create_assertion_provider()
            )
        case "auth/enterprise-managed-authorization":
            return await _enterprise_login(url, given)
    return _user_login(url, given) if scenario.startswith("auth/") else None


async def _accept_untouched(context: Any, params: Any) -> Any:
    return types.ElicitResult(action="accept", content={})


async def main(scenario: str, url: str, given: Json) -> None:
    async with create_mcp_http_client(auth=await _auth(scenario, url, given)) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode="legacy", elicitation_callback=_accept_untouched) as client:
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            if "json_schema_echo" in schemas:
                del schemas["json_schema_echo"]
                await client.call_tool("json_schema_echo", {"schema": schemas.popitem()[1]})
            for name in schemas:
                await client.call_tool(name, {"a": 2, "b": 3} if name == "add_numbers" else {})


if __name__ == "__main__":
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    asyncio.run(main(os.environ["MCP_CONFORMANCE_SCENARIO"], sys.argv[1], context))
