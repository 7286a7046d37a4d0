"""An authorization server: its metadata, and the way to its endpoints."""

from collections.abc import Callable

from mcp_sparring_mock.entries import Exchange, Json
from mcp_sparring_mock.oauth import dpop
from mcp_sparring_mock.oauth.authority import Audience, Authority
from mcp_sparring_mock.oauth.authorization import authorize
from mcp_sparring_mock.oauth.clients import SIGNING_ALGORITHMS, Registry
from mcp_sparring_mock.oauth.dpop import Proofs
from mcp_sparring_mock.oauth.federation import ID_JAG_PROFILE
from mcp_sparring_mock.oauth.grants import grant_types, token
from mcp_sparring_mock.oauth.headers import READING, challenge, wrong_verb
from mcp_sparring_mock.oauth.ledger import Ledger
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.signer import ALGORITHM, Signer
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.script.auth import Issuer

_VERBS = {"authorize": ("GET", "POST"), "token": ("POST",), "register": ("POST",)}


class AuthorizationServer:
    def __init__(
        self, state: ServerState, settings: Issuer, audience: Callable[[], Audience], issuers: "Issuers"
    ) -> None:
        self.state, self.settings = state, settings
        self.identifier = state.address.origin + settings.path
        self.registry, self.ledger = Registry(state, settings), Ledger(settings.suffix)
        self.signer = Signer(self.identifier, settings, self.ledger, state.log)
        self.proofs = Proofs(settings.dpop, state.address.origin) if settings.dpop else None
        self._issuers = issuers
        path = settings.path.rstrip("/")
        # With metadata the endpoints are not where a client would guess them.
        self._stem = f"{path}/oauth" if settings.metadata_at else ""
        locations = {
            "oauth": f"/.well-known/oauth-authorization-server{path}",
            "openid": f"/.well-known/openid-configuration{path}",
            "openid-appended": f"{path}/.well-known/openid-configuration",
        }
        self._paths = {locations[where]: "issuer-metadata" for where in settings.metadata_at}
        names = ["authorize", "token", "jwks", *(["register"] if settings.registration else [])]
        names += ["workload"] if settings.provides == "workload" else []
        self._paths |= {f"{self._stem}/{name}": name for name in names}
        own = [self.identifier, self.url_of("token")]
        self._authority = Authority(
            settings, self.registry, self.ledger, audience, own, self.signer, self._trusted, self.proofs
        )

    def _trusted(self) -> list[Signer]:
        return [each.signer for name, each in self._issuers().items() if name in self.settings.trusts]

    def url_of(self, endpoint: str) -> str:
        return f"{self.state.address.origin}{self._stem}/{endpoint}"

    def endpoint(self, path: str) -> str | None:
        is_document = self.state.address.origin + path in self.registry.documents()
        return "client-metadata" if is_document else self._paths.get(path)

    def respond(self, exchange: Exchange) -> Reply:
        if refused := wrong_verb(exchange, _VERBS.get(exchange.endpoint, READING)):
            return refused
        request = OAuthRequest(self.state, exchange)
        try:
            reply = self._answer(request)
        except OAuthError as refusal:
            request.note("refused", endpoint=exchange.endpoint, **refusal.body)
            reply = Reply(refusal.body, refusal.status, rpc=False)
            if refusal.status == 401:
                reply.headers["www-authenticate"] = challenge("Basic")
            if self.proofs and refusal.body["error"] == dpop.NEEDS_NONCE:
                reply.headers["dpop-nonce"] = self.proofs.nonce
        reply.headers |= {"cache-control": "no-store", "pragma": "no-cache"}
        return reply

    def _answer(self, request: OAuthRequest) -> Reply:
        match request.exchange.endpoint:
            case "authorize":
                return authorize(self._authority, request, self.identifier)
            case "register":
                return Reply(self.registry.register(request), 201, rpc=False)
            case "token":
                body = token(self._authority, request)
            case "workload":
                request.read_params()
                body = {"assertion": self.signer.workload_token(request.required("audience"))}
            case "client-metadata":
                body = self.registry.documents()[self.state.address.origin + request.exchange.path]
            case "jwks":
                body = {"keys": self.signer.public_keys}
            case _:
                body = self._metadata(openid="openid" in request.exchange.path)
        return Reply(body, rpc=False)

    def _metadata(self, *, openid: bool) -> Json:
        settings = self.settings
        signs = "private_key_jwt" in settings.auth_methods
        enterprise = any(signer.settings.provides == "identity" for signer in self._trusted())
        metadata = {
            "issuer": self.identifier,
            "authorization_endpoint": self.url_of("authorize"),
            "token_endpoint": self.url_of("token"),
            "registration_endpoint": settings.registration and self.url_of("register"),
            "response_types_supported": ["code"],
            "grant_types_supported": grant_types(settings),
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": settings.auth_methods,
            "token_endpoint_auth_signing_alg_values_supported": signs and SIGNING_ALGORITHMS,
            "scopes_supported": settings.scopes_supported,
            "client_id_metadata_document_supported": bool(settings.client_documents),
            "authorization_response_iss_parameter_supported": settings.iss,
            "dpop_signing_alg_values_supported": settings.dpop and dpop.ALGORITHMS,
            "authorization_grant_profiles_supported": enterprise and [ID_JAG_PROFILE],
            # OpenID Connect requires these three.
            "jwks_uri": (openid or settings.provides) and self.url_of("jwks"),
            "subject_types_supported": openid and ["public"],
            "id_token_signing_alg_values_supported": openid
            and ["RS256", *([ALGORITHM] if settings.provides else [])],
        }
        return {key: value for key, value in metadata.items() if value}


#: Gives the authorization servers of a script, by their names there. They start one after another.
Issuers = Callable[[], dict[str, AuthorizationServer]]
