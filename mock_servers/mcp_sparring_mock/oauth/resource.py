"""An MCP endpoint as a protected resource: its metadata, and its challenges."""

from fnmatch import fnmatchcase
from urllib.parse import quote

from mcp_sparring_mock.entries import Exchange, Json
from mcp_sparring_mock.oauth import dpop
from mcp_sparring_mock.oauth.dpop import Proofs
from mcp_sparring_mock.oauth.headers import bearer_token, challenge, challenged
from mcp_sparring_mock.oauth.issuer import AuthorizationServer, Issuers
from mcp_sparring_mock.oauth.ledger import Credential, keep
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.urls import covers
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.script.auth import Dpop, Protection

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


class ProtectedResource:
    def __init__(self, state: ServerState, settings: Protection, issuers: Issuers) -> None:
        self._state, self._settings, self._all_issuers = state, settings, issuers
        #: The names of its authorization servers. With none, it is its own.
        self._issuer_names = settings.issuers
        #: A swap does not make an issuer forget this resource.
        self._former: list[AuthorizationServer] = []
        self._paths = [state.address.url.removeprefix(state.address.origin), *settings.separate]
        #: The path and query of each URL with a query at which a client has reached it.
        self._queried: dict[str, str] = {}
        self.proofs = Proofs(settings.dpop, state.address.origin) if settings.dpop else None
        self.needs_resource = bool(settings.metadata_at) and max(state.script.revisions) >= "2025-06-18"
        #: For each location of metadata, the path of the endpoint that it describes.
        self.described = {
            self._location(where, spelling): path
            for path in reversed(self._paths)
            for where in settings.metadata_at
            # RFC 9728 keeps the last slash of a path, and some clients drop it.
            for spelling in (path.rstrip("/"), path)
        }

    def issuers(self, path: str = "") -> list[AuthorizationServer]:
        names = self._settings.separate.get(path) or self._issuer_names
        known = self._all_issuers()
        return [known[name] for name in names or [self._state.key] if name in known]

    def swap_issuer(self, name: str) -> None:
        self._former += [issuer for issuer in self.issuers() if issuer not in self._former]
        self._issuer_names = [name]

    def urls_served_by(self, issuer: AuthorizationServer | None) -> list[str]:
        """A URL with a query is this server's only if it is the one that the client was given."""
        paths = [path for path in self._paths if issuer in self.issuers(path) + self._former]
        queried = [target for target, path in self._queried.items() if path in paths]
        return [self._state.address.origin + target for target in paths + queried]

    def metadata(self, location: str) -> Json:
        path, scopes = self.described[location], self._settings.scopes_supported
        # RFC 9728 ties `resource` to the way in which the document is found.
        by_origin = location == _WELL_KNOWN and location != self._pointer(path)
        return {
            "resource": self._state.address.origin + ("" if by_origin else path),
            "authorization_servers": [issuer.identifier for issuer in self.issuers(path)],
            "bearer_methods_supported": ["header"],
            **({} if scopes is None else {"scopes_supported": scopes}),
            **(self._about_dpop(self._settings.dpop) if self._settings.dpop else {}),
        }

    @staticmethod
    def _about_dpop(settings: Dpop) -> Json:
        return {
            "dpop_signing_alg_values_supported": dpop.ALGORITHMS,
            "dpop_bound_access_tokens_required": settings.required,
        }

    def admit(self, exchange: Exchange) -> Reply | None:
        path = exchange.path if exchange.path in self._paths else self._paths[0]
        if query := exchange.url.partition("?")[2]:
            keep(self._queried, f"{path}?{query}", path)
        value, needed = bearer_token(exchange), self._needed(exchange)
        if value is None and self.proofs:
            value = bearer_token(exchange, "dpop")
        if value is None:
            return None if self._is_public(exchange) else self._challenge(exchange, path, needed)
        token = next(
            filter(None, (issuer.ledger.find("access", value) for issuer in self.issuers(path))), None
        )
        if problem := _problem(token, self._state.address.origin + path):
            return self._challenge(exchange, path, needed, "invalid_token", problem)
        assert token
        try:
            self._check_possession(OAuthRequest(self._state, exchange), token)
        except OAuthError as refusal:
            return self._challenge(exchange, path, needed, *refusal.body.values())
        if not set(needed) <= set(token.scopes):
            return self._challenge(exchange, path, needed, "insufficient_scope", "The token lacks a scope")
        return None

    def _check_possession(self, request: OAuthRequest, token: Credential) -> None:
        """A server that knows nothing of DPoP takes a bound token like any other."""
        if not self.proofs:
            return
        as_bearer = bearer_token(request.exchange) is not None
        if token.key is None:
            if self.proofs.settings.required or not as_bearer:
                raise OAuthError("invalid_token", "The token is not bound to a DPoP key")
        elif as_bearer:
            request.breach("dpop-scheme", "invalid_token", "The token is bound to a key, yet came as Bearer")
        elif (key := self.proofs.key_of(request, token.value)) is None:
            request.breach("dpop-scheme", dpop.INVALID, "The token came without a DPoP proof")
        elif key != token.key:
            raise OAuthError("invalid_token", "The token is bound to another DPoP key")

    @staticmethod
    def _location(where: str, path: str) -> str:
        return {"path": _WELL_KNOWN + ("" if path == "/" else path), "root": _WELL_KNOWN}.get(where, where)

    def _pointer(self, path: str) -> str | None:
        places = self._settings.metadata_at
        return self._location(places[0], path) if places and self._settings.metadata_in_challenge else None

    def _is_public(self, exchange: Exchange) -> bool:
        patterns = self._settings.public
        methods = [message.method for message in exchange.messages if message.kind == "request"]
        return bool(patterns) and all(any(fnmatchcase(m or "", p) for p in patterns) for m in methods)

    def _needed(self, exchange: Exchange) -> list[str]:
        tools = [str(m.params.get("name")) for m in exchange.messages if m.method == "tools/call"]
        usual = self._settings.scopes
        needs = [self._settings.tool_scopes.get(tool, usual) for tool in tools] or [usual]
        return list(dict.fromkeys(scope for need in needs for scope in need))

    def _challenge(
        self, exchange: Exchange, path: str, scopes: list[str], error: str = "", problem: str = ""
    ) -> Reply:
        status, pointer = 403 if error == "insufficient_scope" else 401, self._pointer(path)
        told = problem or "The request has no token"
        self._state.log.note("oauth", step="challenged", status=status, problem=told, exchange=exchange.index)
        fields = {
            "error": error,
            "error_description": problem,
            "scope": " ".join(scopes) if status == 403 or self._settings.scopes_in_challenge else None,
            "resource_metadata": pointer and self._state.address.origin + quote(pointer, "/%!$&'()*+,;=:@"),
        }
        if not self.proofs:
            return challenged(status, "Bearer", **fields)
        algorithms = " ".join(dpop.ALGORITHMS)
        if self.proofs.settings.required or bearer_token(exchange, "dpop") is not None:
            reply = challenged(status, "DPoP", **fields, algs=algorithms)
        else:
            reply = challenged(status, "Bearer", **fields)
            both = challenge("Bearer", **fields), challenge("DPoP", algs=algorithms)
            reply.headers["www-authenticate"] = ", ".join(both)
        if error == dpop.NEEDS_NONCE:
            reply.headers["dpop-nonce"] = self.proofs.nonce
        return reply


def _problem(token: Credential | None, url: str) -> str | None:
    if token is None:
        return "The token is not from this server's issuer"
    if token.grant.revoked:
        return "The token was revoked"
    if token.expired:
        return "The token has expired"
    # The endpoint is the same whatever its query.
    if token.resources and not any(covers(each.partition("?")[0], url) for each in token.resources):
        return "The token is for another resource"
    return None
