"""Plays one scenario of the official suite through one of our adapters: `bridge.py ADAPTER... URL`.

So both suites meet the same client, set up in the same way. It does only what a client's caller does.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from typing import Any
from urllib.parse import urlencode, urljoin
from urllib.request import urlopen

from mcp_sparring_mock.oauth.browser import log_in

Json = dict[str, Any]
#: The exit status for a scenario whose feature the client does not declare.
LACKS = 77
#: The client id that the suite expects where a server takes metadata documents. Nobody fetches it.
_METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"
_URN = "urn:ietf:params:oauth:"
#: What a scenario's name begins with, and the feature that it needs.
_FEATURES = {
    "auth/client-credentials-jwt": "oauth-jwt",
    "auth/enterprise": "oauth-enterprise",
    "auth/dpop": "oauth-dpop",
    "auth/wif": "oauth-workload",
    "sep-2640": "skills",
}


class ClientFailed(Exception):
    pass


def _fetch(url: str, form: Json | None = None) -> Any:
    with urlopen(url, urlencode(form).encode() if form else None) as response:
        return json.load(response)


def _oauth(scenario: str, url: str, given: Json) -> Json:
    oauth: Json = {"grant": "authorization_code", "redirect_uri": "http://127.0.0.1:1/callback"}
    oauth |= {"client_name": "mcp-sparring", "dpop": "dpop" in scenario}
    oauth |= {name: given[name] for name in ("client_id", "client_secret", "issuer") if name in given}
    if "client_id" in given and "issuer" not in given:
        # A user would know where the client is registered, and the scenario does not say.
        [oauth["issuer"]] = _fetch(urljoin(url, "/.well-known/oauth-protected-resource/mcp"))[
            "authorization_servers"
        ]
    if "client_secret" in given:
        oauth["token_endpoint_auth_method"] = "client_secret_basic"
    if "cimd" in scenario:
        oauth["client_metadata_url"] = _METADATA_DOCUMENT
    if "client-credentials" in scenario:
        oauth["grant"] = "client_credentials"
    if "private_key_pem" in given:
        oauth |= {"private_key": given["private_key_pem"], "signing_algorithm": given["signing_algorithm"]}
    if "valid_jwt" in given:
        oauth["grant"] = "workload"
    if "idp_issuer" in given:
        provider = {
            name: given[f"idp_{name}"] for name in ("issuer", "token_endpoint", "client_id", "id_token")
        }
        oauth |= {"grant": "enterprise", "identity_provider": provider}
    return oauth


class Caller:
    def __init__(self, adapter: "subprocess.Popen[str]", given: Json) -> None:
        assert adapter.stdin
        assert adapter.stdout
        self._to, self._from, self._given = adapter.stdin, adapter.stdout, given
        self._numbers = itertools.count(1)

    def _send(self, op: str, params: Json) -> int:
        request = {"id": (number := next(self._numbers)), "op": op, "client": "c", "params": params}
        print(json.dumps(request), file=self._to, flush=True)
        return number

    def request(self, op: str, **params: Any) -> Any:
        number = self._send(op, params)
        for line in map(json.loads, self._from):
            if line.get("ask"):
                self._send(
                    "answer", {"ask": line["ask"], "result": self._answer(line["event"], line["params"])}
                )
            elif line.get("id") == number and "error" in line:
                raise ClientFailed(f"{op}: {line['error']['message']}")
            elif line.get("id") == number:
                return line["result"]
        raise ClientFailed("The adapter has ended.")

    def _answer(self, event: str, params: Json) -> Json:
        given = self._given
        if event == "authorize":
            return {"redirect": log_in(params["url"])}
        if event == "elicitation":
            return {"action": "accept", "content": {}}
        if "valid_jwt" in given:
            return {"assertion": given["valid_jwt"]}
        form = params | {
            "grant_type": f"{_URN}grant-type:token-exchange",
            "client_id": given["idp_client_id"],
        }
        form |= {"subject_token": given["idp_id_token"], "subject_token_type": f"{_URN}token-type:id_token"}
        form["requested_token_type"] = f"{_URN}token-type:id-jag"
        return {"assertion": _fetch(given["idp_token_endpoint"], form)["access_token"]}

    def use_skills(self, scenario: str) -> None:
        [skill] = self.request("list_skills")["skills"]
        if "verify" in scenario:
            for path in ("SKILL.md", "references/FORMS.md"):
                self.request("read_skill", uri=skill["uri"], path=path)

    def use_tools(self) -> None:
        schemas = {tool["name"]: tool.get("inputSchema") for tool in self.request("list_tools")["tools"]}
        calls = [
            {"name": name, "arguments": {"a": 2, "b": 3} if name == "add_numbers" else {}} for name in schemas
        ]
        if schemas.pop("json_schema_echo", None):
            calls = [{"name": "json_schema_echo", "arguments": {"schema": schemas.popitem()[1]}}]
        for call in self._given.get("toolCalls") or calls:
            self.request("call_tool", **call)

    def use_the_rest(self) -> None:
        self.request("read_resource", uri=self.request("list_resources")["resources"][0]["uri"])
        self.request("get_prompt", name=self.request("list_prompts")["prompts"][0]["name"])


def play(caller: Caller, scenario: str, url: str, given: Json) -> None:
    hello = caller.request("hello", protocol=1)
    needed = [feature for start, feature in _FEATURES.items() if scenario.startswith(start)]
    if not set(needed) <= set(hello["features"]):
        sys.exit(LACKS)
    login = {"oauth": _oauth(scenario, url, given)} if scenario.startswith("auth/") else {}
    revision = os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]
    caller.request(
        "connect",
        servers=[{"name": "main", "transport": "http", "url": url, "headers": {}, **login}],
        revision=revision,
        timeouts=dict.fromkeys(("request", "call", "stream", "login"), 60),
        options={},
        handlers=["elicitation"],
        extensions=needed,
    )
    if "skills" in needed:
        caller.use_skills(scenario)
    elif scenario == "json-schema-ref-no-deref":
        caller.request("list_tools")
    else:
        caller.use_tools()
    if scenario == "http-standard-headers":
        caller.use_the_rest()


def main(argv: list[str], url: str) -> None:
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as adapter:
        caller = Caller(adapter, given)
        try:
            play(caller, os.environ["MCP_CONFORMANCE_SCENARIO"], url, given)
        except ClientFailed as failure:
            sys.exit(str(failure))
        finally:
            with contextlib.suppress(ClientFailed):
                caller.request("close")


if __name__ == "__main__":
    main(sys.argv[1:-1], sys.argv[-1])
