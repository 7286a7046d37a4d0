"""What a client insists on before it logs in, and how a script is made to provide it."""

from dataclasses import dataclass
from typing import Any, Literal

from mcp_sparring_mock import Script
from mcp_sparring_mock.script.auth import Auth, Client, Issuer

Identity = Literal["registers", "given", "document"]
GIVEN_ID, GIVEN_SECRET = "given-client", "given-client-secret"
#: The further server that holds a client's metadata document, and the document's path there.
DOCUMENT_SITE, DOCUMENT_PATH = "client-site", "/client.json"


@dataclass(frozen=True)
class LoginStyle:
    """A client need not register itself, and may refuse plain HTTP even on loopback."""

    identity: Identity = "registers"
    tls: bool = False

    def fit(self, script: Script, *, known: bool) -> Script:
        """The script as this client needs it. Unless `known` is false, its issuers know the client."""
        if self == LoginStyle() or not has_login(script):
            return script
        servers = {name: self._fit_one(server, known) for name, server in script.servers.items()}
        if known and self.identity == "document":
            issuer = Issuer(client_documents=[Client(client_id="{{mock.origin}}" + DOCUMENT_PATH)])
            site = Script(auth=Auth(issuer=issuer), transport="http")
            servers[DOCUMENT_SITE] = _with_tls(site)
        return self._fit_one(script, known).model_copy(update={"servers": servers})

    def _fit_one(self, script: Script, known: bool) -> Script:
        script = _with_tls(script) if self.tls else script
        if not (known and script.auth and (issuer := script.auth.issuing)):
            return script
        update: dict[str, Any] = {}
        if self.identity == "given":
            update["clients"] = [*issuer.clients, Client(client_id=GIVEN_ID, client_secret=GIVEN_SECRET)]
        elif self.identity == "document":
            document = Client(client_id=f"{{{{mock.{DOCUMENT_SITE}.origin}}}}{DOCUMENT_PATH}")
            update["client_documents"] = [*issuer.client_documents, document]
        auth = script.auth.model_copy(update={"issuer": issuer.model_copy(update=update)})
        return script.model_copy(update={"auth": auth})


def has_login(script: Script) -> bool:
    return bool(script.auth and script.auth.oauth)


def _with_tls(script: Script) -> Script:
    return script.model_copy(update={"http": script.http.model_copy(update={"tls": True})})
